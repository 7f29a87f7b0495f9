"""The one rule of who may see what."""

from collections.abc import Iterable

from bot.identity import fold
from bot.knowledge.file.database import Database
from bot.models import Viewer


def visible(viewer: Viewer, db: Database) -> dict[int, str]:
    """Returns the names of the projects that the viewer may see, by their keys."""
    named = None if viewer.projects is None else set(map(fold, viewer.projects))
    found = {}
    rows: Iterable[tuple[int, str, str | None, str | None]]
    rows = db.execute("SELECT pk, name, channel, hidden FROM projects ORDER BY name")
    for pk, name, channel, hidden in rows:
        channels = set((channel or "").split())
        is_member = viewer.role != "member" or not channels or channels & viewer.channels
        is_named = named is None or fold(name) in named
        if is_named and is_member and (not hidden or viewer.role == "operator"):
            found[pk] = name
    return found
