"""Offers the followed repositories and the drop folder's files, which share one table."""

from bot.knowledge import drop_folder, sources
from bot.knowledge.database import Database
from bot.knowledge.drop_folder import drop_seeds, note_seed, seed_marks
from bot.knowledge.sources import followed, note_result
from bot.models import SourceStatus

__all__ = ["drop_seeds", "followed", "note_result", "note_seed", "seed_marks", "source_statuses"]


def source_statuses(db: Database) -> list[SourceStatus]:
    """Returns the status of each followed repository, and then of the drop folder's files."""
    return sources.statuses(db) + drop_folder.statuses(db)
