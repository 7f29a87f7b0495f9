"""Who may read each project in Slack."""

import re
from collections.abc import Sequence

from bot.errors import PrecedentError, UsageError
from bot.knowledge.database import Database


def restrictions(db: Database) -> dict[str, list[str]]:
    """Returns each project's channels. A project with none is open to everyone."""
    rows = db.execute("SELECT name, channel FROM projects")
    return {name: (channels or "").split() for name, channels in rows}


def check_channel(channel: str) -> None:
    """Raises UsageError unless this has the form of a Slack channel's ID."""
    if not re.fullmatch(r"[CG][A-Z0-9]{2,}", channel):
        raise UsageError(
            f"{channel} is not a channel ID. Slack shows one, such as C012AB3CD, at the foot of "
            "the channel's details."
        )


def restrict(db: Database, project: str, channels: Sequence[str]) -> None:
    """Limits a project to the members of any of these channels. With none, it opens it."""
    for channel in channels:
        check_channel(channel)
    stored = " ".join(dict.fromkeys(channels)) or None
    if not db.execute("UPDATE projects SET channel = ? WHERE name = ?", stored, project).rowcount:
        raise PrecedentError(f"There is no project {project}. See `precedent status`.")
    db.execute("UPDATE sources SET audience_given = 1 WHERE project = ? COLLATE NOCASE", project)
