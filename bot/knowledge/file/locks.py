"""Waits for locks in short turns, so that a wait is announced and Ctrl-C ends it."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import filelock

from bot.errors import PrecedentError

Warn = Callable[[str], None]

TURN_SECONDS = 0.05
_QUIET_SECONDS = 1.0
_REMINDER_SECONDS = 60.0


def turns(warn: Warn, waiting_for: str, patience: float = float("inf")) -> Iterator[None]:
    """Yields once for each attempt, for `patience` seconds, and says what it is waiting for."""
    started = time.monotonic()
    next_warning = started + _QUIET_SECONDS
    yield
    while time.monotonic() - started < patience:
        if time.monotonic() >= next_warning:
            warn(f"Waiting for {waiting_for}.")
            next_warning += _REMINDER_SECONDS
        time.sleep(TURN_SECONDS)
        yield


class JobLock:
    """Lets one process at a time do a job. The system frees it when its holder dies."""

    def __init__(self, database: Path, job: str, warn: Warn) -> None:
        self._database = database
        self._job = job
        self._warn = warn
        self._lock = filelock.FileLock(f"{database}-{job}.lock")

    def acquire(self, *, blocking: bool = True) -> AbstractContextManager[object]:
        """Takes the lock. Unless `blocking`, raises filelock.Timeout if somebody has it."""
        if blocking:
            for _ in turns(self._warn, f"the {self._job} of {self._database.name} by another run"):
                try:
                    return self._try_once()
                except filelock.Timeout:
                    continue
        return self._try_once()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def _try_once(self) -> AbstractContextManager[object]:
        try:
            return self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise
        except OSError as error:
            raise PrecedentError(
                f"Cannot change {self._database}: its lock file {self._lock.lock_file} cannot be "
                f"written ({error.strerror}). Is the folder read-only, or another user's?"
            ) from error
