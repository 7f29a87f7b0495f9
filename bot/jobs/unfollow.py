"""Stops following repositories and groups. It asks no forge, and removes no comment."""

from contextlib import suppress

from bot.errors import NotFoundError, PrecedentError
from bot.identity import fold
from bot.knowledge.file.database import Database
from bot.knowledge.following import groups, sources
from bot.redaction import redact_link
from bot.settings import Settings
from bot.sources.forges.addresses import forge_for, group_for, subgroup_for


def unfollow(db: Database, name: str, settings: Settings) -> list[str]:
    """Unfollows what an address, a pattern or a project's name means, and returns its addresses."""
    with db.writing():
        for pattern in _readings(name, settings):
            addresses = groups.unfollow(db, pattern, groups.sources_in(db, pattern))
            if addresses:
                return addresses
        named = [each for each in sources.all_sources(db) if fold(each.project) == fold(name)]
        if named:
            return groups.unfollow(db, named[0].address, named)
    raise NotFoundError(f"Nothing is followed as {redact_link(name)}.")


def _readings(name: str, settings: Settings) -> list[str]:
    """Returns the addresses that a name may stand for. Its server need no longer be set."""
    readings = []
    if "://" in name:
        readings.append(name.strip().rstrip("/"))
    with suppress(PrecedentError):
        group = group_for(name, settings)
        readings.append((group or forge_for(name, settings)).address)
        subgroup = subgroup_for(name, settings)
        if subgroup:
            readings.append(subgroup.address)
    return readings
