"""Opens the file, runs transactions, and puts SQLite's failures into plain words."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlite_utils
from sqlite_utils.db import Table

from bot.errors import FileReplacedError, NoKnowledgeBaseError, PrecedentError
from bot.knowledge.file.locks import TURN_SECONDS, JobLock, turns
from bot.knowledge.file.schema import APPLICATION_ID, FORMAT_VERSION
from bot.knowledge.file.write_log import WriteLog
from bot.logs import Progress

# Writers hold the file for a fraction of a second; only rewriting it takes minutes.
_PATIENCE_SECONDS = 1800
_STEPS_BETWEEN_SIGNAL_CHECKS = 1000
# A page ends in a gap where the next row did not fit, so larger pages waste less.
_PAGE_BYTES = 16_384
_LOG_BYTES = 64_000_000

# Takes one parameter, made by `json_list`, so a list of any length is one bound value.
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


def json_list(values: Iterable[object]) -> str:
    """Packs values into the one parameter that ANY_OF takes."""
    return json.dumps(list(values))


class Database:
    """One connection to a knowledge base."""

    def __init__(
        self, path: Path, *, create: bool = False, progress: Progress | None = None
    ) -> None:
        """Opens the file. `progress` hears of long waits, and of how far an upgrade is."""
        self.path = path
        self._progress = progress or Progress()
        self.warn = self._progress.warn
        self._link = path.absolute()
        self._file = path.resolve()
        self._log = WriteLog(self._file)
        if not create and not path.exists():
            raise NoKnowledgeBaseError(f"There is no knowledge base at {path}.")
        with self._explained():
            self.connection = _connect(self._uri())
            try:
                self._opened_file = self._file.stat()
                self._prepare(create)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        """Closes the connection. If the file was replaced, SQLite leaves the new one alone."""
        self.connection.close()
        self._log.release()

    def reopen(self) -> "Database":
        """Returns another connection to the same file."""
        self.check_file()
        other = Database(self._link, progress=self._progress)
        other.path = self.path  # Messages name the file as the user did.
        other.warn = self.warn
        return other

    def check_file(self) -> None:
        """Raises FileReplacedError if the path no longer leads to the file that was opened."""
        try:
            is_same = os.path.samestat(self._link.stat(), self._opened_file)
        except (FileNotFoundError, NotADirectoryError):
            is_same = False
        if not is_same:
            raise FileReplacedError(f"{self.path} was deleted or replaced while it was open.")

    def is_writable(self) -> bool:
        """Says whether this user may change the file and make others beside it."""
        return os.access(self._file, os.W_OK) and os.access(self._file.parent, os.W_OK)

    def table(self, name: str) -> Table:
        """Returns a sqlite-utils table. Its writes join the transaction that is open."""
        return Table(self.tables, name)

    def execute(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        """Runs one statement, and waits if another program has the file locked."""
        try:
            return self.connection.execute(sql, parameters)
        except sqlite3.OperationalError as error:
            if not _is_busy(error):
                raise
        for _ in turns(self.warn, f"another program that is using {self.path}", _PATIENCE_SECONDS):
            try:
                return self.connection.execute(sql, parameters)
            except sqlite3.OperationalError as error:
                if not _is_busy(error):
                    raise
        raise PrecedentError(_CAUSES[sqlite3.SQLITE_BUSY].format(self.path))

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Runs one statement for each row, inside `writing`."""
        self.connection.executemany(sql, rows)

    def value(self, sql: str, *parameters: object) -> Any:
        """Returns the first value of the first row, or None if there is no row."""
        row = self.execute(sql, *parameters).fetchone()
        return row[0] if row else None

    def column(self, sql: str, *parameters: object) -> list[Any]:
        """Returns the values of a query that selects one column."""
        cursor = self.execute(sql, *parameters)
        cursor.row_factory = None
        return [value for (value,) in cursor]

    def version(self) -> int:
        """Returns a number that changes whenever another connection writes."""
        return int(self.value("PRAGMA data_version"))

    def meta(self, key: str) -> Any:
        """Returns a fact about the file as a whole, or None."""
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def set_meta(self, key: str, value: object) -> None:
        """Stores a fact about the file as a whole."""
        self.execute("REPLACE INTO meta (key, value) VALUES (?, ?)", key, value)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Opens a transaction in which everything read is of one moment."""
        self.check_file()
        with self._transaction("BEGIN"):
            self.value("PRAGMA schema_version")  # The first read is the one that may have to wait.
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Queues for the write lock at once: a transaction that upgrades later cannot wait."""
        self.check_file()
        with self._explained():
            self._use_log()
        with self._transaction("BEGIN IMMEDIATE"):
            yield
            self.check_file()

    def lock(self, job: str) -> JobLock:
        """Returns the lock that lets one process at a time do this job on the file."""
        if not self.is_writable():
            raise PrecedentError(_CAUSES[sqlite3.SQLITE_READONLY].format(self.path))
        return JobLock(self._file, job, self.warn)

    def compact(self, *, wait: bool = True) -> None:
        """Rewrites the file, so that nothing deleted stays in its free pages or its log.

        A reader of the old state keeps the log from being emptied. If `wait`, this waits for it.
        """
        self.check_file()
        with self._explained():
            with self._interruptible():
                self.execute("VACUUM")
            self._log.delete_set_aside()
            patience = _PATIENCE_SECONDS if wait else 1
            for _ in turns(self.warn, f"another program to finish reading {self.path}", patience):
                if self._empty_log():
                    return
        raise PrecedentError(f"Another program is still reading {self.path}.")

    def copy_to(self, file: Path) -> None:
        """Writes one moment's content into an empty file. SQLite's errors are left as they are."""
        self.check_file()
        with self._interruptible():
            self.execute("VACUUM INTO ?", str(file))

    def _empty_log(self) -> bool:
        # PASSIVE takes no write lock, so other writers go on while a reader is waited for.
        is_busy, frames, copied = self.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        if is_busy or copied < frames:
            return False
        return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        # Python handles Ctrl-C only while its own code runs, so SQLite has to call some.
        self.connection.set_progress_handler(lambda: 0, _STEPS_BETWEEN_SIGNAL_CHECKS)
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
                raise KeyboardInterrupt from None
            raise
        finally:
            self.connection.set_progress_handler(None, 0)

    @cached_property
    def tables(self) -> sqlite_utils.Database:
        """The connection as sqlite-utils takes it."""
        return sqlite_utils.Database(
            self.connection, execute_plugins=False, recursive_triggers=False
        )

    def _uri(self) -> str:
        uri = self._file.as_uri()
        if not self._file.is_file() or self.is_writable():
            self._log.set_aside_if_foreign(self.warn)
            return uri
        if self._log.exists() and not self._log.is_foreign():
            return f"{uri}?mode=ro"
        # Without a log beside it, a reader would have to create one, which it may not.
        return f"{uri}?immutable=1"

    def _prepare(self, create: bool) -> None:
        if sqlite3.sqlite_version_info < (3, 35):
            raise PrecedentError(
                f"This Python has SQLite {sqlite3.sqlite_version}, but 3.35 or later is needed."
            )
        version = self._checked_format(create)
        if self.is_writable():
            self._log.claim()
            if version == 0:
                self.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            if create:
                self._use_log()
        elif version < FORMAT_VERSION:
            raise PrecedentError(f"{self.path} is read-only and of an older format.")
        self.execute("PRAGMA synchronous = NORMAL")
        self.execute("PRAGMA cache_size = -32000")
        pages = _LOG_BYTES // self.value("PRAGMA page_size")
        self.execute(f"PRAGMA wal_autocheckpoint = {pages}")

    def _checked_format(self, create: bool) -> int:
        with self.reading():
            is_ours = self.value("PRAGMA application_id") == APPLICATION_ID
            version = int(self.value("PRAGMA user_version"))
            has_tables = self.value(
                "SELECT 1 FROM sqlite_master WHERE tbl_name != '_sqlite_migrations'"
            )
        if not is_ours and has_tables:
            raise PrecedentError(_CAUSES[sqlite3.SQLITE_NOTADB].format(self.path))
        if not is_ours and not create:
            raise NoKnowledgeBaseError(f"{self.path} is empty.")
        if version > FORMAT_VERSION:
            raise PrecedentError(
                f"{self.path} is from a newer release of Precedent (format {version}). "
                "Upgrade Precedent to open it."
            )
        return version

    def _use_log(self) -> None:
        # A restored backup has lost this mode, and without it readers would block writers.
        if self.is_writable():
            self.execute("PRAGMA journal_mode = WAL").fetchall()
            self.value("PRAGMA schema_version")  # The first read creates the log.
            self._log.claim()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._explained():
            if self.connection.in_transaction:
                raise RuntimeError("A transaction is already open on this connection.")
            try:
                self.execute(begin)
                yield
                self.execute("COMMIT")
            except BaseException:
                self.connection.rollback()
                raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if cause is None:
                raise
            raise PrecedentError(cause.format(self.path)) from error


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        uri, uri=True, timeout=TURN_SECONDS, isolation_level=None, check_same_thread=False
    )
    connection.row_factory = sqlite3.Row
    return connection


def _is_busy(error: sqlite3.OperationalError) -> bool:
    """Says whether waiting can help. It cannot once a transaction has read an outdated state."""
    code = getattr(error, "sqlite_errorcode", 0)
    return code & 0xFF == sqlite3.SQLITE_BUSY and code != sqlite3.SQLITE_BUSY_SNAPSHOT
