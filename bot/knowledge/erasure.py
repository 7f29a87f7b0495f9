"""Erases the traces that deleted text leaves in the indexes, the free pages and the log.

That rewrites the whole file. The transaction that deletes the text notes that an erasure is due,
so that a later run can do it or finish it.
"""

import time

from bot.errors import PrecedentError
from bot.knowledge.file.database import PATIENCE_SECONDS, Database
from bot.knowledge.index.update import drop_leftovers

# The job of all that was deleted or edited out at its source. In a large file it waits its turn.
SOURCE = "source"

_SMALL_FILE_BYTES = 50_000_000
_DAY_SECONDS = 24 * 60 * 60
_RETRY_SECONDS = 300
_BRIEF_PATIENCE_SECONDS = 2

# Keys in `meta`: the jobs that no erasure has taken up, those that one has, and three times.
_DUE = "erasures_due"
_BEGUN = "erasures_begun"
_DUE_SINCE = "erasure_due_since"
_TRIED_AT = "erasure_tried_at"
_DONE_AT = "erasure_done_at"


def schedule(db: Database, job: str) -> None:
    """Notes, in the transaction that deletes something, that its traces must be erased."""
    jobs = _jobs(db, _DUE)
    if job not in jobs:
        db.set_meta(_DUE, " ".join([*jobs, job]))
        db.set_meta(_DUE_SINCE, db.meta(_DUE_SINCE) or time.time())


def due(db: Database) -> list[str]:
    """Returns the names of the jobs whose erasure is unfinished."""
    return _jobs(db, _BEGUN) + _jobs(db, _DUE)


def is_overdue(db: Database) -> bool:
    """Says whether removed text should have left the file by now."""
    jobs = set(due(db))
    return bool(jobs) and (jobs != {SOURCE} or _age(db, _DUE_SINCE) > _DAY_SECONDS)


def wants_a_run(db: Database) -> bool:
    """Says whether a run should be started for an erasure, as none has tried it lately."""
    return _has_its_turn(db) and _age(db, _TRIED_AT) > _RETRY_SECONDS


def finish(db: Database) -> None:
    """Does the erasures that are due, and waits for other programs if it must."""
    with db.lock("erasure"):
        _erase(db, PATIENCE_SECONDS)


def try_to_finish(db: Database) -> bool:
    """Does the erasures whose turn it is, if nothing is in the way. Says whether it did any."""
    if not _has_its_turn(db) or not db.is_writable():
        return False
    lock = db.lock("erasure")
    try:
        if not lock.try_acquire():
            return False
        with db.writing():
            db.set_meta(_TRIED_AT, time.time())
        # While a reader holds up the log, each try would add the whole file to it.
        db.empty_log(_BRIEF_PATIENCE_SECONDS)
        if db.size() > _SMALL_FILE_BYTES:
            db.warn(f"Rewriting {db.path} to erase removed text. This may take minutes.")
        _erase(db, _BRIEF_PATIENCE_SECONDS)
    except PrecedentError as error:
        db.warn(f"Removed text is not yet erased from the file; a later run tries again. {error}")
        return False
    finally:
        lock.release()
    return True


def _has_its_turn(db: Database) -> bool:
    jobs = set(due(db))
    if jobs == {SOURCE}:
        return db.size() <= _SMALL_FILE_BYTES or _age(db, _DONE_AT) > _DAY_SECONDS / 2
    return bool(jobs)


def _erase(db: Database, patience: float) -> None:
    if not due(db):
        return
    begun_at = time.time()
    with db.writing():
        db.set_meta(_BEGUN, " ".join(sorted(set(due(db)))))
        db.set_meta(_DUE, None)
        db.set_meta(_TRIED_AT, begun_at)
        drop_leftovers(db)
    db.compact(patience)
    with db.writing():
        db.set_meta(_BEGUN, None)
        db.set_meta(_DUE_SINCE, begun_at if due(db) else None)
        db.set_meta(_DONE_AT, begun_at)


def _jobs(db: Database, key: str) -> list[str]:
    return str(db.meta(key) or "").split()


def _age(db: Database, key: str) -> float:
    # A time in the future, from a clock that was wrong, must not put an erasure off.
    return abs(time.time() - float(db.meta(key) or 0))
