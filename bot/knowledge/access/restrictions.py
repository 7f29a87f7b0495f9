"""Stores who may read each project in Slack."""

from collections.abc import Sequence

from bot import links
from bot.identity import fold
from bot.knowledge.access.moves import gather_reviews, return_reviews
from bot.knowledge.access.projects import (
    NOT_FOUND,
    TURNED_PRIVATE,
    Project,
    Projects,
    restricted_patterns,
    stored_key,
)
from bot.knowledge.file.database import Database
from bot.models import check_channel
from bot.patterns import matches_project


def restrictions(db: Database) -> dict[str, list[str]]:
    """Returns each project's channels. One with none is open to all, and one left out to nobody."""
    rows = db.execute("SELECT name, channel FROM projects WHERE hidden IS NULL")
    return {name: (channels or "").split() for name, channels in rows}


def channels_of(db: Database, project: str) -> list[str]:
    """Returns the channels that a stored project is limited to."""
    return (db.value("SELECT channel FROM projects WHERE name = ?", project) or "").split()


def restrict(db: Database, project: str, channels: Sequence[str]) -> None:
    """Limits a project to the members of any of these channels. With none, it opens it.

    A project that does not exist yet is created, so that its first comment is never open.
    """
    stored = _joined(channels)
    for spelling in Projects(db).spellings(project) or [Project(project)]:
        pk = stored_key(db, spelling.name)
        if db.value("SELECT hidden FROM projects WHERE pk = ?", pk):
            # This audience is for a repository that is not public, so no sync hides it again.
            db.execute("UPDATE sources SET is_private = 1 WHERE project = ?", spelling.name)
        db.table("projects").update(pk, {"channel": stored, "hidden": None})
        db.execute(
            "UPDATE sources SET audience_given = 1 WHERE project = ? COLLATE NOCASE", spelling.name
        )
    return_reviews(db, project)
    if channels:
        gather_reviews(db, project)


def restrict_matching(
    db: Database, pattern: str, channels: Sequence[str], *, keep_own: bool = False
) -> list[str]:
    """Restricts or opens the projects that match, and returns their names.

    Channels also hold for projects that arrive later, and narrower patterns give way. `keep_own`
    leaves those, and passes over a project whose channels did not come from this pattern.
    """
    stored = restricted_patterns(db)
    earlier = stored.get(fold(pattern), "").split()
    for other in stored:
        if other == fold(pattern) or (matches_project(pattern, other) and not keep_own):
            db.table("restricted_patterns").delete(other)
    if channels:
        row = {"pattern": fold(pattern), "channel": _joined(channels)}
        db.table("restricted_patterns").insert(row)
    names = _matching_projects(db, pattern)
    if keep_own:
        names = [name for name in names if channels_of(db, name) in ([], earlier, list(channels))]
    for name in names:
        restrict(db, name, channels)
    return names


def is_restricted_pattern(db: Database, pattern: str) -> bool:
    """Tells whether channels are stored for this very pattern."""
    return fold(pattern) in restricted_patterns(db)


def restrict_by_address(db: Database, project: str, address: str) -> None:
    """Gives an open project the channels of a pattern that only its repository's address fits."""
    if channels_of(db, project):
        return
    for pattern, channels in restricted_patterns(db).items():
        fits_address = matches_project(pattern, links.link_key(address))
        if fits_address and not matches_project(pattern, project):
            restrict(db, project, channels.split())
            return


def hidden_projects(db: Database) -> list[str]:
    """Returns the projects that nobody may read in Slack until they are given an audience."""
    return db.column("SELECT name FROM projects WHERE hidden IS NOT NULL ORDER BY name")


def hide_private(db: Database, project: str) -> None:
    """Hides an open project whose repository is private, with its reviews in other projects."""
    db.table("projects").update(stored_key(db, project), {"hidden": TURNED_PRIVATE})
    gather_reviews(db, project)


def hide_until_found(db: Database, project: str) -> None:
    """Hides an open project whose repository is out of sight, as a private one would be."""
    query = "UPDATE projects SET hidden = ? WHERE name = ? AND hidden IS NULL AND channel IS NULL"
    db.execute(query, NOT_FOUND, project)


def show_found(db: Database, project: str) -> None:
    """Ends `hide_until_found`."""
    query = "UPDATE projects SET hidden = NULL WHERE name = ? AND hidden = ?"
    db.execute(query, project, NOT_FOUND)


def _matching_projects(db: Database, pattern: str) -> list[str]:
    """Matches by name, or by the repository's address, since a rename leaves the name as it was."""
    rows = db.execute(
        """SELECT name, address FROM projects
           LEFT JOIN sources ON name = sources.project ORDER BY name"""
    )
    names = []
    for name, address in rows:
        fits_address = address and matches_project(pattern, links.link_key(address))
        if fits_address or matches_project(pattern, name):
            names.append(name)
    return list(dict.fromkeys(names))


def _joined(channels: Sequence[str]) -> str | None:
    for channel in channels:
        check_channel(channel)
    return " ".join(dict.fromkeys(channels)) or None
