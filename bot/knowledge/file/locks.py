"""Lets one process at a time write or do a job. A wait is announced, and Ctrl-C ends it."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from bot.errors import PrecedentError
from bot.knowledge.file.permissions import hand_to_owner, private_mode

Warn = Callable[[str], None]

_PAUSE_SECONDS = 0.01
_QUIET_SECONDS = 1.0
_REMINDER_SECONDS = 60.0
_QUEUE_SECONDS = 1.0


def turns(warn: Warn, waiting_for: str, patience: float = float("inf")) -> Iterator[float]:
    """Yields the time waited before each attempt, for `patience` seconds, and announces a wait."""
    started = time.monotonic()
    next_warning = _QUIET_SECONDS
    yield 0.0
    while (waited := time.monotonic() - started) < patience:
        if waited >= next_warning:
            warn(f"Waiting for {waiting_for}.")
            next_warning += _REMINDER_SECONDS
        time.sleep(_PAUSE_SECONDS)
        yield waited


class JobLock:
    """A lock on a file beside the database. The system frees it when its holder dies."""

    def __init__(self, database: Path, job: str, warn: Warn) -> None:
        self._database = database
        self._job = job
        self._warn = warn
        self._path = Path(f"{database}-{job}.lock")
        self._lock = filelock.FileLock(self._path, mode=private_mode(database), thread_local=False)

    def __enter__(self) -> None:
        for _ in turns(self._warn, f"the {self._job} of {self._database.name} by another run"):
            if self.try_acquire():
                break

    def __exit__(self, *_: object) -> None:
        self.release()

    def try_acquire(self) -> bool:
        """Takes the lock if it is free, and says whether it is now held."""
        if self._lock.is_locked:
            return True
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            return False
        except OSError as error:
            if isinstance(error, PermissionError) and os.access(self._path.parent, os.W_OK):
                return False  # Another user has it.
            raise PrecedentError(
                f"Cannot change {self._database}: its lock file {self._path} cannot be written "
                f"({error.strerror})."
            ) from error
        hand_to_owner(self._path, self._database)
        return True

    def release(self, *, keep_file: bool = False) -> None:
        """Frees the lock, if it is held, and removes its file."""
        if self._lock.is_locked:
            # The file goes first: filelock tries again when what it has locked has no name.
            if not keep_file:
                with suppress(OSError):
                    self._path.unlink()
            self._lock.release()

    def remove_file(self) -> None:
        """Removes the lock's file, unless somebody holds the lock."""
        with suppress(PrecedentError):
            if self._path.exists() and not self._lock.is_locked and self.try_acquire():
                self.release()


class WriteLock:
    """The lock that every write and every checkpoint of one database takes.

    A waiter first takes the place at the head of the queue, so that a program that writes batch
    after batch has to let it in between two of them.
    """

    def __init__(self, database: Path, warn: Warn) -> None:
        self._queue = JobLock(database, "queue", warn)
        self._lock = JobLock(database, "write", warn)
        self._is_held = False

    @contextmanager
    def held(self, attempts: Iterator[float], failure: str) -> Iterator[None]:
        """Takes the lock, or raises PrecedentError once the attempts run out. It may be nested."""
        if self._is_held:
            yield
            return
        try:
            self._is_held = any(map(self._try_acquire, attempts))
            self._queue.release(keep_file=True)
            if not self._is_held:
                raise PrecedentError(failure)
            yield
        finally:
            self._is_held = False
            self._queue.release(keep_file=True)
            self._lock.release(keep_file=True)

    def remove_files(self) -> None:
        """Removes the lock's files, which stay from one write to the next."""
        self._queue.remove_file()
        self._lock.remove_file()

    def _try_acquire(self, waited: float) -> bool:
        # The head of the queue may be a suspended program, so it is not respected for ever.
        is_next = self._queue.try_acquire() or waited > _QUEUE_SECONDS
        return is_next and self._lock.try_acquire()
