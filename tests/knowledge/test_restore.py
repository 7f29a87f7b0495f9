import os
import resource
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bot import Precedent, PrecedentError, Viewer
from bot.knowledge.file.marks import load_marks
from tests.support import COMMAND, database, exported, fill, record, state, texts

FORMATS = Path(__file__).parent / "formats"
TARGETS = {
    "vault": {"project": "acme/vault"},
    "mallory": {"author": "mallory"},
    "r505": {"comment": "r505"},
    "https://example.org/acme/vault/pull/5": {"review": "vault#5"},
}


@pytest.fixture
def backed_up(kb):
    """Makes `b.db`, and returns the comments that it holds."""
    secret = "Rotate the xylophone key when you deploy"
    fill(
        kb,
        record(secret, review=5, id="r505", author="mallory", project="acme/vault"),
        record("When you deploy, rotate the logs and keep the key", id="r1"),
    )
    state(kb).set_default_projects("C1", ["acme/vault", "acme/api"])
    state(kb).set_handle("U1", "Mallory")
    state(kb).set_handle("U2", "ana")
    for question in ("Xylophone?", "key when you deploy", "rotate the logs"):
        state(kb).pass_on(question)
    kb.backup("b.db")
    return exported(kb)


def on_disk(pattern="precedent.db*"):
    return b"".join(file.read_bytes() for file in Path().glob(pattern)).lower()


def own_files():
    return sorted(file.name for file in Path().glob("precedent.db*"))


def test_a_restore_brings_back_comments_and_state_and_leaves_the_backup(kb, backed_up, run):
    fill(kb, record("Stored since"))
    state(kb).set_handle("U2", "ben")
    state(kb).remember("D1", "about the okapi")
    kb.close()
    before = on_disk("b.db*")
    assert run("restore", "b.db", typed="n\n").status == 1
    result = run("restore", "b.db", typed="y\n")
    assert (result.status, "stays so" in result.out, "by hand" in result.err) == (0, True, False)
    assert (on_disk("b.db*"), own_files()) == (before, ["precedent.db", "precedent.db-state"])
    assert stat.S_IMODE(Path("precedent.db").stat().st_mode) == 0o600
    assert b"okapi" not in on_disk()
    with Precedent() as restored:
        assert (exported(restored), state(restored).handle_of("U2")) == (backed_up, "ana")
        assert database(restored).value("PRAGMA journal_mode") == "wal"
        assert not restored.status().erasure_pending


@pytest.mark.parametrize("named", TARGETS)
def test_what_was_forgotten_since_leaves_no_byte_and_stays_out(kb, backed_up, named):
    target = TARGETS[named]
    state(kb).pass_on(f"what about {named}")
    kb.backup("b.db")
    kb.forget(**target)
    assert kb.restore("b.db").keeps_rules
    assert [comment["id"] for comment in exported(kb)] == ["r1"]
    assert b"xylophon" not in on_disk()
    assert named.encode() not in on_disk("precedent.db-state*")
    assert [each.question for each in state(kb).usage().passed_on] == ["rotate the logs"]
    assert (state(kb).handle_of("U1") is None) == ("author" in target)
    assert ("acme/vault" not in state(kb).default_projects("C1")) == ("project" in target)
    assert kb.ingest("records.jsonl").outcomes == {"kept out": 1, "unchanged": 1}


@pytest.mark.parametrize("name", ["acme/vault", "acme/v*"])
def test_what_was_restricted_since_stays_so(kb, backed_up, name):
    kb.restrict(name, "C0SECURITY")
    kb.restore("b.db")
    fill(kb, record("Later", project="acme/volt"))
    open_to_all = ["acme/api"] if "*" in name else ["acme/api", "acme/volt"]
    assert kb.visible(Viewer()) == open_to_all
    assert texts(kb.ask("xylophone", viewer=Viewer(channels={"C0SECURITY"})))


def test_what_was_edited_out_or_hidden_on_the_forge_since_is_not_shown(site, kb, run):
    api = site.create("acme/api")
    api.edit("r101", "The password is xylophone")
    api.pulls[1]["body"] = "Log in as okapi"
    run("sync", "acme/api")
    kb.mark("r101", "rule", by="Ines")
    kb.backup("b.db")
    assert all(word in on_disk("b.db") for word in (b"xylophon", b"okapi"))
    api.edit("r101", "The password is in the safe")
    api.pulls[1]["body"] = "Log in as usual"
    api.hide(2)
    for _ in range(4):
        run("sync", "--full")
    shown = texts(kb.ask("remark in repository", viewer=Viewer()))
    assert shown == ["Remark 3 in repository 1"]
    kb.restore("b.db")
    assert texts(kb.ask("remark in repository", viewer=Viewer())) == shown
    (edited,) = kb.ask("password safe").excerpts
    assert (edited.text, edited.marked_by) == ("The password is in the safe", None)
    assert not any(word in on_disk() for word in (b"xylophon", b"okapi"))
    api.show(2)
    run("sync", "--full")
    assert len(kb.ask("remark in repository", viewer=Viewer()).excerpts) == 2


def test_a_project_forgotten_under_its_new_name_is_not_followed_again(site, kb, run):
    vault = site.create("acme/vault")
    run("sync", "acme/vault")
    kb.backup("b.db")
    site.rename(vault, "acme/safe")
    run("sync")
    kb.forget(project="https://github.com/acme/safe")
    kb.restore("b.db")
    run("sync")
    assert (exported(kb), kb.status().sources) == ([], [])
    assert b"remark 1" not in on_disk()


def test_a_maintainer_who_was_forgotten_since_is_taken_off_their_marks(kb, backed_up):
    kb.mark("r1", "rule", by="ines")
    kb.backup("b.db")
    fill(kb, record("Written since", author="ines"))
    kb.forget(author="ines")
    kb.restore("b.db")
    assert [mark.by for mark in load_marks(database(kb)).values()] == [None]


def test_a_restore_opens_nothing_and_lets_nothing_in_again(kb, backed_up):
    kb.restrict("acme/api", "C01")
    kb.forget(comment="r505")
    kb.backup("b.db")
    kb.restrict("acme/api", None)
    kb.undo_forget(comment="r505")
    kb.restore("b.db")
    assert kb.restrictions()["acme/api"] == ["C01"]
    assert kb.ingest("records.jsonl").outcomes["kept out"] == 1


def test_rules_follow_a_repository_that_was_renamed_since(site, kb, run):
    vault, web = site.create("acme/vault"), site.create("acme/web")
    run("sync", "acme/vault", "acme/web")
    kb.backup("b.db")
    site.rename(vault, "acme/safe")
    web.private = True
    run("sync")
    kb.forget(review="https://github.com/acme/safe/pull/3")
    kb.restrict("https://github.com/acme/safe", "C0TEAM")
    vault.delete("r101")
    run("sync", "--full")
    left = {comment["id"] for comment in exported(kb)}
    assert not left & {"r101", "r103"}
    kb.restore("b.db")
    for _ in range(2):
        assert {comment["id"] for comment in exported(kb)} == left
        assert kb.visible(Viewer()) == []
        assert len(kb.visible(Viewer(channels={"C0TEAM"}))) == 1
        run("sync")


@pytest.mark.parametrize("version", [1, 2])
def test_a_backup_of_an_old_format_takes_todays_rules(version):
    for name in ("precedent.db", "b.db"):
        shutil.copyfile(FORMATS / f"{version}.db", name)
    with Precedent() as kb:
        kb.forget(author="mira-k")
        kb.restrict("acme/api", "C01")
        state(kb).set_handle("U2", "ana")
        expected = exported(kb), kb.restrictions()
        assert kb.restore("b.db").keeps_rules
        assert (exported(kb), kb.restrictions()) == expected
        assert state(kb).handle_of("U2") == "ana"  # The backup has no state.
    assert Path("b.db").read_bytes() == (FORMATS / f"{version}.db").read_bytes()
    assert own_files() == ["precedent.db", "precedent.db-state"]


def lose():
    Path("precedent.db").unlink()


def lose_and_start_afresh():
    lose()
    Precedent(create=True).close()


def damage_from(offset):
    def damage():
        for name in ("precedent.db", "precedent.db-state"):
            held = Path(name).read_bytes()
            Path(name).write_bytes(held[:offset].ljust(len(held), b"\xff"))

    return damage


@pytest.mark.parametrize(
    "mishap", [lose, lose_and_start_afresh, damage_from(0), damage_from(32_768)]
)
def test_without_the_present_rules_it_says_what_date_they_are_from(kb, backed_up, run, mishap):
    kb.restrict("acme/vault", "C0SECURITY")
    kb.backup("b.db")
    kb.close()
    os.utime("b.db", (0, 0))
    mishap()
    result = run("restore", "b.db", "--yes")
    assert f"the rules are those of {datetime.now(UTC):%Y-%m}" in result.out
    is_damaged = mishap not in (lose, lose_and_start_afresh)
    assert ("precedent.db-old-damaged" in result.out) == is_damaged
    with Precedent() as restored:
        assert (exported(restored), state(restored).handle_of("U2")) == (backed_up, "ana")
        assert restored.visible(Viewer()) == ["acme/api"]
        assert len(restored.forget(comment="r505").old_copies) == is_damaged
    assert b"xylophon" not in on_disk()


@pytest.mark.parametrize("table", ["comments", "reviews"])
def test_the_rules_of_a_damaged_file_hold_if_they_can_be_read(kb, backed_up, table):
    kb.forget(comment="r505")
    kb.restrict("acme/api", "C01")
    db = database(kb)
    size = db.value("PRAGMA page_size")
    pages = db.column("SELECT rootpage FROM sqlite_master WHERE tbl_name = ? AND rootpage", table)
    kb.close()
    with Path("precedent.db").open("rb+") as file:
        for page in pages:
            file.seek((page - 1) * size)
            file.write(bytes(size))
    assert Precedent.restore_to("precedent.db", "b.db").damaged_copy
    assert b"xylophon" not in on_disk()
    with Precedent() as restored:
        assert [comment["id"] for comment in exported(restored)] == ["r1"]
        assert restored.restrictions()["acme/api"] == ["C01"]


def test_a_backup_put_in_place_by_hand_is_named_with_its_date(kb, backed_up, caplog):
    shutil.copy("b.db", "other.db")
    for _ in range(2):
        Precedent("other.db", create=True).close()
    assert caplog.text.count(f"its rules are those of {datetime.now(UTC):%Y-%m}") == 1


def test_it_is_refused_while_another_program_has_the_file_open(kb, backed_up):
    fill(kb, record("Stored since"))
    with Precedent(), pytest.raises(PrecedentError, match="Another program has"):
        kb.restore("b.db")
    assert kb.status().comments == 3


def test_nothing_but_a_sound_backup_replaces_nothing_but_a_knowledge_base(kb, backed_up, run):
    fill(kb, record("Stored since"))
    kb.close()
    Path("empty.db").touch()
    Path("cut.db").write_bytes(Path("b.db").read_bytes()[:100_000])
    Path("link.db").symlink_to("precedent.db")
    with closing(sqlite3.connect("foreign.db")) as db:
        db.execute("CREATE TABLE comments (x)")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    bad = ["absent.db", ".", "records.jsonl", "empty.db", "cut.db", "link.db", "foreign.db"]
    elsewhere = [["b.db", "--db", name] for name in ("foreign.db", "absent/precedent.db")]
    for arguments in [*([name] for name in bad), *elsewhere]:
        result = run("restore", *arguments, "--yes")
        assert (result.status, result.err.count("\n")) == (1, 1)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


@pytest.mark.slow
def test_a_full_disk_or_a_crash_leaves_the_present_file(kb, backed_up):
    fill(kb, record("Stored since"))
    kb.close()
    full = subprocess.run(
        [*COMMAND, "restore", "b.db", "--yes"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**17, 2**17)),
        capture_output=True,
        text=True,
    )
    assert (full.returncode, own_files()) == (1, ["precedent.db", "precedent.db-state"])
    assert "the disk is full" in full.stderr
    crash = "import os, bot; os.fsync = lambda _: os._exit(9); bot.Precedent().restore('b.db')"
    assert subprocess.run([sys.executable, "-c", crash]).returncode == 9
    with Precedent() as present:
        assert present.status().comments == 3
        present.forget(comment="r505")
    assert b"xylophon" not in on_disk()


def test_a_person_who_wrote_only_after_the_backup_loses_their_handle_too(kb, backed_up):
    state(kb).set_handle("U3", "newcomer")
    kb.backup("b.db")
    fill(kb, record("Written since", author="newcomer"))
    kb.forget(author="newcomer")
    kb.restore("b.db")
    assert (state(kb).handle_of("U3"), state(kb).handle_of("U2")) == (None, "ana")
