"""Opens the state file. It has its own lock, so no work on the knowledge base holds it up."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlite_utils

from bot.errors import PrecedentError
from bot.knowledge.file.database import Database
from bot.knowledge.file.locks import turns
from bot.knowledge.state import retention, schema

# The key in a backup's `meta` table that holds the lasting state.
SAVED_STATE = "saved_state"

_BUSY_SECONDS = 0.25
_READER_PATIENCE_SECONDS = 30
_SWEEP_SECONDS = 300
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class StateFile:
    """The state of one knowledge base, in a file that the first write makes. Threads share it."""

    def __init__(self, main: Database) -> None:
        self.path = Path(f"{main.path.resolve()}-state")
        self._main = main
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._sweeper = threading.Thread(target=self._sweep, name="sweep", daemon=True)
        self._is_from_backup = main.meta(SAVED_STATE) is not None

    def start(self) -> None:
        """Takes over a restored backup's state, and starts to erase what expires."""
        if self._is_from_backup or self.path.exists():
            with suppress(PrecedentError), self.writing():  # Each later use reports a failure.
                pass

    def close(self) -> None:
        """Stops erasing, and closes the file."""
        with self._lock:
            self._closed.set()
            if self._connection:
                self._sweeper.join()
                self._connection.close()

    @contextmanager
    def reading(self) -> Iterator[sqlite_utils.Database]:
        """Opens a transaction. A backup is read in memory, so that it stays one whole file."""
        saved = self._saved_state()
        if saved is None and self.path.exists():
            with self._transaction("BEGIN") as db:
                yield db
            return
        with _in_memory(saved or "{}") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite_utils.Database]:
        """Opens a transaction. Raises PrecedentError rather than wait for more than a moment."""
        if self._is_from_backup:
            self._restore()
        with self._transaction("BEGIN IMMEDIATE") as db:
            yield db

    def for_each_copy(self, main: Database, work: Callable[[sqlite_utils.Database], None]) -> None:
        """Works on the file if there is one, and on a backup's state in `main`'s transaction."""
        saved = main.meta(SAVED_STATE)
        if saved is not None:
            with _in_memory(saved) as db:
                work(db)
                main.set_meta(SAVED_STATE, schema.dump(db))
        if self.path.exists():
            with self._transaction("BEGIN IMMEDIATE") as db:
                work(db)

    def erase_conversations(self) -> None:
        """Erases every conversation, and the bytes of all that was deleted before."""
        if self.path.exists():
            self._erase(retention.delete_conversations, _READER_PATIENCE_SECONDS)

    def _sweep(self) -> None:
        while not self._closed.is_set():
            with suppress(PrecedentError):  # The next round tries again.
                self._erase(retention.delete_expired, _BUSY_SECONDS)
            self._closed.wait(_SWEEP_SECONDS)

    def _erase(self, delete: Callable[[sqlite_utils.Database], None], patience: float) -> None:
        """Deletes, and then rewrites the file and empties its log so that no byte stays.

        It has a connection of its own, so that no question waits for the disk.
        """
        with self._explained(), closing(self._connect()) as connection:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                delete(_tables(connection))
            connection.execute("VACUUM")
            for _ in turns(self._main.warn, f"another program to leave {self.path}", patience):
                if _empty_log(connection):
                    return
        raise PrecedentError(f"Another program is still reading {self.path}.")

    def _saved_state(self) -> str | None:
        if not self._is_from_backup:
            return None
        with closing(self._main.reopen()) as main, main.reading():
            saved: str | None = main.meta(SAVED_STATE)
        return saved

    def _restore(self) -> None:
        """Moves a backup's state into the file. After a crash, it is simply done again."""
        with closing(self._main.reopen()) as main, main.writing():
            saved = main.meta(SAVED_STATE)
            main.execute("PRAGMA secure_delete = ON")
            main.execute("DELETE FROM meta WHERE key = ?", SAVED_STATE)
            if saved is not None:
                with self._transaction("BEGIN IMMEDIATE") as db:
                    schema.load(db, saved)
        self._is_from_backup = False

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite_utils.Database]:
        if not self._lock.acquire(timeout=2 * _BUSY_SECONDS):
            raise PrecedentError(f"{self.path} is busy.")
        try:
            if self._closed.is_set():
                raise PrecedentError("The knowledge base has been closed.")
            with self._explained():
                if self._connection is None:
                    self._connection = self._connect()
                    self._sweeper.start()
                with self._connection:
                    self._connection.execute(begin)
                    yield _tables(self._connection)
        finally:
            self._lock.release()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            problem = f"Cannot use {self.path}: {error}."
            if getattr(error, "sqlite_errorcode", 0) in _DAMAGED:
                problem += " Restore a backup, or delete this file to start its counts afresh."
            raise PrecedentError(problem) from error

    def _connect(self) -> sqlite3.Connection:
        if not self.path.exists():
            # It holds questions, so it is as private as the knowledge base.
            self.path.touch(mode=self._main.path.stat().st_mode & 0o666 | 0o600)
        connection = sqlite3.connect(
            self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON"):
                connection.execute(f"PRAGMA {pragma}").fetchall()
            if schema.migrations.pending(_tables(connection)):
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    schema.migrations.apply(_tables(connection))
        except BaseException:
            connection.close()
            raise
        return connection


@contextmanager
def _in_memory(saved: str) -> Iterator[sqlite_utils.Database]:
    with closing(sqlite3.connect(":memory:")) as connection:
        db = _tables(connection)
        schema.migrations.apply(db)
        schema.load(db, saved)
        yield db


def _tables(connection: sqlite3.Connection) -> sqlite_utils.Database:
    return sqlite_utils.Database(connection, execute_plugins=False, recursive_triggers=False)


def _empty_log(connection: sqlite3.Connection) -> bool:
    # PASSIVE never waits for a reader, so the bot's own writes go on between two tries.
    is_busy, frames, copied = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
    if is_busy or copied < frames:
        return False
    return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
