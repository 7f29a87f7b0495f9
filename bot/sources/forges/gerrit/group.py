"""Lists the projects of a Gerrit server, or those under a prefix."""

import re
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from bot.models import UtcDatetime
from bot.settings import Settings
from bot.sources.forges.base import Repository, repository_id
from bot.sources.forges.gerrit.forge import Gerrit, api_of, between, get, parse, refuses_strangers
from bot.sources.forges.group import Activity, Group
from bot.sources.forges.http import Query, RequestError, Shape

_PAGE = 500
_GROUP = re.compile(
    r"(?:admin/(?:repos|projects))?|q/projects:(?P<prefix>[^+,\" *]+)"
    r"|(?P<pattern>[^+,\" *]*\*[^+,\" ]*)"
)
# These hold the server's settings and accounts.
_BUILT_IN = {"All-Projects", "All-Users"}


class _Project(BaseModel):
    state: str = "ACTIVE"


class _Changed(BaseModel):
    project: str
    updated: UtcDatetime
    has_more: bool = Field(default=False, alias="_more_changes")


class GerritPrefix(Group):
    """Lists the projects whose names begin alike. One that strangers miss is private."""

    forge = Gerrit

    @classmethod
    def at(cls, site: str, path: str, settings: Settings) -> Self | None:
        """Takes the server's own address, `tools/*` and `q/projects:tools`."""
        found = _GROUP.fullmatch(path)
        if not found:
            return None
        return cls(site, found["pattern"] or f"{found['prefix'] or ''}*", api_of(site, settings))

    def activity(self, since: datetime) -> Activity | None:
        """Searches the changes of all these projects at once, unless they overflow one page."""
        conditions = between(since, None)
        if self._prefix:
            conditions.append(f'projects:"{self._prefix}"')
        query: Query = {"q": " ".join(conditions), "n": _PAGE}
        changes = self._get("/changes/", query, list[_Changed], self.api.has_credentials)
        if changes and changes[-1].has_more:
            return None
        return Activity(
            {repository_id(self.site, change.project.casefold()) for change in changes},
            max((change.updated for change in changes), default=None),
        )

    def _list(self) -> list[Repository]:
        projects = public = self._projects(signed_in=self.api.has_credentials)
        if self.api.has_credentials:
            public = self._open_to_strangers()
        found = []
        for name, project in projects.items():
            repository = Repository(
                id=repository_id(self.site, name.casefold()),
                address=f"{self.site}/{name}",
                name=name,
                is_private=name not in public,
                is_archived=project.state == "READ_ONLY",
            )
            if name not in _BUILT_IN and project.state != "HIDDEN":
                found.append(repository)
        return found

    def _open_to_strangers(self) -> dict[str, _Project]:
        try:
            return self._projects(signed_in=False)
        except RequestError:
            if refuses_strangers(self.api, "/projects/", {"n": 1}):
                return {}
            raise

    def _projects(self, *, signed_in: bool) -> dict[str, _Project]:
        """Reads on until a page brings nothing new, since a server may cut any page short."""
        found: dict[str, _Project] = {}
        while True:
            query: dict[str, str | int] = {"n": _PAGE, "S": len(found)}
            if self._prefix:
                query["p"] = self._prefix
            page = self._get("/projects/", query, dict[str, _Project], signed_in)
            if page.keys() <= found.keys():
                return found
            found |= page

    def _get(self, path: str, query: Query, shape: type[Shape], signed_in: bool) -> Shape:
        return parse(self.api, get(self.api, path, query, signed_in=signed_in), shape)
