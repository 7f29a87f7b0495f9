"""Stores the groups of repositories that are followed."""

import json
from datetime import date, datetime
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from bot.knowledge.file.database import Database
from bot.knowledge.following.repositories import Repositories, StoredRepository
from bot.patterns import matches


def _parse_names(stored: str | None) -> object:
    return json.loads(stored or "[]")


class FollowedGroup(BaseModel):
    """The row of an organisation, a group or a Gerrit prefix."""

    address: str  # A pattern, such as https://github.com/acme/*.
    since: date | None
    changes_from: datetime | None  # Its repositories have been synced for all earlier changes.
    waiting: Annotated[list[str], BeforeValidator(_parse_names)]
    last_success: datetime | None
    last_error: str | None


class Groups:
    """Reads and writes the groups' rows."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._table = db.table("followed_groups")

    def all(self) -> list[FollowedGroup]:
        """Returns the followed groups, in the order in which they were added."""
        rows = self._db.execute("SELECT * FROM followed_groups ORDER BY rowid")
        return [FollowedGroup(**row) for row in rows]

    def at(self, address: str) -> FollowedGroup | None:
        """Returns the group that is followed at this address, in any letter case."""
        for group in self.all():
            if group.address.casefold() == address.casefold():
                return group
        return None

    def follow(self, address: str) -> None:
        """Adds a group, unless it is followed already."""
        if not self.at(address):
            self._table.insert({"address": address})

    def update(self, address: str, **fields: object) -> None:
        """Changes these fields of a group, if it is still followed."""
        group = self.at(address)
        if group:
            self._table.update(group.address, fields)

    def unfollow(self, patterns: list[str], leaving: list[StoredRepository]) -> list[str]:
        """Stops following the groups that match, and these repositories. Returns their addresses.

        A group that is still followed does not take those repositories up again.
        """
        addresses = [
            group.address
            for group in self.all()
            if any(matches(pattern, group.address) for pattern in patterns)
        ]
        for address in addresses:
            self._table.delete(address)
        staying, repositories = self.all(), Repositories(self._db)
        for repository in leaving:
            repositories.unfollow(repository)
            is_in_group = any(matches(group.address, repository.address) for group in staying)
            repositories.update(repository, is_left_out=is_in_group)
            addresses.append(repository.address)
        return addresses
