"""Lists the repositories of a GitHub organisation, user or server."""

import itertools
import re

from bot.forges.base import Group, Repository
from bot.forges.github.api import ENTERPRISE_PATH, GitHubApi, own_login
from bot.forges.github.forge import GitHub, to_repository
from bot.forges.github.payloads import Installed, Organisation, Repo
from bot.forges.http import RequestError
from bot.forges.paging import LARGEST_PAGE, NumberedListing

_OWNER = re.compile(
    r"orgs/(?P<org>[\w-]+)(?:/.*)?|(?P<owner>[\w-]+)(?:/(?P<names>[\w.*-]*\*[\w.-]*))?", re.ASCII
)


class GitHubOwner(Group):
    """Lists one owner's repositories. GitHub has no list of the reviews in all of them."""

    forge = GitHub

    @staticmethod
    def pattern_in(path: str) -> str | None:
        """Takes `acme`, `orgs/acme`, `acme/*` and `acme/web-*`."""
        if path in ("", "*"):
            return "*"
        found = _OWNER.fullmatch(path)
        return found and f"{found['org'] or found['owner']}/{found['names'] or '*'}"

    def _list(self) -> list[Repository]:
        if self.is_whole_server:
            return self._on_server()
        owner = self.pattern.partition("/")[0]
        try:
            return self._read(f"/orgs/{owner}/repos")
        except RequestError as error:
            if not error.is_not_found:
                raise
        # A user's private repositories are listed only as the signed-in account's own.
        if isinstance(self.api, GitHubApi) and self.api.is_app:
            return self._of_installation()
        if self._is_signed_in_as(owner):
            return self._read("/user/repos", affiliation="owner")
        return self._read(f"/users/{owner}/repos")

    def _on_server(self) -> list[Repository]:
        """Returns the account's own, and on an Enterprise Server every organisation's as well."""
        found = self._read("/user/repos")
        last: int | str = 0
        while self.api.root.endswith(ENTERPRISE_PATH):
            query = {"since": last, "per_page": LARGEST_PAGE}
            organisations = self.api.get_json("/organizations", list[Organisation], query)
            if not organisations or organisations[-1].id == last:
                break
            for organisation in organisations:
                found += self._read(f"/orgs/{organisation.login}/repos")
            last = organisations[-1].id
        return list({repository.id: repository for repository in found}.values())

    def _of_installation(self) -> list[Repository]:
        found: list[Repository] = []
        for number in itertools.count(1):
            query = {"per_page": LARGEST_PAGE, "page": number}
            page = self.api.get_json("/installation/repositories", Installed, query)
            found += [to_repository(self.site, repo) for repo in page.repositories]
            if not page.repositories or len(found) >= page.total_count:
                break
        return found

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
