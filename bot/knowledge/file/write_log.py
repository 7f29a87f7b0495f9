"""Keeps SQLite's write-ahead log from being applied to a file that it was not written for.

SQLite pairs a log with a database by name alone. A backup that is moved over an open or crashed
database would take on the old file's last changes. So a note beside the log names its owner.
"""

import time
from contextlib import suppress
from pathlib import Path

from bot.knowledge.file.locks import JobLock, Warn
from bot.knowledge.file.permissions import create_private

_CLOCK_TOLERANCE_SECONDS = 2


class WriteLog:
    """The log beside one database file."""

    def __init__(self, database: Path) -> None:
        self._database = database
        self._log = Path(f"{database}-wal")
        self._note = Path(f"{database}-wal.owner")
        self._set_aside = Path(f"{database}-wal.replaced")

    def exists(self) -> bool:
        """Says whether there is a log."""
        return self._log.exists()

    def size(self) -> int:
        """Returns how many bytes the log takes."""
        return self._log.stat().st_size if self.exists() else 0

    def claim(self) -> None:
        """Notes that the log belongs to the file that is at the path now."""
        owner = (_inode(self._database), _inode(self._log))
        if all(owner) and owner != self._noted_owner():
            with suppress(OSError):  # A full disk must not stop readers.
                create_private(self._note, self._database)
                self._note.write_text(f"{owner[0]} {owner[1]} {int(time.time())}")

    def release(self) -> None:
        """Removes the note once SQLite has removed the log."""
        if not self.exists():
            with suppress(OSError):
                self._note.unlink()

    def is_foreign(self) -> bool:
        """Says whether the log was written for a file that is no longer at the path."""
        database, log = self._noted_owner()
        return bool(log) and log == _inode(self._log) and database != _inode(self._database)

    def set_aside_if_foreign(self, warn: Warn) -> None:
        """Moves another file's log out of SQLite's way."""
        if not self.is_foreign():
            return
        with JobLock(self._database, "recovery", warn):
            if not self.is_foreign():
                return
            Path(f"{self._database}-shm").unlink(missing_ok=True)
            self._log.replace(self._set_aside)
            self._note.unlink(missing_ok=True)
        warn(
            f"{self._database.name} was replaced or deleted while in use. The old file's log was "
            f"not applied, and is kept as {self._set_aside.name}."
        )

    def delete(self) -> None:
        """Deletes the log of a file that is about to be deleted or replaced."""
        for file in (self._log, Path(f"{self._database}-shm"), self._note, self._set_aside):
            file.unlink(missing_ok=True)

    def delete_set_aside(self) -> None:
        """Deletes a replaced file's log, which may hold words that were since forgotten."""
        self._set_aside.unlink(missing_ok=True)

    def _noted_owner(self) -> tuple[int, int]:
        try:
            database, log, written_at = map(int, self._note.read_text().split())
            changed_at = self._note.stat().st_ctime
        except (OSError, ValueError):
            return 0, 0
        # A note that was copied or restored with its folder speaks of other files.
        if abs(changed_at - written_at) > _CLOCK_TOLERANCE_SECONDS:
            return 0, 0
        return database, log


def _inode(path: Path) -> int:
    try:
        return path.stat().st_ino
    except OSError:
        return 0
