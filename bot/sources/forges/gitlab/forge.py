"""Walks a GitLab project: its merge requests and their discussions."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Self
from urllib.parse import quote

from pydantic import Field

from bot.errors import PrecedentError
from bot.models import UtcDatetime
from bot.settings import Settings
from bot.sources.forges.base import (
    OVERLAP,
    Cursor,
    Forge,
    NotListedError,
    Page,
    Repository,
    forge_key,
    repository_id,
)
from bot.sources.forges.gitlab.models import Discussion, MergeRequest, Project
from bot.sources.forges.http import Api, Credentials, RequestError
from bot.sources.forges.hunks import split_lines
from bot.sources.forges.paging import MARGIN, EmptyPageError, Listing, iter_updated_since, timestamp

# A note touches its merge request at most once a minute, so a later one may not show.
_TOUCH_THROTTLE = timedelta(seconds=61)


class GitLabCursor(Cursor):
    """Marks the place in the merge requests, which come oldest first."""

    since: UtcDatetime | None = None
    # The merge requests from `since` on that are stored already, each as "TIME NOTES".
    read: dict[int, str] = Field(default_factory=dict)

    def advance(self, since: datetime) -> None:
        """Moves on to this time, and drops the merge requests that will not be listed again."""
        self.since = since
        for number, version in list(self.read.items()):
            if datetime.fromisoformat(version.split()[0]) < since - MARGIN:
                del self.read[number]


class GitLab(Forge):
    """Reads one project on GitLab."""

    cursor: GitLabCursor

    def __init__(self, site: str, name: str, api: Api) -> None:
        super().__init__(site, name, api)
        self.cursor = GitLabCursor()
        self._read_file = lru_cache(maxsize=32)(self._fetch_file)

    @classmethod
    def sites(cls, settings: Settings) -> list[str]:
        """Returns GITLAB_URL, which may also be given as the API's address."""
        return [settings.gitlab_url.removesuffix("/api/v4")]

    @classmethod
    def at(cls, site: str, path: str, settings: Settings) -> Self | None:
        """Takes the path, with any subgroups, up to where a page of the project begins."""
        name = re.split(r"/-/|/merge_requests\b|[?#]", path)[0]
        if "/" not in name:
            return None
        return cls(site, name.removesuffix(".git"), api_of(site, settings))

    def describe(self) -> Repository:
        """Asks for the project by its path, which GitLab redirects after a rename."""
        project = self.api.get_json(f"/projects/{quote(self.name, safe='')}", Project)
        if project.merge_requests_access_level == "disabled":
            raise PrecedentError("Merge requests are turned off in this project.")
        return to_repository(self.site, project)

    def find(self, repository_id: str) -> Repository | None:
        """Asks for a project by its id."""
        return self._find(f"/projects/{forge_key(repository_id)}")

    def find_by_name(self, name: str) -> Repository | None:
        """Asks for a repository by a name that it has or had."""
        return self._find(f"/projects/{quote(name, safe='')}")

    def pages(self, knows_review: Callable[[str], bool]) -> Iterator[Page]:
        """Yields a page for each changed merge request, and moves the cursor only to those."""
        query = {"order_by": "updated_at", "sort": "asc"}
        if self._until:
            query["updated_before"] = timestamp(self._until + MARGIN)
        listing = self._merge_requests(**query)
        listing.confirms_empty = self._until is not None
        settled = self.api.now - OVERLAP
        for requests in iter_updated_since(listing, "updated_after", self.cursor.since):
            for request in requests:
                version = f"{timestamp(request.updated_at)} {request.user_notes_count}"
                self.cursor.advance(min(request.updated_at, settled))
                if self.cursor.read.get(request.iid) == version:
                    continue
                is_quiet = self.api.now > request.updated_at + _TOUCH_THROTTLE
                self._check_not_renamed(request.web_url)
                page = Page([request.to_review()])
                with self._setting_aside(page, request.web_url):
                    if request.user_notes_count != 0:
                        self._add_comments(page, request)
                    page.complete.append((request.web_url, ""))
                if is_quiet:
                    self.cursor.read[request.iid] = version
                yield page

    def _cursor_at(self, since: datetime | None) -> GitLabCursor:
        return GitLabCursor(since=since)

    def _read_review(self, page: Page, number: int, stored_ids: Collection[str]) -> None:
        for request in self._merge_requests(**{"iids[]": str(number)}).read_all():
            if request.iid == number:
                self._check_not_renamed(request.web_url)
                page.records.append(request.to_review())
                self._add_comments(page, request)
                return
        raise NotListedError

    @property
    def _path(self) -> str:
        return f"/projects/{self._key}"

    def _find(self, path: str) -> Repository | None:
        reply = self.api.get_if_found(path)
        if reply is None:
            return None
        return to_repository(self.site, self.api.parse(reply.content, Project))

    def _merge_requests(self, **query: str) -> Listing[MergeRequest]:
        path = f"{self._path}/merge_requests"
        return Listing(self.api, path, list[MergeRequest], state="all", **query)

    def _add_comments(self, page: Page, request: MergeRequest) -> None:
        path = f"{self._path}/merge_requests/{request.iid}/discussions"
        discussions = Listing(self.api, path, list[Discussion]).read_all()
        if request.user_notes_count and not discussions:
            raise EmptyPageError(self.api)
        for discussion in discussions:
            page.records += discussion.to_comments(request.web_url, self._read_file)

    def _fetch_file(self, path: str, commit: str) -> list[str]:
        address = f"{self._path}/repository/files/{quote(path, safe='')}/raw"
        try:
            return split_lines(self.api.get(address, {"ref": commit}, fail_fast=True).text)
        except RequestError as error:
            if error.is_unauthorized or not error.status:
                raise
            return []  # The comment is still worth having without its code.


def api_of(site: str, settings: Settings) -> Api:
    """Returns a client for the GitLab at this site."""
    return Api(f"{site}/api/v4", Credentials.bearer("GITLAB_TOKEN", settings.gitlab_token))


def to_repository(site: str, project: Project) -> Repository:
    """Converts GitLab's description of a project."""
    access = project.merge_requests_access_level
    return Repository(
        id=repository_id(site, project.id),
        address=f"{site}/{project.path_with_namespace}",
        name=project.path_with_namespace,
        is_private=project.visibility != "public" or access != "enabled",
        is_fork=project.forked_from_project is not None,
        is_archived=project.archived,
        has_reviews=access != "disabled",
        active_at=project.last_activity_at,
    )
