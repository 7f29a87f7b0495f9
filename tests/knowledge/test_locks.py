import os
import sqlite3
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from bot import Precedent
from bot.knowledge.file import database as database_module
from bot.knowledge.file.locks import JobLock
from tests.support import database, fill, record, state, until

WRITES = ("INSERT", "UPDATE", "DELETE", "REPLACE", "CREATE", "DROP", "ALTER", "BEGIN IMMEDIATE")


def is_held(file, job):
    lock = JobLock(Path(file).resolve(), job, print)
    is_free = lock.try_acquire()
    lock.release(keep_file=True)
    return not is_free


def modes():
    return {file.name: stat.S_IMODE(file.stat().st_mode) for file in Path().glob("*.db*")}


def test_every_write_and_checkpoint_of_both_files_holds_the_lock(monkeypatch):
    seen, connect = set(), sqlite3.connect

    def watched(name, **options):
        connection = connect(name, **options)
        file = str(name).partition("?")[0].rpartition("/")[2]

        def note(sql):
            kind = "write" if sql.lstrip().startswith(WRITES) else None
            kind = "checkpoint" if "wal_checkpoint" in sql else kind
            kind = "vacuum" if sql == "VACUUM" else kind
            if kind:
                seen.add((file, kind, is_held(file, "write")))

        if file.startswith("precedent.db"):
            connection.set_trace_callback(note)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    monkeypatch.setattr(database_module, "_LOG_BYTES", 1)
    with Precedent(create=True) as kb:
        fill(kb, record("Bound the queue", id="r1"), record("Name it", id="r2"))
        state(kb).pass_on("which queue?")
        kb.mark("r2", "rule", by="Ines")
        kb.restrict("acme/api", "C01")
        kb.forget(comment="r1")
        kb.undo_forget(comment="r1")
        kb.reindex()
        kb.backup("b.db")
        for db in (database(kb), state(kb)._db):
            assert db.value("PRAGMA wal_autocheckpoint") == 0
    files, kinds = ("precedent.db", "precedent.db-state"), ("write", "checkpoint", "vacuum")
    assert seen == {(file, kind, True) for file in files for kind in kinds}


def test_closing_does_not_checkpoint_while_another_connection_is_open(kb):
    before = Path("precedent.db").read_bytes()
    with Precedent() as other:
        fill(other, record("Only in the log"))
    assert Path("precedent.db").read_bytes() == before
    kb.close()
    assert b"Only in the log" in Path("precedent.db").read_bytes()


def test_the_log_stays_bounded(monkeypatch):
    monkeypatch.setattr(database_module, "_LOG_BYTES", 1_000_000)
    with Precedent(create=True) as kb:
        db, sizes = database(kb), []
        for number, size in enumerate([5_000_000] + [200_000] * 30):
            with db.writing():
                db.set_meta(f"filler {number}", bytes(size))
            sizes.append(Path("precedent.db-wal").stat().st_size)
    assert max(sizes[1:]) < 1_500_000


def test_a_waiting_writer_gets_in_between_two_batches_and_readers_at_once(kb):
    fill(kb, record("Bound the queue"))
    with closing(database(kb).reopen()) as ingesting, ThreadPoolExecutor(1) as pool:
        with ingesting.writing():
            restricting = pool.submit(kb.restrict, "acme/api", "C01")
            until(lambda: is_held("precedent.db", "queue"))
            with Precedent(create=True) as reader:
                assert reader.ask("queue").excerpts
        with ingesting.writing(), Precedent() as reader:
            assert reader.restrictions() == {"acme/api": ["C01"]}
        restricting.result()


def test_a_suspended_waiter_stops_nobody_for_good(kb, monkeypatch):
    monkeypatch.setattr("bot.knowledge.file.locks._QUEUE_SECONDS", 0)
    with database(kb).lock("queue"):
        assert fill(kb, record("Fine")).outcomes == {"new": 1}


def test_a_job_has_one_holder_at_a_time_and_leaves_no_file():
    inside, most = threading.Semaphore(), []

    def work(_):
        lock = JobLock(Path("precedent.db"), "sync", print)
        while not lock.try_acquire():
            pass
        most.append(inside.acquire(blocking=False))
        os.sched_yield()
        inside.release()
        lock.release()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(60)))
    assert (most, list(Path().iterdir())) == ([True] * 60, [])


def test_a_closed_knowledge_base_is_one_file(kb):
    fill(kb, record("Fine", id="r1"))
    kb.forget(comment="r1")
    kb.close()
    assert list(modes()) == ["precedent.db"]


@pytest.mark.parametrize("umask", [0, 0o022, 0o277])
def test_every_file_is_its_owners_alone(umask):
    Path("last.db").touch()
    Path("last.db").chmod(0o664)
    before = os.umask(umask)
    try:
        with Precedent(create=True) as kb:
            state(kb).set_handle("U1", "ana")
            kb.backup("b.db")
            kb.backup("last.db")
            with database(kb).lock("embedding"):
                found = modes()
    finally:
        os.umask(before)
    assert {"b.db", "precedent.db-state-wal", "precedent.db-embedding.lock"} < found.keys()
    assert set(found.values()) == {0o600}


def test_a_group_that_may_change_the_file_shares_those_beside_it():
    Precedent(create=True).close()
    Path("precedent.db").chmod(0o660)
    with Precedent(create=True) as kb:
        state(kb).set_handle("U1", "ana")
        fill(kb, record("Fine"))
        assert set(modes().values()) == {0o660}
        kb.backup("b.db")
        assert modes()["b.db"] == 0o600
        Path("b.db").chmod(0o640)
        kb.backup("b.db")
        assert modes()["b.db"] == 0o640


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make files for another user")
def test_a_run_by_root_locks_the_owner_out_of_nothing():
    Precedent(create=True).close()
    os.chown("precedent.db", 4321, 4321)
    with Precedent(create=True) as kb:
        state(kb).set_handle("U1", "ana")
        fill(kb, record("Fine"))
        assert {Path(name).stat().st_uid for name in modes()} == {4321}
