"""Stores the groups that are followed, and the repositories that are to be left out of them."""

import json
from datetime import date, datetime
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from bot.knowledge.file.database import Database
from bot.knowledge.following import sources
from bot.knowledge.following.sources import Source
from bot.models import GroupStatus
from bot.patterns import matches

_UNFOLLOWED = "unfollowed "


def _parse_names(stored: str | None) -> object:
    return json.loads(stored or "[]")


class FollowedGroup(BaseModel):
    """Holds the row of an organisation, a group or a Gerrit prefix."""

    address: str  # A pattern, such as https://github.com/acme/*.
    since: date | None
    changes_from: datetime | None  # Its repositories have been synced for all earlier changes.
    waiting: Annotated[list[str], BeforeValidator(_parse_names)]
    last_success: datetime | None
    last_error: str | None


def all_groups(db: Database) -> list[FollowedGroup]:
    """Returns the followed groups, in the order in which they were added."""
    rows = db.table("followed_groups").rows_where(order_by="rowid")
    return [FollowedGroup.model_validate(row) for row in rows]


def group_at(db: Database, address: str) -> FollowedGroup | None:
    """Returns the group that is followed at this address, in any letter case."""
    for group in all_groups(db):
        if group.address.casefold() == address.casefold():
            return group
    return None


def follow(db: Database, address: str) -> None:
    """Adds a group, unless it is followed already."""
    if not group_at(db, address):
        db.table("followed_groups").insert({"address": address})


def update(db: Database, address: str, **fields: object) -> None:
    """Changes these fields of a group, if it is still followed."""
    group = group_at(db, address)
    if group:
        db.table("followed_groups").update(group.address, fields)


def sources_in(db: Database, pattern: str) -> list[Source]:
    """Returns the followed repositories whose address matches."""
    return [source for source in sources.all_sources(db) if matches(pattern, source.address)]


def unfollow(db: Database, pattern: str, leaving: list[Source]) -> list[str]:
    """Removes the groups that match, and these sources. Returns the addresses of both.

    A group that is still followed does not take those sources up again.
    """
    addresses = [group.address for group in all_groups(db) if matches(pattern, group.address)]
    for address in addresses:
        db.table("followed_groups").delete(address)
    staying = all_groups(db)
    for source in leaving:
        sources.unfollow(db, source)
        addresses.append(source.address)
        if any(matches(group.address, source.address) for group in staying):
            db.set_meta(_UNFOLLOWED + (source.repository_id or source.address.casefold()), 1)
    return addresses


def is_unfollowed(db: Database, repository_id: str, address: str) -> bool:
    """Tells whether a repository was taken out of its group."""
    return any(db.meta(_UNFOLLOWED + key) for key in (repository_id, address.casefold()))


def take_back(db: Database, repository_id: str, address: str) -> None:
    """Lets groups follow a repository again."""
    keys = [_UNFOLLOWED + repository_id, _UNFOLLOWED + address.casefold()]
    db.table("meta").delete_where("key IN (?, ?)", keys)


def statuses(db: Database) -> list[GroupStatus]:
    """Returns the status of each followed group."""
    found = []
    for group in all_groups(db):
        members = sources_in(db, group.address)
        status = GroupStatus(
            address=group.address,
            repositories=len(members),
            history_pending=sum(source.has_history_pending for source in members),
            waiting=group.waiting,
            since=group.since,
            last_success=group.last_success,
            last_error=group.last_error,
        )
        found.append(status)
    return found
