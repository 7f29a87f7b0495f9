import sqlite3
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from bot import Precedent
from bot.knowledge import erasure
from bot.knowledge.file.database import Database
from bot.knowledge.store.writer import storing
from tests.support import database, exported, fill, record

HOUR = 60 * 60
WORDS = [b"xylophon", b"mallory", b"okapi"]


@pytest.fixture
def wait(monkeypatch):
    """Returns a function that moves the erasure's clock on."""
    clock = [time.time()]
    monkeypatch.setattr(erasure, "time", SimpleNamespace(time=lambda: clock[0]))
    return lambda seconds: clock.insert(0, clock[0] + seconds)


@pytest.fixture
def large(kb, monkeypatch, wait):
    """A knowledge base that counts as large, and has just been rewritten."""
    monkeypatch.setattr(erasure, "_SMALL_FILE_BYTES", 0)
    fill(kb, record("Name it well"), record("Gone", id="gone"))
    kb.forget(comment="gone")
    return kb


def store_and_remove(kb):
    """Stores a comment, and removes it as a sync does that finds it deleted."""
    fill(kb, record("The xylophone key", author="mallory", path="okapi.c"))
    db = database(kb)
    with storing(db) as batch:
        batch.remove(db.column("SELECT pk FROM comments WHERE author = 'mallory'"))
        erasure.schedule(db, erasure.SOURCE)


def words_in(pattern="precedent.db*"):
    held = b"".join(file.read_bytes() for file in Path().glob(pattern))
    return [word for word in WORDS if word in held]


def test_a_small_file_is_rewritten_when_the_job_ends(kb):
    store_and_remove(kb)
    assert (words_in(), kb.status().erasure_pending) == (WORDS, False)
    fill(kb, record("Name it well"))
    assert words_in() == []


def test_a_large_file_waits_its_turn_and_alarms_only_after_a_day(large, wait):
    store_and_remove(large)
    wait(11 * HOUR)
    assert not large.pending_work("embed")
    large.embed()
    assert (words_in(), large.status().erasure_pending) == (WORDS, False)
    wait(2 * HOUR)
    assert (bool(large.pending_work("embed")), large.status().erasure_pending) == (True, False)
    wait(12 * HOUR)
    assert large.status().erasure_pending
    large.embed()
    assert (words_in(), large.status().erasure_pending) == ([], False)
    assert not large.pending_work("embed")


def test_a_backup_is_clean_while_the_file_still_waits(large):
    store_and_remove(large)
    large.backup("b.db")
    assert (words_in(), words_in("*b.db*")) == (WORDS, [])
    with Precedent("b.db") as backup:
        assert (exported(backup), erasure.due(database(backup))) == (exported(large), [])
    large.backup("b.db")  # It is still known for a backup.


def test_a_job_is_noted_once_and_again_if_it_comes_during_the_erasure(kb, monkeypatch):
    db, compact = database(kb), Database.compact

    def schedule_many(db, patience=None):
        with db.writing():
            for _ in range(3):
                erasure.schedule(db, erasure.SOURCE)

    schedule_many(db)
    assert erasure.due(db) == [erasure.SOURCE]
    monkeypatch.setattr(Database, "compact", lambda *given: (compact(*given), schedule_many(db)))
    erasure.finish(db)
    assert erasure.due(db) == [erasure.SOURCE]


def test_a_reader_that_stays_puts_the_erasure_off_without_filling_the_log(kb, monkeypatch, wait):
    monkeypatch.setattr(erasure, "_BRIEF_PATIENCE_SECONDS", 0)
    store_and_remove(kb)
    log = Path("precedent.db-wal")
    with closing(sqlite3.connect("precedent.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM comments").fetchall()
        size = log.stat().st_size
        kb.embed()
        assert log.stat().st_size - size < database(kb).size() / 4
    assert not kb.pending_work("embed")
    wait(HOUR)
    assert kb.pending_work("embed")
    kb.embed()
    assert words_in() == []
