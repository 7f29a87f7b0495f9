"""An open knowledge base. Its connections stay inside this package."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from bot.knowledge import backup, erasure
from bot.knowledge.access import restrictions
from bot.knowledge.access.visibility import visible
from bot.knowledge.file import marks, rows
from bot.knowledge.file.database import Database
from bot.knowledge.forgetting import forget, undo
from bot.knowledge.read import status
from bot.knowledge.read.comments import content_version
from bot.knowledge.read.lookup import find_comment, is_in_projects
from bot.knowledge.read.snapshot import Readers, Snapshot
from bot.knowledge.state.store import State
from bot.knowledge.upgrade import open_database
from bot.logs import Progress
from bot.models import Comment, ForgetTarget, Removal, Viewer


class KnowledgeBase:
    """Has one connection to write with, a pool to read with, and the state file."""

    def __init__(
        self, path: Path, *, create: bool, progress: Progress, bots: Callable[[], list[str]]
    ) -> None:
        """Opens the file. `bots` returns the handles to keep out of answers."""
        self.path = path
        self._db = open_database(path, create=create, progress=progress)
        self._bots = bots
        self._write_lock = threading.RLock()
        self._readers = Readers(self._db)
        self.state = State(self._db)
        if create:
            self.state.start()

    def close(self) -> None:
        """Closes the file, once any write under way has ended."""
        self._readers.close()
        self.state.close()
        with self._write_lock:
            self._db.close()

    def check_file(self) -> None:
        """Raises FileReplacedError if the path no longer leads to the file that was opened."""
        self._db.check_file()

    def snapshot(
        self, viewer: Viewer, as_of: int | None = None
    ) -> AbstractContextManager[Snapshot]:
        """Opens the knowledge base as this viewer may see it now."""
        return self._readers.snapshot(viewer, self._bots(), as_of)

    def visible(self, viewer: Viewer) -> list[str]:
        """Returns the names of the projects that the viewer may see."""
        with self.reading() as db:
            return list(visible(viewer, db).values())

    def restrictions(self) -> dict[str, list[str]]:
        """Returns the channels of each project that is not hidden."""
        with self.reading() as db:
            return restrictions.restrictions(db)

    def version(self) -> int:
        """Returns a number that grows with each change to a comment, a vector or a mark."""
        with self.reading() as db:
            return content_version(db)

    def export(self) -> Iterator[Comment]:
        """Yields every comment."""
        with closing(self._db.reopen()) as db:
            yield from rows.every_comment(db)

    def left_out_of_export(self) -> list[str]:
        """Names what the file holds beside comments."""
        with self.reading() as db:
            return status.left_out_of_export(db)

    def verify(self) -> str:
        """Runs SQLite's integrity check, and returns "ok" or the first damage that it finds."""
        with self.reading() as db:
            return str(db.value("PRAGMA quick_check(1)"))

    def mark(
        self, comment: str, project: str | None, viewer: Viewer, standing: str | None, by: str
    ) -> Comment:
        """Replaces the mark of a comment that the viewer may see, and returns the comment."""
        with self.writing() as db:
            is_visible = is_in_projects(db, list(visible(viewer, db).values()))
            pk, found = find_comment(db, comment, project, is_visible)
            marks.set_mark(db, pk, standing, by)
        return found

    def plan_forget(self, target: ForgetTarget) -> Removal:
        """Says what `forget` would remove."""
        with self._write_lock:
            removal = forget.plan(self._db, target)
        removal.old_copies = backup.old_copies(self._db)
        return removal

    def forget(self, target: ForgetTarget) -> Removal:
        """Removes the target, and keeps it out."""
        with self._write_lock:
            copies = backup.old_copies(self._db)
            if copies:
                forget.plan(self._db, target)  # A name that matches nothing deletes no copy.
                backup.delete_old_copies(copies)
            removal = forget.forget(self._db, self.state, target)
        removal.old_copies = copies
        return removal

    def undo_forget(self, target: ForgetTarget) -> None:
        """Lets a forgotten target in again."""
        with self._write_lock:
            undo.undo(self._db, target)

    def back_up(self, file: Path) -> None:
        """Writes all that a restore needs into one file."""
        with closing(self._db.reopen()) as db:
            backup.back_up(db, self.state, file)

    def has_erasure_due(self) -> bool:
        """Says whether a `session` should be opened, if only to erase removed text."""
        with self.reading() as db:
            return db.is_writable() and bool(erasure.wants_a_run(db) or backup.expired_copies(db))

    @contextmanager
    def session(self) -> Iterator[Database]:
        """Lends a job a connection of its own, and erases before and after it what is due."""
        with closing(self._db.reopen()) as db:
            backup.expire_old_copies(db)
            if erasure.is_overdue(db) and erasure.try_to_finish(db):
                db.warn("Finished erasing what an earlier run had removed.")
            yield db
            erasure.try_to_finish(db)

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """Opens a transaction on a connection of the pool."""
        with self._readers.connection() as db, db.reading():
            yield db

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """Opens a transaction on the connection that writes."""
        with self._write_lock, self._db.writing():
            backup.expire_old_copies(self._db)
            yield self._db
