"""An open knowledge base. Its connections stay inside this package."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import date
from pathlib import Path

from bot import links
from bot.errors import PrecedentError
from bot.knowledge import backup, erasure
from bot.knowledge.access.addresses import Addresses, repository_key
from bot.knowledge.access.moves import reviews_with_key
from bot.knowledge.access.projects import Project, Projects, visible
from bot.knowledge.access.resolver import Meaning, resolve
from bot.knowledge.access.restrict import restrict
from bot.knowledge.file import marks, rows
from bot.knowledge.file.database import Database
from bot.knowledge.following.repositories import Repositories
from bot.knowledge.forgetting import forget, undo
from bot.knowledge.read import status
from bot.knowledge.read.comments import content_version
from bot.knowledge.read.lookup import find_comment, is_visible_to
from bot.knowledge.read.snapshot import Readers, Snapshot
from bot.knowledge.restore import restore
from bot.knowledge.session import Session
from bot.knowledge.state.store import State
from bot.knowledge.store.exclusions import Exclusions
from bot.knowledge.store.placement import Placement
from bot.knowledge.upgrade import open_database
from bot.logs import Progress
from bot.models import (
    Comment,
    ForgetTarget,
    ProjectStatus,
    Removal,
    Restoration,
    Restriction,
    Review,
    SourceStatus,
    Status,
    Viewer,
)


class KnowledgeBase:
    """Has one connection to write with, a pool to read with, and the state file."""

    def __init__(
        self, path: Path, *, create: bool, progress: Progress, bots: Callable[[], list[str]]
    ) -> None:
        """Opens the file. `bots` returns the handles to keep out of answers."""
        self.path = path
        self._bots = bots
        self._write_lock = threading.RLock()
        self._open(path, create, progress)

    def _open(self, path: Path, create: bool, progress: Progress) -> None:
        self._db = open_database(path, create=create, progress=progress)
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

    def visible(self, viewer: Viewer) -> list[Project]:
        """Returns the projects that the viewer may see."""
        with self._reading() as db:
            return list(visible(viewer, Projects(db).all()).values())

    def resolve(self, name: str, viewer: Viewer) -> Meaning:
        """Returns what a name, a link or a pattern means among the viewer's projects."""
        with self._reading() as db:
            return resolve(db, name, visible(viewer, Projects(db).all()).values())

    def project_at(self, address: str, viewer: Viewer) -> str | None:
        """Returns the project of a repository's address, or else of the repository it forks."""
        meaning = self.resolve(address, viewer)
        for name in (meaning.name.partition("/")[2], meaning.name.rpartition("/")[2]):
            if len(meaning.projects) != 1:
                meaning = self.resolve(name, viewer)
        return meaning.projects[0].name if len(meaning.projects) == 1 else None

    def followed_repository(
        self, review_url: str, viewer: Viewer, address: str | None = None
    ) -> tuple[str, Project] | None:
        """Returns the address and project of a review's repository, if the viewer may see both.

        `address` is the repository's, for a link that does not name it.
        """
        with self._reading() as db:
            key = links.link_key(Addresses(db).current_link(review_url))
            its_key = links.link_key(address) if address else repository_key(key)
            repository, projects = Repositories(db).having_had(its_key), Projects(db)
            if not repository or not repository.is_followed:
                return None
            names = [repository.project, *(each.project for each in reviews_with_key(db, key))]
            if not all(projects.get(name).is_visible_to(viewer) for name in names):
                return None
            return repository.address, projects.get(repository.project)

    def may_see_review(self, review_url: str, viewer: Viewer, project: str | None) -> bool:
        """Says whether a viewer would see a review's comments, whether or not any are stored."""
        with self._reading() as db:
            review = Review(review_url=Addresses(db).current_link(review_url)).fill_location(
                project
            )
            destination = Placement(db, Exclusions(db)).destination_of(review)
            return bool(destination and destination.project.is_visible_to(viewer))

    def restrict(self, name: str, channels: tuple[str, ...], *, future: bool) -> Restriction:
        """Limits what a name means to these channels' members, or with none opens it."""
        with self._writing() as db:
            return restrict(db, name, channels, future=future)

    def status(self) -> Status:
        """Returns the counts of every project, the sources, and the state of the index."""
        with self._reading() as db:
            everything = Viewer.operator().within(each.name for each in Projects(db).all())
        with self.snapshot(everything) as snapshot:
            counted = status.project_statuses(snapshot)
        with self._reading() as db:
            return status.status(db, counted)

    def projects(self, viewer: Viewer) -> list[ProjectStatus]:
        """Returns the counts of each project that the viewer may see."""
        with self.snapshot(viewer) as snapshot:
            return status.project_statuses(snapshot)

    def sources(self) -> list[SourceStatus]:
        """Returns the followed repositories, the dropped files and any group that has failed."""
        with self._reading() as db:
            return status.source_statuses(db) + status.failed_groups(db)

    def version(self) -> int:
        """Returns a number that grows with each change to a comment, a vector or a mark."""
        with self._reading() as db:
            return content_version(db)

    def export(self) -> Iterator[Comment]:
        """Yields every comment."""
        with closing(self._db.reopen()) as db:
            yield from rows.every_comment(db)

    def left_out_of_export(self) -> list[str]:
        """Names what the file holds beside comments."""
        with self._reading() as db:
            return status.left_out_of_export(db)

    def verify(self) -> str:
        """Runs SQLite's integrity check, and returns "ok" or the first damage that it finds."""
        with self._reading() as db:
            return str(db.value("PRAGMA quick_check(1)"))

    def mark(
        self,
        comment: str,
        project: str | None,
        viewer: Viewer,
        standing: str | None,
        by: str,
        covers_before: date | None,
    ) -> None:
        """Replaces the mark of a comment that the viewer may see."""
        with self._writing() as db:
            pk, _ = find_comment(db, comment, project, is_visible_to(db, viewer))
            marks.set_mark(db, pk, standing, by, covers_before)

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

    def restore(self, file: Path) -> Restoration:
        """Closes the file, puts a backup in its place, and opens what is then there."""
        path, progress = self._db.file, self._db.progress
        with self._write_lock:
            self.close()
            try:
                return restore(file, path, progress)
            finally:
                with suppress(PrecedentError):  # A lost file stays closed if the restore fails.
                    self._open(path, False, progress)

    def has_erasure_due(self) -> bool:
        """Says whether a `session` should be opened, if only to erase removed text."""
        with self._reading() as db:
            return db.is_writable() and bool(erasure.wants_a_run(db) or backup.expired_copies(db))

    @contextmanager
    def session(self) -> Iterator[Session]:
        """Lends a job a connection of its own, and erases before and after it what is due."""
        with closing(self._db.reopen()) as db:
            backup.expire_old_copies(db)
            if erasure.is_overdue(db) and erasure.try_to_finish(db):
                db.warn("Finished erasing what an earlier run had removed.")
            yield Session(db)
            erasure.try_to_finish(db)

    @contextmanager
    def looking(self) -> Iterator[Session]:
        """Lends a session that only reads, and costs no new connection."""
        with self._reading() as db:
            yield Session(db)

    @contextmanager
    def _reading(self) -> Iterator[Database]:
        """Opens a transaction on a connection of the pool."""
        with self._readers.connection() as db, db.reading():
            yield db

    @contextmanager
    def _writing(self) -> Iterator[Database]:
        """Opens a transaction on the connection that writes."""
        with self._write_lock, self._db.writing():
            backup.expire_old_copies(self._db)
            yield self._db
