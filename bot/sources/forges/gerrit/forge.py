"""Walks a Gerrit project: the messages and comments on its changes."""

import base64
import re
from collections.abc import Callable, Collection, Generator, Iterator
from datetime import datetime
from functools import cache, partial
from typing import Self
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, Field

from bot.models import Review, UtcDatetime
from bot.settings import Settings
from bot.sources.forges.base import (
    OVERLAP,
    Cursor,
    Forge,
    NotListedError,
    Page,
    Repository,
    repository_id,
)
from bot.sources.forges.gerrit.models import Change, InlineComment
from bot.sources.forges.http import Api, Credentials, Query, RequestError, Shape
from bot.sources.forges.hunks import CONTEXT_LINES, split_lines
from bot.sources.forges.paging import EmptyPageError

_CHANGES_PER_PAGE = 100
_CHANGE_DETAILS = ["MESSAGES", "DETAILED_ACCOUNTS", "CURRENT_REVISION", "CURRENT_COMMIT"]
_JSON_PREFIX = b")]}'"
_PROJECT = re.compile(
    r"(?:#/)?(?:c/|(?:a/)?plugins/gitiles/|a/|admin/(?:repos|projects)/|q/project:)?"
    r"\"?([^,+?#\" ]+)"
)
_CHANGE_WITHOUT_PROJECT = re.compile(r"(?:#/)?[cq]/(\d+)(?:[/?#][^+]*)?|(\d+)/\d+")


class Walk(BaseModel):
    """Marks the place in an unfinished pass over the changes, newest first."""

    began: UtcDatetime
    before: UtcDatetime | None = None


class GerritCursor(Cursor):
    """Marks the place in the changes. They come newest first, so `after` moves when a pass ends."""

    after: UtcDatetime | None = None
    walk: Walk | None = None
    # The changes from `after` on that are stored already, each as "TIME COMMENTS MESSAGES".
    read: dict[int, str] = Field(default_factory=dict)
    was_anonymous: bool = False


class _ChangeInProject(BaseModel):
    project: str


class Gerrit(Forge):
    """Reads one project on Gerrit, as a stranger unless its audience has been stated."""

    cursor: GerritCursor
    has_restricted_branches = True

    def __init__(self, site: str, name: str, api: Api) -> None:
        super().__init__(site, name, api)
        self.cursor = GerritCursor()

    @classmethod
    def sites(cls, settings: Settings) -> list[str]:
        """Returns GERRIT_URL, if it is set."""
        return [settings.gerrit_url] if settings.gerrit_url else []

    @classmethod
    def at(cls, site: str, path: str, settings: Settings) -> Self | None:
        """Takes the project from the path. A change's number stands in for it until `describe`."""
        found = _CHANGE_WITHOUT_PROJECT.fullmatch(path) or _PROJECT.match(path)
        if not found:
            return None
        name = (found[1] or found[2]).rstrip("/").removesuffix(".git")
        return cls(site, name, api_of(site, settings))

    def describe(self) -> Repository:
        """Asks for the project. No field says that it is private: it is if strangers miss it."""
        signed_in = self.api.has_credentials
        try:
            parse(
                self.api, get(self.api, self._project_path, signed_in=signed_in), dict[str, object]
            )
        except RequestError as error:
            if not error.is_not_found or not self.name.isdecimal():
                raise
            reply = get(self.api, f"/changes/{self.name}", signed_in=signed_in)
            self.name = parse(self.api, reply, _ChangeInProject).project
            self.address = f"{self.site}/{self.name}"
        is_private = signed_in and refuses_strangers(self.api, self._project_path)
        key = repository_id(self.site, self.name.casefold())
        return Repository(key, self.address, self.name, is_private)

    def has_caught_up(self) -> bool:
        """Adds that signing in for the first time brings older changes into view."""
        return super().has_caught_up() and not (self._signs_in and self.cursor.was_anonymous)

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

    @property
    def _signs_in(self) -> bool:
        return self.api.has_credentials and self._has_audience

    @property
    def _project_path(self) -> str:
        return f"/projects/{quote(self.name, safe='')}"

    def _link(self, change: Change) -> str:
        return f"{self.site}/c/{quote(self.name)}/+/{change.number}"

    def _check_readable(self) -> None:
        reply = get(self.api, self._project_path, signed_in=self._signs_in)
        parse(self.api, reply, dict[str, object])

    def _search(self, conditions: list[str], skip: int = 0) -> list[Change]:
        query: dict[str, str | int | list[str]] = {
            "q": " ".join([f'project:"{self.name}"', *conditions]),
            "n": _CHANGES_PER_PAGE,
            "o": _CHANGE_DETAILS,
        }
        if skip:
            query["S"] = skip
        return parse(
            self.api, get(self.api, "/changes/", query, signed_in=self._signs_in), list[Change]
        )

    def _walk_changes(self) -> Generator[Page, None, int]:
        """Makes one pass down to the cursor, and returns how many changes it read."""
        cursor = self.cursor
        walk = cursor.walk or Walk(began=self.api.now - OVERLAP, before=self._until)
        changes = self._search(between(cursor.after, walk.before))
        if not changes and self._until:
            # Older history is read only once, so its end needs a second word.
            changes = self._search(between(cursor.after, walk.before))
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
            changes = self._search(between(cursor.after, walk.before), skip)
            if not changes:
                raise EmptyPageError(self.api)
        cursor.after = walk.began
        cursor.walk = None
        oldest = _time(walk.began)
        cursor.read = {number: at for number, at in cursor.read.items() if at >= oldest}
        return len(done)

    def _change_page(self, change: Change, walk: Walk) -> Page:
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
            reply = get(self.api, path, context, signed_in=self._signs_in, fail_fast=True)
        except RequestError as error:
            # Old servers refuse the option, and one unreadable commit fails the whole context.
            if error.status != 400 and not error.is_server_error:
                raise
            reply = get(self.api, path, signed_in=self._signs_in)
        return parse(self.api, reply, dict[str, list[InlineComment]])

    def _has_robot_comments(self, change_path: str) -> bool:
        """A change's count of comments may include these, which are listed apart."""
        try:
            reply = get(self.api, f"{change_path}/robotcomments", signed_in=self._signs_in)
        except RequestError as error:
            if not error.is_not_found:
                raise
            return False
        return bool(parse(self.api, reply, dict[str, object]))

    def _fetch_file(self, change_path: str, path: str, patch_set: int, side: str) -> list[str]:
        address = f"{change_path}/revisions/{patch_set}/files/{quote(path, safe='')}/content"
        query = {"parent": 1} if side == "PARENT" else None
        try:
            reply = get(self.api, address, query, signed_in=self._signs_in, fail_fast=True)
            return split_lines(base64.b64decode(reply.content).decode(errors="replace"))
        except RequestError as error:
            if error.is_unauthorized or not error.status:
                raise
        except ValueError:
            pass  # It is not base64.
        return []  # The comment is still worth having without its code.


def get(
    api: Api, path: str, query: Query | None = None, *, signed_in: bool, fail_fast: bool = False
) -> httpx2.Response:
    """Asks Gerrit as the account, or as a stranger."""
    if signed_in:
        path = f"/a{path}"
    return api.get(path, query, anonymous=not signed_in, fail_fast=fail_fast)


def refuses_strangers(api: Api, path: str, query: Query | None = None) -> bool:
    """Tells whether a stranger is denied this, or sent to sign in. Any other failure is raised."""
    try:
        return not get(api, path, query, signed_in=False).content.startswith(_JSON_PREFIX)
    except RequestError as error:
        if error.is_denial or error.is_unauthorized or 300 <= error.status < 400:
            return True
        raise


def parse(api: Api, reply: httpx2.Response, shape: type[Shape]) -> Shape:
    """Reads the JSON of a reply, which Gerrit puts behind a prefix."""
    return api.parse(reply.content.removeprefix(_JSON_PREFIX), shape)


def api_of(site: str, settings: Settings) -> Api:
    """Returns a client for the Gerrit at this site."""
    setting = "GERRIT_PASSWORD (with GERRIT_USER)"
    return Api(site, Credentials.basic(setting, settings.gerrit_user, settings.gerrit_password))


def _time(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S}"


def _whole_second(at: datetime) -> datetime:
    return at.replace(microsecond=0)


def _version(change: Change) -> str:
    return f"{_time(change.updated)} {change.total_comment_count} {len(change.messages)}"


def between(after: datetime | None, before: datetime | None) -> list[str]:
    """Returns the search conditions for changes that were last updated within these bounds."""
    conditions = []
    if after:
        conditions.append(f'after:"{_time(after)}"')
    if before:
        conditions.append(f'before:"{_time(before)}"')
    return conditions
