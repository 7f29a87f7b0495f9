"""Reads Gerrit: what was said on a project's changes, and the projects under a prefix."""

import base64
import binascii
import re
from collections.abc import Callable, Collection, Generator, Iterator
from datetime import datetime
from functools import cache, partial
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, Field

from bot.forges.base import (
    OVERLAP,
    Activity,
    Cursor,
    Forge,
    Group,
    NotListedError,
    Page,
    Repository,
    repository_id,
)
from bot.forges.gerrit.files import GerritFiles
from bot.forges.gerrit.payloads import JSON_PREFIX, Change, InlineComment
from bot.forges.http import Api, Query, RequestError, Shape, SignIn
from bot.forges.kind import Server
from bot.forges.paging import EmptyPageError
from bot.forges.payloads import CONTEXT_LINES, split_lines
from bot.models import Review, UtcDatetime
from bot.text.diffs import decode_diff

_CHANGES_PER_PAGE = 100
_CHANGE_DETAILS = ["MESSAGES", "DETAILED_ACCOUNTS", "CURRENT_REVISION", "CURRENT_COMMIT"]
_PROJECT = re.compile(
    r"(?:#/)?(?:c/|(?:a/)?plugins/gitiles/|a/|admin/(?:repos|projects)/|q/project:)?"
    r"\"?([^,+?#\" ]+)"
)
_CHANGE_WITHOUT_PROJECT = re.compile(r"(?:#/)?[cq]/(\d+)(?:[/?#][^+]*)?|(\d+)/\d+")
_GROUP_PAGE = 500
_GROUP = re.compile(
    r"(?:admin/(?:repos|projects))?|q/projects:(?P<prefix>[^+,\" *]+)"
    r"|(?P<pattern>[^+,\" *]*\*[^+,\" ]*)"
)
# These hold the server's settings and accounts.
_BUILT_IN = {"All-Projects", "All-Users"}


class _Walk(BaseModel):
    """The place in an unfinished pass over the changes, newest first."""

    began: UtcDatetime
    before: UtcDatetime | None = None


class GerritCursor(Cursor):
    """The place in the changes. They come newest first, so `after` moves when a pass ends."""

    after: UtcDatetime | None = None
    walk: _Walk | None = None
    # The changes from `after` on that are stored already, each as "TIME COMMENTS MESSAGES".
    read: dict[int, str] = Field(default_factory=dict)
    was_anonymous: bool = False


class _ChangeInProject(BaseModel):
    project: str


class _Project(BaseModel):
    state: str = "ACTIVE"


class _Changed(BaseModel):
    project: str
    updated: UtcDatetime
    has_more: bool = Field(default=False, alias="_more_changes")


class Gerrit(Forge):
    """Reads one project on Gerrit, as a stranger unless its audience has been stated."""

    cursor: GerritCursor
    has_restricted_branches = True
    least_access = "the permission Read"

    def __init__(self, site: str, name: str, api: Api) -> None:
        super().__init__(site, name, api)
        self.cursor = GerritCursor()

    @staticmethod
    def name_in(path: str) -> str | None:
        """Takes the project from the path. A change's number stands in for it until `describe`."""
        found = _CHANGE_WITHOUT_PROJECT.fullmatch(path) or _PROJECT.match(path)
        return found and (found[1] or found[2]).rstrip("/").removesuffix(".git")

    @staticmethod
    def connect(server: Server, name: str) -> Api:
        """Signs in with the account's HTTP password."""
        return Api(
            server.url, SignIn.basic(server.credentials["user"], server.credentials["password"])
        )

    def describe(self) -> Repository:
        """Asks for the project. No field says that it is private: it is if strangers miss it."""
        signed_in = self.api.has_credentials
        try:
            _parse(
                self.api, _get(self.api, self._project_path, signed_in=signed_in), dict[str, object]
            )
        except RequestError as error:
            if not error.is_not_found or not self.name.isdecimal():
                raise
            reply = _get(self.api, f"/changes/{self.name}", signed_in=signed_in)
            self.name = _parse(self.api, reply, _ChangeInProject).project
            self.address = f"{self.site}/{self.name}"
        is_private = signed_in and self.api.refuses_strangers(self._project_path, start=JSON_PREFIX)
        key = repository_id(self.site, self.name.casefold())
        return Repository(key, self.address, self.name, is_private)

    def has_caught_up(self) -> bool:
        """Adds that signing in for the first time brings older changes into view."""
        return super().has_caught_up() and not (self._signs_in and self.cursor.was_anonymous)

    def files(self) -> GerritFiles:
        """Reads files as it reads changes, since the default branch may be restricted too."""
        get = partial(_get, self.api, signed_in=self._signs_in, fail_fast=True)
        return GerritFiles(self.api, self.name, get)

    def pages(self, knows_review: Callable[[str], bool]) -> Iterator[Page]:
        """Yields a page for each changed change."""
        if self._signs_in and self.cursor.was_anonymous:
            # Older changes on restricted branches have only now come into view.
            self.start_at(self.cursor.read_from, is_full=self.cursor.is_full)
        self.cursor.was_anonymous = not self._signs_in
        is_behind = True
        while is_behind:
            # What changed during a long or interrupted pass has jumped ahead of it.
            was_interrupted = self.cursor.walk is not None
            changes_read = yield from self._walk_changes()
            is_behind = was_interrupted or changes_read > _CHANGES_PER_PAGE

    def _cursor_at(self, since: datetime | None) -> GerritCursor:
        return GerritCursor(after=since)

    def _read_review(self, page: Page, number: int, stored_ids: Collection[str]) -> None:
        for change in self._search([f"change:{number}"]):
            if change.number == number:
                self._add_change(page, change)
                return
        raise NotListedError

    def _diff_parts(self, number: int, may_sign_in: bool) -> Iterator[str]:
        path = f"/changes/{quote(self.name, safe='')}~{number}/revisions/current/patch"
        signed_in = may_sign_in and self.api.has_credentials
        reply = _get(self.api, path, signed_in=signed_in, fail_fast=True)
        try:
            yield decode_diff(base64.b64decode(b"".join(reply.content.split()), validate=True))
        except binascii.Error:
            raise RequestError(f"{self.api.host} did not answer with a patch.") from None

    @property
    def _signs_in(self) -> bool:
        return self.api.has_credentials and self._has_audience

    @property
    def _project_path(self) -> str:
        return f"/projects/{quote(self.name, safe='')}"

    def _link(self, change: Change) -> str:
        return f"{self.site}/c/{quote(self.name)}/+/{change.number}"

    def _check_readable(self) -> None:
        reply = _get(self.api, self._project_path, signed_in=self._signs_in)
        _parse(self.api, reply, dict[str, object])

    def _search(self, conditions: list[str], skip: int = 0) -> list[Change]:
        query: dict[str, str | int | list[str]] = {
            "q": " ".join([f'project:"{self.name}"', *conditions]),
            "n": _CHANGES_PER_PAGE,
            "o": _CHANGE_DETAILS,
        }
        if skip:
            query["S"] = skip
        return _parse(
            self.api, _get(self.api, "/changes/", query, signed_in=self._signs_in), list[Change]
        )

    def _walk_changes(self) -> Generator[Page, None, int]:
        """Makes one pass down to the cursor, and returns how many changes it read."""
        cursor = self.cursor
        walk = cursor.walk or _Walk(began=self.api.now - OVERLAP, before=self._until)
        changes = self._search(_between(cursor.after, walk.before))
        if not changes and self._until:
            # Older history is read only once, so an empty page is asked for again.
            changes = self._search(_between(cursor.after, walk.before))
        if not changes:
            cursor.walk = None  # An empty page proves nothing, so `after` stays.
            return 0
        cursor.walk = walk
        done: set[int] = set()
        skip = 0
        while True:
            asked_before = walk.before
            for change in changes:
                if change.number not in done and cursor.read.get(change.number) != _version(change):
                    done.add(change.number)
                    yield self._change_page(change, walk)
            if not changes[-1].has_more:
                break
            walk.before = _whole_second(changes[-1].updated)
            # Only a page full of ties needs an offset, on which servers have a cap.
            skip = skip + len(changes) if walk.before == asked_before else 0
            changes = self._search(_between(cursor.after, walk.before), skip)
            if not changes:
                raise EmptyPageError(self.api)
        cursor.after = walk.began
        cursor.walk = None
        oldest = _time(walk.began)
        cursor.read = {number: at for number, at in cursor.read.items() if at >= oldest}
        return len(done)

    def _change_page(self, change: Change, walk: _Walk) -> Page:
        page = Page()
        with self._setting_aside(page, self._link(change)):
            self._add_change(page, change)
            page.complete.append((self._link(change), ""))
        walk.before = _whole_second(change.updated)
        if change.updated >= _whole_second(walk.began):
            self.cursor.read[change.number] = _version(change)
        return page

    def _add_change(self, page: Page, change: Change) -> None:
        url = self._link(change)
        if change.is_private:
            page.records.append(Review(review_url=url, private="review"))
            return
        page.records.append(change.to_review(url))
        for message in change.messages:
            comment = message.to_comment(url)
            if comment:
                page.records.append(comment)
        if change.total_comment_count == 0:
            return
        change_path = f"/changes/{quote(self.name, safe='')}~{change.number}"
        by_file = self._inline_comments(change_path)
        if change.total_comment_count and not by_file and not self._has_robot_comments(change_path):
            raise EmptyPageError(self.api)
        for path, items in by_file.items():
            read_file = cache(partial(self._fetch_file, change_path))
            for item in items:
                comment = item.to_comment(url, path, read_file)
                if comment:
                    page.records.append(comment)

    def _inline_comments(self, change_path: str) -> dict[str, list[InlineComment]]:
        path = f"{change_path}/comments"
        context = {"enable-context": "true", "context-padding": str(CONTEXT_LINES)}
        try:
            reply = _get(self.api, path, context, signed_in=self._signs_in, fail_fast=True)
        except RequestError as error:
            # Old servers refuse the option, and one unreadable commit fails the whole context.
            if error.status != 400 and not error.is_server_error:
                raise
            reply = _get(self.api, path, signed_in=self._signs_in)
        return _parse(self.api, reply, dict[str, list[InlineComment]])

    def _has_robot_comments(self, change_path: str) -> bool:
        """A change's count of comments may include these, which are listed apart."""
        try:
            reply = _get(self.api, f"{change_path}/robotcomments", signed_in=self._signs_in)
        except RequestError as error:
            if not error.is_not_found:
                raise
            return False
        return bool(_parse(self.api, reply, dict[str, object]))

    def _fetch_file(self, change_path: str, path: str, patch_set: int, side: str) -> list[str]:
        address = f"{change_path}/revisions/{patch_set}/files/{quote(path, safe='')}/content"
        query = {"parent": 1} if side == "PARENT" else None
        try:
            reply = _get(self.api, address, query, signed_in=self._signs_in, fail_fast=True)
            return split_lines(base64.b64decode(reply.content).decode(errors="replace"))
        except RequestError as error:
            if error.is_unauthorized or not error.status:
                raise
        except ValueError:
            pass  # It is not base64.
        return []  # The comment is still worth having without its code.


class GerritPrefix(Group):
    """Lists the projects whose names begin alike. One that strangers miss is private."""

    forge = Gerrit

    @staticmethod
    def pattern_in(path: str) -> str | None:
        """Takes the server's own address, `tools/*` and `q/projects:tools`."""
        found = _GROUP.fullmatch(path)
        return found and (found["pattern"] or f"{found['prefix'] or ''}*")

    def activity(self, since: datetime) -> Activity | None:
        """Searches the changes of all these projects at once, unless they overflow one page."""
        conditions = _between(since, None)
        if self._prefix:
            conditions.append(f'projects:"{self._prefix}"')
        query: Query = {"q": " ".join(conditions), "n": _GROUP_PAGE}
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
            if self.api.refuses_strangers("/projects/", {"n": 1}, JSON_PREFIX):
                return {}
            raise

    def _projects(self, *, signed_in: bool) -> dict[str, _Project]:
        """Reads on until a page brings nothing new, since a server may cut any page short."""
        found: dict[str, _Project] = {}
        while True:
            query: dict[str, str | int] = {"n": _GROUP_PAGE, "S": len(found)}
            if self._prefix:
                query["p"] = self._prefix
            page = self._get("/projects/", query, dict[str, _Project], signed_in)
            if page.keys() <= found.keys():
                return found
            found |= page

    def _get(self, path: str, query: Query, shape: type[Shape], signed_in: bool) -> Shape:
        return _parse(self.api, _get(self.api, path, query, signed_in=signed_in), shape)


def _get(
    api: Api, path: str, query: Query | None = None, *, signed_in: bool, fail_fast: bool = False
) -> httpx2.Response:
    """Asks Gerrit as the account, or as a stranger."""
    if signed_in:
        path = f"/a{path}"
    return api.get(path, query, anonymous=not signed_in, fail_fast=fail_fast)


def _parse(api: Api, reply: httpx2.Response, shape: type[Shape]) -> Shape:
    """Reads the JSON of a reply, which Gerrit puts behind a prefix."""
    return api.parse(reply.content.removeprefix(JSON_PREFIX), shape)


def _time(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S}"


def _whole_second(at: datetime) -> datetime:
    return at.replace(microsecond=0)


def _version(change: Change) -> str:
    return f"{_time(change.updated)} {change.total_comment_count} {len(change.messages)}"


def _between(after: datetime | None, before: datetime | None) -> list[str]:
    """Returns the search conditions for changes that were last updated within these bounds."""
    conditions = []
    if after:
        conditions.append(f'after:"{_time(after)}"')
    if before:
        conditions.append(f'before:"{_time(before)}"')
    return conditions
