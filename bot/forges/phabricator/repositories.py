"""Finds Phabricator's repositories, and tells which of them strangers can read."""

import html
import re

from bot.forges.base import Repository, repository_id
from bot.forges.http import RequestError
from bot.forges.phabricator.conduit import Conduit
from bot.forges.phabricator.payloads import Repo

# The revisions that belong to no repository are followed as one of this name.
UNFILED = Repo.model_construct(phid="none", short_name="no-repository", view_policy="public")


def address_of(site: str, name: str) -> str:
    """Returns the page of the repository with this name."""
    return f"{site}/differential" if name == UNFILED.short_name else f"{site}/source/{name}"


class Repositories:
    """The repositories of one server. Each method may raise RequestError."""

    def __init__(self, api: Conduit) -> None:
        self._api = api
        self._admits_strangers: dict[str | None, bool] = {}  # By space.

    def search(self, **constraints: object) -> list[Repo]:
        """Returns those that fit, or all."""
        method = "diffusion.repository.search"
        narrowed = {"constraints": constraints} if constraints else {}
        return list(self._api.search(method, list[Repo], None, order="oldest", **narrowed))

    def with_phid(self, phid: str | None) -> Repo | None:
        """Returns the repository with this PHID, which a rename leaves as it is."""
        if phid in (None, UNFILED.phid):
            return UNFILED
        return next((each for each in self.search(phids=[phid]) if each.phid == phid), None)

    def named(self, name: str) -> Repo | None:
        """Returns the repository with this short name, callsign or number."""
        if name == UNFILED.short_name:
            return UNFILED
        if number := re.fullmatch(r"R?(\d+)", name):
            return next(iter(self.search(ids=[int(number[1])])), None)
        return next(iter(self.search(shortNames=[name]) or self.search(callsigns=[name])), None)

    def describe(self, repo: Repo) -> Repository:
        """Converts a repository. Its policy may say public on a server that admits no stranger."""
        site, name = self._api.root, repo.short_name or repo.callsign or f"R{repo.id}"
        key = repository_id(site, repo.phid)
        return Repository(key, address_of(site, name), name, not self._is_public(repo))

    def _is_public(self, repo: Repo) -> bool:
        if repo is UNFILED:
            return any(self._admits_strangers.values()) or any(map(self._is_public, self.search()))
        if repo.view_policy != "public":
            return False
        if repo.space_phid not in self._admits_strangers:
            self._admits_strangers[repo.space_phid] = self._is_shown_to_strangers(repo)
        return self._admits_strangers[repo.space_phid]

    def _is_shown_to_strangers(self, repo: Repo) -> bool:
        """Looks at the repository's page, since the login page comes with status 200 too."""
        path = f"/source/{repo.short_name}/" if repo.short_name else f"/diffusion/{repo.id}/"
        try:
            page = self._api.get(path, anonymous=True).text
        except RequestError:
            if self._api.refuses_strangers(path, start=b""):
                return False
            raise
        found = re.search(r"<title>([^<]*)", page)
        title = html.unescape(found[1]) if found else ""
        return repo.name in title and not re.match(r"\W*(?:log|sign) ?in\b", title, re.IGNORECASE)
