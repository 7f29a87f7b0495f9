"""Keeps conversations, defaults, handles, tokens and usage in a file of their own.

It has its own lock, so no work on the knowledge base holds up a question.
"""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import get_args

from sqlite_utils import Database as Tables
from sqlite_utils import Migrations

from bot.errors import FileReplacedError, PrecedentError, UsageError
from bot.identity import digest
from bot.knowledge.file.database import DamagedFileError, Database
from bot.knowledge.file.permissions import create_private
from bot.knowledge.file.write_log import WriteLog
from bot.knowledge.state import tokens, usage
from bot.knowledge.state.traces import Traces
from bot.models import QuestionOutcome, Usage
from bot.redaction import redact

# Keys in a backup's `meta` table: the lasting state, and when the backup was made.
SAVED_STATE = "saved_state"
BACKED_UP_AT = "backed_up_at"

_CONVERSATION_SECONDS = 24 * 60 * 60
_BUSY_SECONDS = 0.5
_FORGET_PATIENCE_SECONDS = 30
_SWEEP_SECONDS = 300
# Conversations and the hashes of this week's askers are short-lived, so no backup holds them.
# Nor does it hold tokens, or restoring it would revive a revoked one.
_LASTING = ("defaults", "handles", "questions", "routes", "askers", "votes", "passed_on")

migrations = Migrations("precedent-state")


@migrations()
def state_1(db: Tables) -> None:
    """Creates the tables. Counts have no rowid, which would tell the order of events."""
    db.table("conversations").create({"key": str, "value": str, "written_at": float}, pk="key")
    db.table("defaults").create({"channel": str, "project": str}, pk=("channel", "project"))
    db.table("handles").create({"user": str, "handle": str}, pk="user")
    db.table("passed_on").create({"question": str, "day": str, "times": int}, pk="question")
    for table in (
        """questions (week TEXT, outcome TEXT, seconds REAL, count INTEGER,
                      PRIMARY KEY (week, outcome, seconds))""",
        "askers (week TEXT PRIMARY KEY, count INTEGER)",
        "salts (week TEXT PRIMARY KEY, salt TEXT)",
        "asker_hashes (week TEXT, hash TEXT, PRIMARY KEY (week, hash))",
        "votes (hash TEXT PRIMARY KEY, week TEXT, helpful INTEGER)",
    ):
        db.execute(f"CREATE TABLE {table} WITHOUT ROWID")


@migrations()
def state_2(db: Tables) -> None:
    """Adds personal tokens, and the counts of the questions that come with them."""
    db.table("tokens").create({"hash": str, "user": str, "ends_at": float}, pk="hash")
    db.execute("CREATE TABLE routes (route TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID")


def now() -> float:
    """Returns the time by which the state is dated."""
    return time.time()


class State:
    """What the bot notes while it serves, in a file that the first write makes. Threads share it.

    A method that runs beside an answer logs a failure and goes on. One that stores what a user
    asked to store raises PrecedentError, so that they can be told.
    """

    def __init__(self, main: Database) -> None:
        self.path = Path(f"{main.file}-state")
        self._main = main
        self._db: Database | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._sweeper: threading.Thread | None = None
        self._is_from_backup = main.meta(SAVED_STATE) is not None

    def start(self) -> None:
        """Takes over a restored backup's state, and starts to erase what expires."""
        if self._is_from_backup or self.path.exists():
            with suppress(PrecedentError), self._writing():  # Each later use reports a failure.
                pass

    def close(self) -> None:
        """Stops erasing, and closes the file."""
        with self._lock:
            self._closed.set()
            if self._sweeper:
                self._sweeper.join()
            if self._db:
                self._db.close()

    def remember(self, key: str, value: str) -> None:
        """Keeps a conversation for a day, under a hash of its key."""
        row = {"key": digest(key), "value": _storable(value), "written_at": now()}
        with self._tolerating_failure(), self._writing() as db:
            db.table("conversations").insert(row, replace=True)

    def recall(self, key: str) -> str | None:
        """Returns what was remembered under this key within the last day."""
        query = "SELECT value FROM conversations WHERE key = ? AND written_at > ?"
        return next(iter(self._column(query, digest(key), now() - _CONVERSATION_SECONDS)), None)

    def set_default_projects(self, channel: str, projects: Iterable[str]) -> None:
        """Sets the projects that a channel searches first. An empty list clears them."""
        names = [projects] if isinstance(projects, str) else projects
        rows = [{"channel": channel, "project": name} for name in names]
        with self._writing() as db:
            db.table("defaults").delete_where("channel = ?", [channel])
            db.table("defaults").insert_all(rows, ignore=True)

    def default_projects(self, channel: str) -> list[str]:
        """Returns a channel's default projects. The caller leaves out those hidden from a user."""
        query = "SELECT project FROM defaults WHERE channel = ? ORDER BY rowid"
        return self._column(query, channel)

    def set_handle(self, user: str, handle: str | None) -> None:
        """Sets a chat user's handle on the forge. None removes it."""
        with self._writing() as db:
            db.table("handles").delete_where("user = ?", [user])
            if handle:
                db.table("handles").insert({"user": user, "handle": handle})

    def handle_of(self, user: str) -> str | None:
        """Returns the handle that a chat user gave."""
        return next(iter(self._column("SELECT handle FROM handles WHERE user = ?", user)), None)

    def saved_handles(self) -> list[str]:
        """Returns the handles in the state that a backup carries, inside its transaction."""
        with _in_memory(self._main.meta(SAVED_STATE) or "{}") as db:
            return [row["handle"] for row in db.table("handles").rows]

    def issue_token(self, user: str) -> tuple[str, date]:
        """Returns a new personal token of a chat user, and the day on which it ends."""
        with self._writing() as db:
            token, ends_at = tokens.issue(db, user, now())
        return token, datetime.fromtimestamp(ends_at, UTC).date()

    def holder_of(self, token: str) -> str | None:
        """Returns the user of a personal token, unless it is unknown or has ended."""
        with self._reading() as db:
            return tokens.holder(db, token, now())

    def revoke_tokens(self, user: str) -> int:
        """Ends a user's personal tokens, and returns how many there were."""
        with self._writing() as db:
            return tokens.revoke(db, user, now())

    def record_question(
        self, asker: str, outcome: QuestionOutcome, seconds: float, route: str | None = None
    ) -> None:
        """Counts a question, its time to answer, and any route outside the chat, but not who."""
        if outcome not in get_args(QuestionOutcome):
            raise UsageError("A question's outcome is answered, unsure or unanswered.")
        with self._tolerating_failure(), self._writing() as db:
            usage.record_question(db, _today(), asker, outcome, seconds)
            if route:
                usage.record_route(db, route)

    def record_feedback(self, helpful: bool, once: str) -> None:
        """Counts a vote on an answer. A second vote with the same `once` replaces the first."""
        with self._tolerating_failure(), self._writing() as db:
            usage.record_feedback(db, _today(), helpful, once)

    def pass_on(self, question: str) -> None:
        """Keeps a question for `usage` to list, because its asker agreed to that."""
        if question.strip():
            with self._writing() as db:
                usage.pass_on(db, _today(), _storable(question))

    def usage(self) -> Usage:
        """Returns how much the bot was used and how well it did, by week."""
        with self._reading() as db:
            return usage.usage(db, _today())

    def verify(self) -> None:
        """Raises PrecedentError if any part of the file is damaged."""
        with self._reading() as db:
            if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise DamagedFileError

    def dump(self) -> str:
        """Returns what a backup keeps of the state."""
        with self._reading() as db:
            return _dump(db)

    def delete_traces(self, traces: Traces) -> list[str]:
        """Erases the traces of something, inside the transaction that forgets it.

        Returns the chat users whose handles were among them.
        """
        users: list[str] = []
        saved = self._main.meta(SAVED_STATE)
        if saved is not None:
            with _in_memory(saved) as db:
                users += traces.delete(db, traces.among(usage.passed_on_questions(db)))
                self._main.set_meta(SAVED_STATE, _dump(db))
        questions: list[str] = []
        with self._deleting_if_damaged():
            if self.path.exists():
                with self._transaction(Database.reading) as db:
                    questions = usage.passed_on_questions(db)
        # The slow search lies between two short transactions, so that the bot can go on writing.
        found = traces.among(questions)
        self.erase_conversations(lambda db: users.extend(traces.delete(db, found)))
        return users

    def erase_conversations(self, also: Callable[[Tables], None] = lambda db: None) -> None:
        """Erases every conversation and what `also` deletes, down to the last byte."""

        def delete(db: Tables) -> None:
            also(db)
            db.table("conversations").delete_where()

        with self._deleting_if_damaged():
            self._erase(delete, _FORGET_PATIENCE_SECONDS)

    def _sweep(self) -> None:
        while not self._closed.is_set():
            with suppress(PrecedentError):  # The next round tries again.
                self._erase(_delete_expired, _BUSY_SECONDS)
            self._closed.wait(_SWEEP_SECONDS)

    def _erase(self, delete: Callable[[Tables], None], patience: float) -> None:
        """Deletes and rewrites on a connection of its own, so that no reader waits for the disk."""
        if self.path.exists():
            with self._explained(), closing(self._connect(patience)) as db:
                with db.writing():
                    delete(db.tables)
                db.compact(patience)

    def _column(self, query: str, *parameters: object) -> list[str]:
        with self._tolerating_failure(), self._reading() as db:
            return [value for (value,) in db.execute(query, parameters)]
        return []

    @contextmanager
    def _reading(self) -> Iterator[Tables]:
        """Opens a transaction. A backup is read in memory, so that it stays one whole file."""
        saved = None
        if self._is_from_backup:
            with closing(self._main.reopen()) as main, main.reading():
                saved = main.meta(SAVED_STATE)
        is_in_file = saved is None and self.path.exists()
        with self._transaction(Database.reading) if is_in_file else _in_memory(saved) as db:
            yield db

    @contextmanager
    def _writing(self) -> Iterator[Tables]:
        if self._is_from_backup:
            self._take_over_backup()
        with self._transaction(Database.writing) as db:
            yield db

    def _take_over_backup(self) -> None:
        """Moves a backup's state into the file. After a crash, it is simply done again."""
        with closing(self._main.reopen()) as main, main.writing():
            saved, made_at = main.meta(SAVED_STATE), main.meta(BACKED_UP_AT)
            main.execute("PRAGMA secure_delete = ON")
            main.set_meta(SAVED_STATE, None)
            main.set_meta(BACKED_UP_AT, None)
            if saved is not None:
                self.erase_conversations()
                with self._transaction(Database.writing) as db:
                    _load(db, saved)
        self._is_from_backup = False
        if made_at:
            main.warn(
                f"{main.path} is a backup that was put in place by hand, so its rules are those of "
                f"{datetime.fromtimestamp(made_at, UTC):%Y-%m-%d %H:%M} UTC. What was forgotten or "
                "restricted since then has to be forgotten or restricted again."
            )

    @contextmanager
    def _transaction(
        self, begin: Callable[[Database], AbstractContextManager[None]]
    ) -> Iterator[Tables]:
        if not self._lock.acquire(timeout=2 * _BUSY_SECONDS):
            raise PrecedentError(f"{self.path} is busy.")
        try:
            if self._closed.is_set():
                raise PrecedentError("The knowledge base has been closed.")
            with self._explained():
                db = self._shared_connection()
                with begin(db):
                    yield db.tables
        finally:
            self._lock.release()

    def _shared_connection(self) -> Database:
        if self._db:
            with suppress(FileReplacedError):
                self._db.check_file()
                return self._db
            self._db.close()
        self._db = None  # Also if connecting fails.
        self._db = self._connect(_BUSY_SECONDS)
        if not self._sweeper:
            self._sweeper = threading.Thread(target=self._sweep, name="sweep", daemon=True)
            self._sweeper.start()
        return self._db

    def _connect(self, patience: float) -> Database:
        create_private(self.path, self._main.file)
        db = Database(self.path, progress=self._main.progress, patience=patience)
        try:
            db.execute("PRAGMA secure_delete = ON")
            with db.reading():
                is_outdated = migrations.pending(db.tables)
            if is_outdated:
                with db.writing():
                    migrations.apply(db.tables)
        except BaseException:
            db.close()
            raise
        return db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DamagedFileError as error:
            raise DamagedFileError(
                f"{self.path} is damaged. Restore a backup, or delete this file to start afresh."
            ) from error
        # To a caller, FileReplacedError would mean that the knowledge base has been replaced.
        except (FileReplacedError, sqlite3.Error, OSError) as error:
            raise PrecedentError(f"Cannot use {self.path}: {error}") from error

    @contextmanager
    def _deleting_if_damaged(self) -> Iterator[None]:
        try:
            yield
        except DamagedFileError:
            WriteLog(self.path).delete()
            self.path.unlink(missing_ok=True)
            self._main.warn(
                f"{self.path} was damaged, so nothing could be erased from it, and it was deleted."
            )

    @contextmanager
    def _tolerating_failure(self) -> Iterator[None]:
        try:
            yield
        except PrecedentError as error:
            self._main.warn(f"{error} Answers go on without it.")


def _today() -> date:
    return datetime.fromtimestamp(now(), UTC).date()


def _storable(text: str) -> str:
    return redact(text.encode(errors="replace").decode())


def _delete_expired(db: Tables) -> None:
    db.table("conversations").delete_where("written_at <= ?", [now() - _CONVERSATION_SECONDS])
    usage.delete_expired(db, _today())
    tokens.delete_expired(db, now())


def _dump(db: Tables) -> str:
    return json.dumps({name: list(db.table(name).rows) for name in _LASTING})


def _load(db: Tables, dumped: str) -> None:
    for name in (*_LASTING, "salts", "asker_hashes"):
        db.table(name).delete_where()
    for name, rows in json.loads(dumped).items():
        db.table(name).insert_all(rows)


@contextmanager
def _in_memory(saved: str | None) -> Iterator[Tables]:
    with closing(Tables(memory=True, execute_plugins=False)) as db:
        migrations.apply(db)
        _load(db, saved or "{}")
        yield db
