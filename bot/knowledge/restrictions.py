"""Stores who may read each project in Slack."""

from collections.abc import Sequence

from bot.knowledge.database import Database
from bot.knowledge.moves import gather_reviews, return_reviews
from bot.knowledge.projects import Project, Projects, stored_key
from bot.models import check_channel


def restrictions(db: Database) -> dict[str, list[str]]:
    """Returns each project's channels. A project with none is open to everyone."""
    rows = db.execute("SELECT name, channel FROM projects")
    return {name: (channels or "").split() for name, channels in rows}


def restrict(db: Database, project: str, channels: Sequence[str]) -> None:
    """Limits a project to the members of any of these channels. With none, it opens it.

    A project that does not exist yet is created, so that its first comment is never open.
    """
    for channel in channels:
        check_channel(channel)
    stored = " ".join(dict.fromkeys(channels)) or None
    for spelling in Projects(db).spellings(project) or [Project(project)]:
        db.table("projects").update(stored_key(db, spelling.name), {"channel": stored})
        db.execute(
            "UPDATE sources SET audience_given = 1 WHERE project = ? COLLATE NOCASE", spelling.name
        )
    return_reviews(db, project)
    if channels:
        gather_reviews(db, project)
