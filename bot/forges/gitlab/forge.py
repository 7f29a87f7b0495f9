"""Reads GitLab: a project's merge requests with their discussions, and a group's projects."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from urllib.parse import quote

from pydantic import Field

from bot.errors import PrecedentError
from bot.forges.base import (
    OVERLAP,
    Activity,
    Cursor,
    Forge,
    Group,
    NotListedError,
    Page,
    Repository,
    forge_key,
    repository_id,
)
from bot.forges.gitlab import KIND
from bot.forges.gitlab.files import GitLabFiles
from bot.forges.gitlab.payloads import Discussion, FileChange, MergeRequest, Project
from bot.forges.http import Api, RequestError, SignIn
from bot.forges.kind import Server
from bot.forges.paging import (
    MARGIN,
    EmptyPageError,
    NumberedListing,
    iter_numbered,
    iter_updated_since,
    timestamp,
)
from bot.forges.payloads import Dated, split_lines
from bot.models import UtcDatetime

# A note touches its merge request at most once a minute, so a later one may not show.
_TOUCH_THROTTLE = timedelta(seconds=61)
_API_PATH = "/api/v4"
_FILES_PER_PAGE = 30  # Some versions fail on larger pages of diffs.
# Without a star or "groups/", a path with a slash may as well be a project's.
_GROUP = re.compile(r"groups/(?P<path>[^*]+)|(?P<top>[^/*]+)|(?P<pattern>[^*]+/[^/]*\*.*)")


class _ChangedRequest(Dated):
    project_id: int


class GitLabCursor(Cursor):
    """The place in the merge requests, which come oldest first."""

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
    least_access = "the scope read_api, and the role Reporter in a private project"

    def __init__(self, site: str, name: str, api: Api) -> None:
        super().__init__(site, name, api)
        self.cursor = GitLabCursor()
        self._read_file = lru_cache(maxsize=32)(self._fetch_file)

    @staticmethod
    def sites(server: Server) -> list[str]:
        """Returns the server's address, which may also be given as the API's."""
        return [server.url.removesuffix(_API_PATH)]

    @staticmethod
    def name_in(path: str) -> str | None:
        """Takes the path, with any subgroups, up to where a page of the project begins."""
        name = re.split(r"/-/|/merge_requests\b|[?#]", path)[0]
        return name.removesuffix(".git") if "/" in name else None

    @staticmethod
    def connect(server: Server, name: str) -> Api:
        """Signs in with the token."""
        return Api(GitLab.sites(server)[0] + _API_PATH, SignIn.bearer(server.credentials["token"]))

    def describe(self) -> Repository:
        """Asks for the project by its path, which GitLab redirects after a rename."""
        project = self.api.get_json(f"/projects/{quote(self.name, safe='')}", Project)
        if project.merge_requests_access_level == "disabled":
            raise PrecedentError("Merge requests are turned off in this project.")
        return _to_repository(self.site, project)

    def find(self, repository_id: str) -> Repository | None:
        """Asks for a project by its id."""
        return self._find(f"/projects/{forge_key(repository_id)}")

    def find_by_name(self, name: str) -> Repository | None:
        """Asks for a repository by a name that it has or had."""
        return self._find(f"/projects/{quote(name, safe='')}")

    def files(self) -> GitLabFiles:
        """Reads files, which a guest of a private project may not."""
        return GitLabFiles(self.api, self._path, self.address)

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

    def _diff_parts(self, number: int, may_sign_in: bool) -> Iterator[str]:
        path = f"/projects/{quote(self.name, safe='')}/merge_requests/{number}/diffs"
        for file in iter_numbered(self.api, path, list[FileChange], _FILES_PER_PAGE):
            yield file.to_diff()

    @property
    def _path(self) -> str:
        return f"/projects/{self._key}"

    def _find(self, path: str) -> Repository | None:
        reply = self.api.get_if_found(path)
        if reply is None:
            return None
        return _to_repository(self.site, self.api.parse(reply.content, Project))

    def _merge_requests(self, **query: str) -> NumberedListing[MergeRequest]:
        path = f"{self._path}/merge_requests"
        return NumberedListing(self.api, path, list[MergeRequest], state="all", **query)

    def _add_comments(self, page: Page, request: MergeRequest) -> None:
        path = f"{self._path}/merge_requests/{request.iid}/discussions"
        discussions = NumberedListing(self.api, path, list[Discussion]).read_all()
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


class GitLabGroup(Group):
    """Lists the projects of a group, a user or a server. Of gitlab.com, it lists the account's."""

    forge = GitLab
    is_nested = True

    @staticmethod
    def pattern_in(path: str) -> str | None:
        """Takes `acme`, `groups/acme/team`, `acme/team/*` and `acme/web-*`."""
        if path in ("", "*"):
            return "*"
        found = _GROUP.fullmatch(path.partition("/-/")[0])
        if not found:
            return None
        return found["pattern"] or f"{found['path'] or found['top']}/*"

    def activity(self, since: datetime) -> Activity | None:
        """Reads the one list that has the merge requests of the group and all its subgroups."""
        if self.is_whole_server and self._is_on_public_host:
            return None
        listing = NumberedListing(
            self.api,
            "/merge_requests" if self.is_whole_server else f"/groups/{self._path}/merge_requests",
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

    @property
    def _is_on_public_host(self) -> bool:
        return self.api.host == KIND.public_host

    def _list(self) -> list[Repository]:
        if self.is_whole_server:
            return self._read("", membership="true" if self._is_on_public_host else "false")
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
        listing = NumberedListing(self.api, f"{owner}/projects", list[Project], **query)
        return [_to_repository(self.site, project) for project in listing.read_all()]


def _to_repository(site: str, project: Project) -> Repository:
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
