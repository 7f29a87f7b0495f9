"""Opening the file, transactions, locks, and plain words for SQLite's failures."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlite_utils
from filelock import FileLock
from sqlite_utils.db import Table

from bot.errors import FileReplacedError, PrecedentError
from bot.knowledge.schema import APPLICATION_ID, FORMAT_VERSION, migrations

# Writers hold the file for a fraction of a second; only `forget` holds it for minutes.
_PATIENCE_SECONDS = 1800

# Takes one parameter, made by `listed`, so a list of any length is one bound value.
ANY_OF = "IN (SELECT value FROM json_each(?))"

_CAUSES = {
    sqlite3.SQLITE_FULL: "The disk is full. What was stored in {} is kept: make room and rerun.",
    sqlite3.SQLITE_IOERR: "Cannot write or read {}: is the disk full? What was stored is kept.",
    sqlite3.SQLITE_NOTADB: "{} is not a Precedent knowledge base. It was left as it was.",
    sqlite3.SQLITE_CORRUPT: "{} is damaged. Restore it from a backup.",
    sqlite3.SQLITE_READONLY: "{} is read-only, so nothing can be stored in it.",
    sqlite3.SQLITE_CANTOPEN: "Cannot open {}. Check the path and its permissions.",
    sqlite3.SQLITE_BUSY: "Another program keeps {} locked.",
}


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


class Database:
    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        if not create and not path.exists():
            raise PrecedentError(
                f"There is no knowledge base at {path}. Check --db, or make one with "
                "`precedent ingest PATH` or `precedent sync URL`."
            )
        with self._explained():
            self.connection = self._connect()
            try:
                self._prepare(create)
            except BaseException:
                self.close()
                raise
        self._opened_file = path.stat()

    def check_file(self) -> None:
        """Raises FileReplacedError if the path no longer leads to the file that was opened."""
        if not self.path.exists() or not os.path.samestat(self.path.stat(), self._opened_file):
            raise FileReplacedError(f"{self.path} was deleted or replaced while it was open.")

    def _connect(self) -> sqlite3.Connection:
        uri = self.path.resolve().as_uri()
        if self.path.is_file() and not self._writable():
            # Without a log beside it, a reader would have to create one, which it may not.
            uri += "?mode=ro" if Path(f"{self.path.resolve()}-wal").exists() else "?immutable=1"
        connection = sqlite3.connect(
            uri, uri=True, timeout=_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.row_factory = sqlite3.Row
        return connection

    def _writable(self) -> bool:
        return os.access(self.path, os.W_OK) and os.access(self.path.resolve().parent, os.W_OK)

    def _prepare(self, create: bool) -> None:
        with self.reading():
            is_ours = self.value("PRAGMA application_id") == APPLICATION_ID
            version = self.value("PRAGMA user_version")
            is_blank = not self.value(
                "SELECT count(*) FROM sqlite_master WHERE tbl_name != '_sqlite_migrations'"
            )
        if not is_ours and not is_blank:
            raise PrecedentError(_CAUSES[sqlite3.SQLITE_NOTADB].format(self.path))
        if not is_ours and not create:
            raise PrecedentError(f"{self.path} is empty. Fill it with `precedent ingest PATH`.")
        if version > FORMAT_VERSION:
            raise PrecedentError(
                f"{self.path} is from a newer release of Precedent (format {version}). "
                "Upgrade Precedent to open it."
            )
        if version < FORMAT_VERSION:
            with self.lock("migration"):
                self.execute("PRAGMA journal_mode = WAL")
                migrations.apply(sqlite_utils.Database(self.connection, execute_plugins=False))
        if create and self._writable():
            self.execute("PRAGMA journal_mode = WAL")  # A restored backup has lost this.
        self.execute("PRAGMA synchronous = NORMAL")
        self.execute("PRAGMA cache_size = -32000")
        self.execute("PRAGMA wal_autocheckpoint = 10000")

    def close(self) -> None:
        self.connection.close()

    def table(self, name: str) -> Table:
        """Returns a sqlite-utils table. Its writes join the transaction that is open."""
        return Table(self._tables, name)

    @cached_property
    def _tables(self) -> sqlite_utils.Database:
        return sqlite_utils.Database(
            self.connection, execute_plugins=False, recursive_triggers=False
        )

    def execute(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        return self.connection.execute(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self.connection.executemany(sql, rows)

    def value(self, sql: str, *parameters: object) -> Any:
        row = self.execute(sql, *parameters).fetchone()
        return row[0] if row else None

    def column(self, sql: str, *parameters: object) -> list[Any]:
        cursor = self.execute(sql, *parameters)
        cursor.row_factory = None
        return [value for (value,) in cursor]

    def version(self) -> int:
        return int(self.value("PRAGMA data_version"))

    def meta(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def set_meta(self, key: str, value: object) -> None:
        self.execute("REPLACE INTO meta VALUES (?, ?)", key, value)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Everything read inside is of one moment."""
        with self._transaction("BEGIN"):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Queues for the write lock at once: a transaction that upgrades later cannot wait."""
        with self._transaction("BEGIN IMMEDIATE"):
            yield

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._explained(), self.connection:
            self.execute(begin)
            yield

    def compact(self) -> None:
        """Rewrites the file, so that nothing deleted stays in its free pages or its log."""
        with self._explained():
            self.execute("VACUUM")
            self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def lock(self, job: str) -> FileLock:
        """A lock between processes, which the system frees when its holder dies."""
        return FileLock(f"{self.path.resolve()}-{job}.lock")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if cause is None:
                raise
            raise PrecedentError(cause.format(self.path)) from error
