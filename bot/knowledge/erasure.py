"""Erases the traces that deleted text leaves in the indexes, the free pages and the log.

That takes several transactions. The one that deletes the text also notes that an erasure is due,
so that a later run can finish it.
"""

import filelock

from bot.errors import PrecedentError
from bot.knowledge.file.database import Database
from bot.knowledge.index.cleanup import drop_leftovers

_DUE = "erasures_due"


def due(db: Database) -> list[str]:
    """Returns the names of the jobs whose erasure is unfinished."""
    return str(db.meta(_DUE) or "").split()


def schedule(db: Database, job: str) -> None:
    """Notes, in the transaction that deletes something, that its traces must be erased."""
    db.set_meta(_DUE, " ".join([*due(db), job]))


def finish(db: Database) -> None:
    """Does the erasures that are due, and waits for other programs if it must."""
    with db.lock("erasure"):
        _erase(db, wait=True)


def try_to_finish(db: Database) -> bool:
    """Does the erasures that are due, if nothing is in the way. Says whether it did any."""
    if not due(db):
        return False
    try:
        with db.lock("erasure").acquire(blocking=False):
            _erase(db, wait=False)
    except filelock.Timeout:
        return False
    except PrecedentError as error:
        db.warn(f"Removed text is not yet erased from the file; a later run tries again. {error}")
        return False
    return True


def _erase(db: Database, *, wait: bool) -> None:
    with db.writing():
        jobs = due(db)
        if not jobs:
            return
        drop_leftovers(db)
    db.compact(wait=wait)
    with db.writing():
        scheduled_meanwhile = due(db)[len(jobs) :]
        db.set_meta(_DUE, " ".join(scheduled_meanwhile))
