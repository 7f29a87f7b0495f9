"""Lists the repositories of a GitHub organisation or user."""

import re
from typing import Self

from bot.settings import Settings
from bot.sources.forges.base import Repository
from bot.sources.forges.github.api import GitHubApi
from bot.sources.forges.github.forge import GitHub, to_repository
from bot.sources.forges.github.models import Repo, User
from bot.sources.forges.group import Group
from bot.sources.forges.http import RequestError
from bot.sources.forges.items import Item
from bot.sources.forges.paging import Listing

_OWNER = re.compile(
    r"orgs/(?P<org>[\w-]+)(?:/.*)?|(?P<owner>[\w-]+)(?:/(?P<names>[\w.*-]*\*[\w.-]*))?", re.ASCII
)


class _ListedRepo(Repo, Item):
    id: int


class GitHubOwner(Group):
    """Lists one owner's repositories. GitHub has no list of the reviews in all of them."""

    forge = GitHub

    @classmethod
    def at(cls, site: str, path: str, settings: Settings) -> Self | None:
        """Takes `acme`, `orgs/acme`, `acme/*` and `acme/web-*`."""
        found = _OWNER.fullmatch(path)
        if not found:
            return None
        owner = found["org"] or found["owner"]
        return cls(site, f"{owner}/{found['names'] or '*'}", GitHubApi.for_owner(owner, settings))

    def _list(self) -> list[Repository]:
        owner = self.pattern.partition("/")[0]
        try:
            return self._read(f"/orgs/{owner}/repos")
        except RequestError as error:
            if not error.is_not_found:
                raise
        # A user's private repositories are listed only as the signed-in account's own.
        if self._is_signed_in_as(owner):
            return self._read("/user/repos", affiliation="owner")
        return self._read(f"/users/{owner}/repos")

    def _read(self, path: str, **query: str) -> list[Repository]:
        listing = Listing(self.api, path, list[_ListedRepo], sort="full_name", **query)
        return [to_repository(self.site, repo) for repo in listing.read_all()]

    def _is_signed_in_as(self, login: str) -> bool:
        if not self.api.has_credentials:
            return False
        try:
            return self.api.get_json("/user", User).login.casefold() == login.casefold()
        except RequestError as error:
            if error.status not in (403, 404):
                raise
            return False  # An app's token belongs to no person.
