"""Gives each reader the knowledge base as it is at one moment, on a connection of its own."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from bot.errors import PrecedentError
from bot.knowledge.access.projects import Projects, visible
from bot.knowledge.file.database import Database
from bot.knowledge.file.marks import load_marks
from bot.knowledge.index.columns import Columns
from bot.knowledge.index.vectors import VectorIndex
from bot.knowledge.index.words import Postings
from bot.knowledge.read.changes import ChangeReader
from bot.knowledge.read.comments import IndexReader
from bot.knowledge.read.guides import GuideReader
from bot.knowledge.read.names import Names
from bot.knowledge.read.scope import Scope
from bot.ml.arrays import Mask
from bot.models import Viewer
from bot.models.marks import Mark

# Each connection has its own page cache, and the system's cache serves them all.
_READER_CACHE_KILOBYTES = 4000
_SCOPES_KEPT = 4  # Each takes up to six bytes a comment.


@dataclass
class Snapshot:
    """The knowledge base as one asker may see it. Every read for an answer goes through one."""

    scope: Scope
    names: Names
    index: IndexReader
    changes: ChangeReader
    guides: GuideReader
    # Returns those of the visible comments that another viewer may see too.
    seen_by: Callable[[Viewer], Mask]


class Readers:
    """A pool of read connections, and the in-memory indexes that they share."""

    def __init__(self, main: Database) -> None:
        self._main = main
        self._idle: list[Database] = []
        self._is_closed = False
        self._pool_lock = threading.Lock()
        self._columns = Columns.empty()
        self._postings = Postings()  # Of the same state as the columns.
        self._scope = _keeping_scopes(self._columns)
        self._columns_lock = threading.Lock()
        self._vector_index = VectorIndex()

    def close(self) -> None:
        """Closes the idle connections now, and each of the others when its reader is done."""
        with self._pool_lock:
            self._is_closed = True
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def connection(self) -> Iterator[Database]:
        """Lends a connection that no other thread is using."""
        self._main.check_file()
        with self._pool_lock:
            if self._is_closed:
                raise PrecedentError("The knowledge base has been closed.")
            db = self._idle.pop() if self._idle else None
        if db is None:
            db = self._main.reopen()
            db.execute(f"PRAGMA cache_size = -{_READER_CACHE_KILOBYTES}")
        try:
            yield db
        finally:
            with self._pool_lock:
                if self._is_closed:
                    db.close()
                else:
                    self._idle.append(db)

    @contextmanager
    def snapshot(
        self, viewer: Viewer, bots: Sequence[str], as_of: int | None = None
    ) -> Iterator[Snapshot]:
        """Opens a snapshot of the projects that the viewer may see."""
        with self.connection() as db, ExitStack() as transaction:
            # Begun under the lock, so that the columns are never ahead of a transaction.
            with self._columns_lock:
                transaction.enter_context(db.reading())
                columns = self._columns.updated(db)
                if columns is not self._columns:
                    self._columns, self._postings = columns, Postings()
                    self._scope = _keeping_scopes(columns)
                postings, scope_of = self._postings, self._scope
            shown = visible(viewer, Projects(db).all())
            projects = {pk: project.name for pk, project in shown.items()}
            names = Names(db, shown, columns)
            marks = tuple(load_marks(db).values())
            scope = scope_of(
                tuple(projects.items()), tuple(names.people_keys(bots)), as_of, marks, date.today()
            )
            index = IndexReader(db, scope, postings, self._vector_index)
            changes = ChangeReader(db, projects)
            yield Snapshot(
                scope,
                names,
                index,
                changes,
                GuideReader(db, projects),
                lambda other: scope.in_projects(visible(other, shown.values())),
            )


def _keeping_scopes(columns: Columns) -> Callable[..., Scope]:
    """Returns a maker of scopes that keeps the latest few, since most askers see the same."""

    @lru_cache(_SCOPES_KEPT)
    def scope(
        projects: tuple[tuple[int, str], ...],
        bots: tuple[int, ...],
        as_of: int | None,
        marks: tuple[Mark, ...],
        today: date,
    ) -> Scope:
        by_key = {mark.pk: mark for mark in marks}
        return Scope(columns, dict(projects), list(bots), as_of, by_key, today)

    return scope
