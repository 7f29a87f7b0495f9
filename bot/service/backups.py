"""Makes the daily backup of `serve`, and keeps the last week's."""

import glob
from datetime import UTC, datetime
from pathlib import Path

from bot.identity import digest
from bot.precedent import Precedent

_KEPT = 7


def backup_due(precedent: Precedent) -> Path | None:
    """Returns the file for today's backup, unless it exists or no folder is set.

    A file that never held a comment, as `serve` makes in a lost one's place, displaces no backup.
    """
    folder = precedent.settings.precedent_backups
    file = folder and folder / f"{_name(precedent)}-{datetime.now(UTC).date()}.db"
    return file if file and not file.exists() and precedent.version() else None


def daily_backups(precedent: Precedent) -> list[Path]:
    """Returns the daily backups, the oldest first."""
    folder = precedent.settings.precedent_backups
    day = "dddd-dd-dd".replace("d", "[0-9]")
    return sorted(folder.glob(f"{glob.escape(_name(precedent))}-{day}.db")) if folder else []


def back_up_daily(precedent: Precedent) -> bool:
    """Makes today's backup if it is due, and only then deletes the oldest."""
    file = backup_due(precedent)
    if file:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        precedent.backup(file)
        for old in [each for each in daily_backups(precedent) if each != file][: 1 - _KEPT]:
            old.unlink()
    return True


def _name(precedent: Precedent) -> str:
    """Tells the knowledge bases apart that share a file's name and a folder of backups."""
    return f"{precedent.path.stem}-{digest(str(precedent.path.resolve()))[:6]}"
