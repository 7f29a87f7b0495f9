"""Opens an SQLite file, runs transactions, and puts SQLite's failures into plain words.

SQLite before 3.51.3 can lose a commit that meets another connection's checkpoint
(https://sqlite.org/wal.html#walresetbug). So automatic checkpoints are off, and every write and
every checkpoint holds one lock. The checkpoint at closing needs none: SQLite runs it only under
an exclusive lock of its own, which it gets only if no other connection has the file open.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import sqlite_utils
from sqlite_utils.db import Table

from bot.errors import FileReplacedError, NoKnowledgeBaseError, PrecedentError
from bot.knowledge.file.locks import JobLock, WriteLock, turns
from bot.knowledge.file.permissions import create_private
from bot.knowledge.file.write_log import WriteLog
from bot.logs import Progress

# Writers hold the file for a fraction of a second; only rewriting it takes minutes.
PATIENCE_SECONDS = 1800
# SQLite's own waits cannot be announced or interrupted, so they are short and are repeated.
_BUSY_SECONDS = 0.05
_STEPS_BETWEEN_SIGNAL_CHECKS = 1000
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

# "draft" is for a copy that nobody else opens. It keeps no log, so it stays one file.
OpenMode = Literal["read", "write", "create", "draft"]


class DamagedFileError(PrecedentError):
    """SQLite cannot make sense of a file."""


class DiskError(PrecedentError):
    """The disk is full, or fails."""


_ERRORS: dict[int, type[PrecedentError]] = {
    sqlite3.SQLITE_NOTADB: DamagedFileError,
    sqlite3.SQLITE_CORRUPT: DamagedFileError,
    sqlite3.SQLITE_FULL: DiskError,
    sqlite3.SQLITE_IOERR: DiskError,
}


def json_list(values: Iterable[object]) -> str:
    """Packs values into the one parameter that ANY_OF takes."""
    return json.dumps(list(values))


class Database:
    """One connection to a knowledge base or to its state file, for one thread at a time."""

    def __init__(
        self,
        path: Path,
        mode: OpenMode = "write",
        *,
        progress: Progress | None = None,
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        """Opens the file. `progress` hears of waits, which fail after `patience` seconds."""
        self.path = path
        self.file = path.resolve()
        self.progress = progress or Progress()
        self.warn = self.progress.warn
        self._mode = mode
        self._patience = patience
        self._link = path.absolute()
        self._log = WriteLog(self.file)
        if mode == "create":
            with suppress(OSError):  # Opening it then fails, and says so.
                create_private(self.file, self.file)
        elif not path.exists():
            raise NoKnowledgeBaseError(f"There is no knowledge base at {path}.")
        with self._explained():
            self.connection = sqlite3.connect(
                self._uri(),
                uri=True,
                timeout=_BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        """Closes the connection. If the file was replaced, SQLite leaves the new one alone."""
        self.connection.close()
        self._log.release()
        if not self._log.exists() and self.is_writable():
            self._write_lock.remove_files()

    def reopen(self) -> "Database":
        """Returns another connection to the same file."""
        self.check_file()
        other = Database(self._link, progress=self.progress)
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
        """Says whether this connection may change the file and make others beside it."""
        places = (self.file, self.file.parent)
        return self._mode != "read" and all(os.access(place, os.W_OK) for place in places)

    @cached_property
    def tables(self) -> sqlite_utils.Database:
        """The file as sqlite-utils sees it. Its writes join the transaction that is open."""
        return sqlite_utils.Database(
            self.connection, execute_plugins=False, recursive_triggers=False
        )

    def table(self, name: str) -> Table:
        """Returns one of `tables`."""
        return Table(self.tables, name)

    def execute(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        """Runs one statement, and waits if it must. One that writes belongs inside `writing`."""
        attempts = None  # Most statements never wait, and there are many.
        while True:
            try:
                return self.connection.execute(sql, parameters)
            except sqlite3.DatabaseError as error:
                attempts = attempts or self._turns()
                if not _is_busy(error) or next(attempts, None) is None:
                    with self._explained():
                        raise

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

    def size(self) -> int:
        """Returns how many bytes the file takes once its log is emptied."""
        return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    def meta(self, key: str) -> Any:
        """Returns a fact about the file as a whole, or None."""
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def set_meta(self, key: str, value: object) -> None:
        """Stores a fact about the file as a whole. None removes it."""
        if value is None:
            self.execute("DELETE FROM meta WHERE key = ?", key)
        else:
            self.execute("REPLACE INTO meta (key, value) VALUES (?, ?)", key, value)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Opens a transaction in which everything read is of one moment. It takes no lock."""
        self.check_file()
        with self._transaction("BEGIN"):
            self.value("PRAGMA schema_version")  # The first read is the one that may have to wait.
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Opens a transaction that may write, once it is this connection's turn."""
        with self.write_lock():
            self.use_log()
            with self._transaction("BEGIN IMMEDIATE"):
                yield
                self.check_file()
            if self._log.size() > _LOG_BYTES:
                with suppress(DiskError):  # The commit stands all the same.
                    self.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """Keeps other writers out, over several transactions if need be."""
        self._check_writable()
        with self._write_lock.held(self._turns(), self._cause(sqlite3.SQLITE_BUSY)):
            self.check_file()
            yield

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Keeps all others out until the connection closes, and writers until the block ends.

        Raises PrecedentError if another connection has the file open.
        """
        in_use = f"Another program has {self.path} open. Stop it, and try again."
        self._check_writable()
        with self._write_lock.held(iter([0.0]), in_use), self._explained():
            self.execute("PRAGMA locking_mode = EXCLUSIVE").fetchall()
            try:
                self.connection.executescript("BEGIN EXCLUSIVE; COMMIT")
            except sqlite3.OperationalError as error:
                if _is_busy(error):
                    raise PrecedentError(in_use) from error
                raise
            yield

    def lock(self, job: str) -> JobLock:
        """Returns the lock that lets one process at a time do this job on the file."""
        self._check_writable()
        return JobLock(self.file, job, self.warn)

    def use_log(self) -> None:
        """Has the file keep a log, as a backup does not. Without one, readers block writers."""
        if self._mode != "draft" and self.is_writable():
            self.execute("PRAGMA journal_mode = WAL").fetchall()
            self.value("PRAGMA schema_version")  # The first read creates the log.
            self._log.claim()

    def compact(self, patience: float = PATIENCE_SECONDS) -> None:
        """Rewrites the file, so that nothing deleted stays in its free pages or its log."""
        with self.write_lock(), self._interruptible():
            self.execute("VACUUM")
        self._log.delete_set_aside()
        self.empty_log(patience)

    def empty_log(self, patience: float = PATIENCE_SECONDS) -> None:
        """Moves the log into the file. Others may write while it waits for a reader to end."""
        for _ in turns(self.warn, f"another program to finish reading {self.path}", patience):
            with self.write_lock():
                is_busy, frames, copied = self.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
                is_copied = not is_busy and copied == frames
                if is_copied and not self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                    return
        raise PrecedentError(f"Another program is still reading {self.path}.")

    def copy_to(self, file: Path) -> None:
        """Writes one moment's content into an empty file."""
        self.check_file()
        with self._interruptible():
            self.execute("VACUUM INTO ?", str(file))

    def _uri(self) -> str:
        uri = self.file.as_uri()
        if not self.file.is_file() or self.is_writable():
            self._log.set_aside_if_foreign(self.warn)
            return f"{uri}?mode=rw"
        if self._log.exists() and not self._log.is_foreign():
            return f"{uri}?mode=ro"
        # Without a log beside it, a reader would have to create one, which it may not.
        return f"{uri}?immutable=1"

    def _prepare(self) -> None:
        self.connection.row_factory = sqlite3.Row
        self._opened_file = self.file.stat()
        for pragma in (
            "wal_autocheckpoint = 0",
            f"journal_size_limit = {_LOG_BYTES}",
            "synchronous = NORMAL",
            "cache_size = -32000",
        ):
            self.execute(f"PRAGMA {pragma}").fetchall()
        self.check_file()  # It may have waited for a restore.
        if self.is_writable():
            self._log.claim()

    @cached_property
    def _write_lock(self) -> WriteLock:
        return WriteLock(self.file, self.warn)

    def _check_writable(self) -> None:
        self.check_file()
        if not self.is_writable():
            raise PrecedentError(self._cause(sqlite3.SQLITE_READONLY))

    def _turns(self) -> Iterator[float]:
        return turns(self.warn, f"another program that is using {self.path}", self._patience)

    def _cause(self, code: int) -> str:
        return _CAUSES[code].format(self.path)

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

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code not in _CAUSES:
                raise
            raise _ERRORS.get(code, PrecedentError)(self._cause(code)) from error


def _is_busy(error: sqlite3.Error) -> bool:
    """Says whether waiting can help. It cannot once a transaction has read an outdated state."""
    code = getattr(error, "sqlite_errorcode", 0)
    return code & 0xFF == sqlite3.SQLITE_BUSY and code != sqlite3.SQLITE_BUSY_SNAPSHOT
