"""Lists the repositories of a GitHub organisation or user."""

import re

from bot.forges.base import Group, Repository
from bot.forges.github.api import own_login
from bot.forges.github.forge import GitHub, to_repository
from bot.forges.github.payloads import Repo
from bot.forges.http import RequestError
from bot.forges.paging import NumberedListing

_OWNER = re.compile(
    r"orgs/(?P<org>[\w-]+)(?:/.*)?|(?P<owner>[\w-]+)(?:/(?P<names>[\w.*-]*\*[\w.-]*))?", re.ASCII
)


class GitHubOwner(Group):
    """Lists one owner's repositories. GitHub has no list of the reviews in all of them."""

    forge = GitHub

    @staticmethod
    def pattern_in(path: str) -> str | None:
        """Takes `acme`, `orgs/acme`, `acme/*` and `acme/web-*`."""
        found = _OWNER.fullmatch(path)
        return found and f"{found['org'] or found['owner']}/{found['names'] or '*'}"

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
        listing = NumberedListing(self.api, path, list[Repo], sort="full_name", **query)
        return [to_repository(self.site, repo) for repo in listing.read_all()]

    def _is_signed_in_as(self, login: str) -> bool:
        try:
            return (own_login(self.api) or "").casefold() == login.casefold()
        except RequestError as error:
            if not error.is_not_found:
                raise
            return False
