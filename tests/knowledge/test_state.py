import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bot import Precedent, PrecedentError
from bot.knowledge import erasure
from bot.knowledge.state import store
from tests.support import database, fill, record, state, until

DAY = 24 * 60 * 60


@pytest.fixture(autouse=True)
def wait(monkeypatch):
    """Sets the state's clock to a Wednesday, and returns a function that moves it on."""
    clock = [datetime(2025, 3, 5, 12, tzinfo=UTC).timestamp()]
    monkeypatch.setattr(store, "now", lambda: clock[0])
    return lambda seconds: clock.insert(0, clock[0] + seconds)


def on_disk():
    return b"".join(each.read_bytes() for each in Path().glob("precedent.db*")).lower()


def test_notes_outlast_a_restart_and_can_be_cleared(kb):
    state(kb).remember("D1", "retries")
    state(kb).set_default_projects("C1", ["acme/web", "acme/api", "acme/web"])
    state(kb).set_handle("U1", "ana")
    with Precedent() as again:
        assert (state(again).recall("D1"), state(again).recall("D2")) == ("retries", None)
        assert state(again).default_projects("C1") == ["acme/web", "acme/api"]
        assert state(again).handle_of("U1") == "ana"
        state(again).set_default_projects("C1", [])
        state(again).set_handle("U1", None)
    assert (state(kb).default_projects("C1"), state(kb).handle_of("U1")) == ([], None)


def test_reading_makes_no_file(kb, run):
    assert state(kb).recall("D1") is None
    assert run("usage").out == "Nobody has asked the bot yet.\n"
    assert not Path("precedent.db-state").exists()


def test_what_expires_is_erased_though_nobody_asks(kb, wait, monkeypatch):
    monkeypatch.setattr(store, "_SWEEP_SECONDS", 0.02)
    state(kb).remember("D1", "about the okapi")
    state(kb).pass_on("what of the narwhal?")
    wait(DAY - 1)
    assert state(kb).recall("D1") == "about the okapi"
    wait(1)
    assert state(kb).recall("D1") is None
    until(lambda: b"okapi" not in on_disk())
    assert kb.usage().passed_on
    wait(90 * DAY)
    until(lambda: b"narwhal" not in on_disk())


def test_a_start_erases_what_expired_meanwhile(wait):
    with Precedent(create=True) as kb:
        state(kb).remember("D1", "about the okapi")
    wait(DAY)
    with Precedent(create=True):
        until(lambda: b"okapi" not in on_disk())


def test_usage_counts_by_week_and_keeps_no_id(kb, run, wait):
    state(kb).record_question("UANA", "answered", 0.2)
    state(kb).record_question("UANA", "unsure", 0.41)
    state(kb).record_question("UBEN", "unanswered", 3)
    state(kb).record_feedback(True, "UANA 1")
    state(kb).record_feedback(False, "UANA 1")
    state(kb).record_feedback(True, "UBEN 1")
    state(kb).remember("UANA", "x")
    wait(7 * DAY)
    state(kb).record_question("UANA", "answered", 1)
    for _ in range(2):
        state(kb).pass_on("how do we\nname \x1b[31mqueues?")
    figures = json.loads(run("usage", "--json").out)
    assert [figures[name] for name in ("questions", "helpful", "not_helpful")] == [4, 1, 1]
    assert [week["askers"] for week in figures["weeks"]] == [1, 2]
    shown = run("usage").out
    assert "2025-03-03 3 2 33% 33% 1 1 0.41 s 3 s" in " ".join(shown.split())
    assert "queues? (2 times)" in shown
    assert "\x1b" not in shown
    assert b"uana" not in on_disk()


def test_a_password_in_a_link_is_not_stored(kb):
    token = "https://ana:hunter2@example.org/x"
    state(kb).pass_on(f"why is {token} refused")
    state(kb).remember("D1", json.dumps({"question": f"why {token}"}))
    assert json.loads(state(kb).recall("D1"))["question"].startswith("why ")
    assert b"hunter2" not in on_disk()


def test_threads_write_while_the_knowledge_base_is_locked(kb):
    with kb._knowledge._write_lock, database(kb).writing(), ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: state(kb).record_question(f"U{n % 5}", "answered", 1), range(40)))
    assert (kb.usage().questions, kb.usage().weeks[0].askers) == (40, 5)


def test_a_locked_file_costs_no_answer(kb, monkeypatch):
    monkeypatch.setattr(store, "_BUSY_SECONDS", 0.05)
    state(kb).set_handle("U1", "ana")
    with closing(sqlite3.connect("precedent.db-state")) as other:
        other.execute("BEGIN IMMEDIATE")
        state(kb).record_question("U1", "answered", 1)
        with pytest.raises(PrecedentError, match=r"precedent\.db-state"):
            state(kb).set_handle("U1", "ben")
    assert (state(kb).handle_of("U1"), kb.usage().questions) == ("ana", 0)


def test_an_interrupted_forget_leaves_nothing_in_the_state(kb, monkeypatch):
    fill(kb, record("The xylophone", id="r1"))
    state(kb).remember("D1", "xylophone")
    state(kb).pass_on("xylophone?")

    def interrupt(db):
        raise KeyboardInterrupt

    monkeypatch.setattr(erasure, "finish", interrupt)
    with pytest.raises(KeyboardInterrupt):
        kb.forget(comment="r1")
    assert not any(b"xylophone" in each.read_bytes() for each in Path().glob("*-state*"))


def test_a_damaged_file_costs_no_answer_and_is_named(run):
    Path("precedent.db-state").write_text("not a database " * 100)
    with Precedent(create=True) as kb:
        state(kb).remember("D1", "x")
        state(kb).record_feedback(True, "1")
        assert (
            state(kb).recall("D1"),
            state(kb).default_projects("C1"),
            state(kb).handle_of("U1"),
        ) == (None, [], None)
    result = run("usage")
    assert result.status == 1
    assert "delete this file" in result.err


def damage(kb, how):
    fill(kb, record("The xylophone", id="r1"), record("Name it well"))
    with Precedent() as bot:
        state(bot).pass_on("xylophone?")
    file = Path("precedent.db-state")
    file.write_bytes(how(file.read_bytes()))


DAMAGE = [lambda held: b"x" * 100 + held[100:], lambda held: held[:8192] + b"\xff" * 20_000 + held]


@pytest.mark.parametrize("how", DAMAGE)
def test_forget_deletes_a_damaged_file_and_says_so(kb, run, how):
    damage(kb, how)
    result = run("forget", "--comment", "r1", "--yes")
    assert (result.status, "db-state was damaged" in result.err) == (0, True)
    assert b"xylophone" not in on_disk()
    state(kb).set_handle("U1", "ana")
    assert state(kb).handle_of("U1") == "ana"


@pytest.mark.parametrize("how", DAMAGE)
def test_a_backup_goes_on_without_a_damaged_file(kb, run, how):
    damage(kb, how)
    result = run("backup", "b.db")
    assert (result.status, "no defaults, handles or usage" in result.err) == (0, True)
    with Precedent("b.db") as backup:
        assert backup.status().comments == 2


def test_damage_is_found_in_a_table_that_is_seldom_read(kb):
    with Precedent() as bot:
        state(bot).remember("D1", "about the okapi")
        bot.verify_state()
    file = Path("precedent.db-state")
    held = file.read_bytes()
    page = held.index(b"okapi") // 4096 * 4096
    file.write_bytes(held[:page] + bytes(4096) + held[page + 4096 :])
    with pytest.raises(PrecedentError, match="db-state is damaged"):
        kb.verify_state()


def test_a_file_that_is_deleted_while_in_use_is_made_afresh(kb):
    state(kb).set_handle("U1", "ana")
    Path("precedent.db-state").unlink()
    state(kb).set_handle("U2", "ben")
    with Precedent() as other:
        assert (state(other).handle_of("U1"), state(other).handle_of("U2")) == (None, "ben")


@pytest.mark.parametrize(
    ("target", "named"),
    [
        ({"project": "acme/vault"}, "vault"),
        ({"author": "mallory"}, "mallory"),
        ({"comment": "r505"}, "r505"),
        ({"review": "vault#5"}, "https://example.org/acme/vault/pull/5"),
    ],
)
def test_forget_leaves_no_byte_in_the_state(kb, target, named):
    secret = "Rotate the xylophone key when you deploy"
    fill(
        kb,
        record(secret, review=5, id="r505", author="mallory", project="acme/vault"),
        record("When you deploy, rotate the logs and keep the key"),
    )
    state(kb).remember("D1", "xylophone")
    state(kb).set_default_projects("C1", ["acme/vault", "acme/api"])
    state(kb).set_handle("U1", "Mallory")
    state(kb).set_handle("U2", "ana")
    for question in ("Xylophone?", "key when you deploy", f"what about {named}", "rotate the logs"):
        state(kb).pass_on(question)
    with Precedent() as operator:
        operator.forget(**target)
    assert [each.question for each in kb.usage().passed_on] == ["rotate the logs"]
    assert (state(kb).handle_of("U1") is None) == ("author" in target)
    assert ("acme/vault" not in state(kb).default_projects("C1")) == ("project" in target)
    assert (state(kb).handle_of("U2"), state(kb).default_projects("C1")[-1]) == ("ana", "acme/api")
    assert b"xylophone" not in on_disk()
    held = b"".join(each.read_bytes() for each in Path().glob("*-state*")).lower()
    assert named.encode() not in held
