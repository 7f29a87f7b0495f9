"""Lists the projects of a GitLab group and its subgroups."""

import re
from datetime import datetime
from typing import Self
from urllib.parse import quote

from bot.settings import Settings
from bot.sources.forges.base import Repository, repository_id
from bot.sources.forges.gitlab.forge import GitLab, api_of, to_repository
from bot.sources.forges.gitlab.models import Project
from bot.sources.forges.group import Activity, Group
from bot.sources.forges.http import RequestError
from bot.sources.forges.items import Dated, Item
from bot.sources.forges.paging import Listing, iter_updated_since

# Without a star or "groups/", a path with a slash may as well be a project's.
_GROUP = re.compile(r"groups/(?P<path>[^*]+)|(?P<top>[^/*]+)|(?P<pattern>[^*]+/[^/]*\*.*)")


class _ListedProject(Project, Item):
    id: int


class _ChangedRequest(Dated):
    project_id: int


class GitLabGroup(Group):
    """Lists one group's projects, or a user's."""

    forge = GitLab

    @classmethod
    def at(cls, site: str, path: str, settings: Settings) -> Self | None:
        """Takes `acme`, `groups/acme/team`, `acme/team/*` and `acme/web-*`."""
        found = _GROUP.fullmatch(path.partition("/-/")[0])
        if not found:
            return None
        pattern = found["pattern"] or f"{found['path'] or found['top']}/*"
        return cls(site, pattern, api_of(site, settings))

    def activity(self, since: datetime) -> Activity:
        """Reads the one list that has the merge requests of the group and all its subgroups."""
        listing = Listing(
            self.api,
            f"/groups/{self._path}/merge_requests",
            list[_ChangedRequest],
            state="all",
            scope="all",
            order_by="updated_at",
            sort="asc",
        )
        changed = []
        for requests in iter_updated_since(listing, "updated_after", since):
            changed += requests
        return Activity(
            {repository_id(self.site, request.project_id) for request in changed},
            max((request.updated_at for request in changed), default=None),
        )

    @property
    def _path(self) -> str:
        return quote(self._prefix.rpartition("/")[0], safe="")

    def _list(self) -> list[Repository]:
        try:
            return self._read(
                f"/groups/{self._path}", include_subgroups="true", with_shared="false"
            )
        except RequestError as error:
            if not error.is_not_found or self._prefix.count("/") > 1:
                raise
            return self._read(f"/users/{self._path}")

    def _read(self, owner: str, **query: str) -> list[Repository]:
        query |= {"order_by": "id", "sort": "asc"}
        listing = Listing(self.api, f"{owner}/projects", list[_ListedProject], **query)
        return [to_repository(self.site, project) for project in listing.read_all()]
