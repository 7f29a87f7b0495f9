import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from bot import Precedent, PrecedentError
from bot.errors import FileReplacedError
from bot.knowledge.file import locks
from bot.knowledge.file.database import Database
from tests.support import COMMAND, database, exported, fill, record


@pytest.fixture
def prompt_warnings(monkeypatch):
    monkeypatch.setattr(locks, "_QUIET_SECONDS", 0)


@contextmanager
def other_program(*statements):
    with closing(sqlite3.connect("precedent.db", isolation_level=None)) as connection:
        for statement in statements:
            connection.execute(statement).fetchall()
        yield connection


def test_table_writes_are_undone_with_their_transaction(kb):
    meta = database(kb).table("meta")
    before = list(meta.rows)
    with pytest.raises(KeyboardInterrupt), database(kb).writing():
        meta.insert({"key": "a", "value": 1})
        meta.upsert({"key": "b", "value": 2}, pk="key")
        meta.update("a", {"value": 3})
        meta.delete_where("key = ?", ["b"])
        assert list(meta.rows) == [*before, {"key": "a", "value": 3}]
        raise KeyboardInterrupt
    assert list(meta.rows) == before


def test_a_wait_for_the_write_lock_is_announced_and_ends_when_it_is_free(kb, prompt_warnings):
    said = []
    with other_program("BEGIN IMMEDIATE") as other:
        database(kb).warn = lambda message: (said.append(message), other.rollback())
        fill(kb, record("Stored after the wait"))
    assert said == ["Waiting for another program that is using precedent.db."]
    assert kb.status().comments == 1


def test_a_wait_for_a_job_is_announced(kb, prompt_warnings):
    with closing(database(kb).reopen()) as other:
        held, said = other.lock("embedding"), []
        assert held.try_acquire()
        database(kb).warn = lambda message: (said.append(message), held.release())
        with database(kb).lock("embedding"):
            assert said == ["Waiting for the embedding of precedent.db by another run."]


@pytest.mark.slow
def test_ctrl_c_ends_a_wait(kb):
    fill(kb, record("Fine"))
    with other_program("BEGIN IMMEDIATE"):
        command = [*COMMAND, "restrict", "acme/api", "--channel", "C01"]
        with subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as child:
            assert "Waiting for" in child.stderr.readline()
            child.send_signal(signal.SIGINT)
            assert child.wait(60) != 0
            assert "Traceback" not in child.stderr.read()


def test_others_write_while_forget_waits_for_a_reader(kb, prompt_warnings):
    fill(kb, record("The xylophone", author="zed"), record("Fine"))
    with other_program("BEGIN", "SELECT * FROM comments") as reader, Precedent() as writer:

        def meanwhile(message):
            assert "finish reading" in message
            writer.restrict("acme/api", "C01")
            reader.rollback()

        database(kb).warn = meanwhile
        kb.forget(author="zed")
    assert kb.restrictions() == {"acme/api": ["C01"]}
    assert b"xylophon" not in b"".join(file.read_bytes() for file in Path().glob("precedent.db*"))


def test_a_paused_export_holds_nobody_up(kb):
    fill(kb, *(record(f"Close socket {n}") for n in range(300)), record("Last", author="zed"))
    database(kb).warn = pytest.fail
    comments = kb.export()
    next(comments)
    assert kb.ask("socket").excerpts
    kb.forget(author="zed")
    assert [comment.author for comment in comments] == ["ana"] * 299


def make_backup():
    with Precedent("backup.db", create=True) as backup:
        fill(backup, record("From the backup"))


def test_a_backup_moved_over_an_open_file_is_noticed_and_unharmed(kb):
    make_backup()
    fill(kb, *(record(f"Only in the log {n}") for n in range(50)))
    Path("backup.db").replace("precedent.db")
    for use in (kb.status, lambda: kb.restrict("acme/api", "C01"), lambda: next(kb.export())):
        with pytest.raises(FileReplacedError):
            use()
    with Precedent() as new:
        fill(new, record("Since the restore"))
        kb.close()
        with Precedent() as third:
            bodies = [comment["body"] for comment in exported(third)]
            assert bodies == ["From the backup", "Since the restore"]
            assert database(third).value("PRAGMA integrity_check") == "ok"


def test_a_write_to_a_file_that_is_deleted_meanwhile_fails(kb):
    with pytest.raises(FileReplacedError), database(kb).writing():
        Path("precedent.db").unlink()
    with Precedent(create=True) as new:
        assert new.status().comments == 0


@pytest.mark.slow
def test_a_crash_leaves_a_log_for_its_own_file_only():
    make_backup()
    script = """
import bot, os
kb = bot.Precedent(create=True)
kb.add([bot.Comment(body="Before the crash", url="https://example.org/a/b/pull/1")])
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    shutil.copytree(".", "copy", ignore=shutil.ignore_patterns("copy"))
    Path("backup.db").replace("precedent.db")
    for path, body in (("copy/precedent.db", "Before the crash"), (None, "From the backup")):
        with Precedent(path) as opened:
            assert [comment.body for comment in opened.export()] == [body]


def test_a_lock_file_that_cannot_be_written_is_explained(kb, monkeypatch):
    Path("precedent.db-embedding.lock").mkdir()
    with pytest.raises(PrecedentError, match=r"lock file .* cannot be written"):
        database(kb).lock("embedding").try_acquire()
    monkeypatch.setattr(os, "access", lambda *_: False)
    with closing(Database(Path("precedent.db"))) as db, pytest.raises(PrecedentError) as refused:
        db.lock("embedding")
    assert "read-only" in str(refused.value)


def test_a_new_file_and_its_backup_have_large_pages(kb, tmp_path):
    kb.backup(tmp_path / "backup.db")
    with Precedent(tmp_path / "backup.db") as backup:
        assert (
            database(backup).value("PRAGMA page_size")
            == database(kb).value("PRAGMA page_size")
            == 16_384
        )
