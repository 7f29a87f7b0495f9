"""Reads a forge that lists pull requests newest first, and serves each one's comments apart."""

import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

from pydantic import BaseModel, Field

from bot.errors import PrecedentError
from bot.forges.base import Cursor, Forge, Page, Repository, repository_id
from bot.forges.http import Api, RequestError
from bot.forges.paging import MARGIN, EmptyPageError, Listing
from bot.forges.payloads import Item
from bot.identity import digest
from bot.models import Comment, Review, UtcDatetime
from bot.models.comments import ReviewState

_NAME = re.compile(r"([\w.-]+/[\w.-]+?)(?:\.git)?(?:[/?#].*)?")
_OWNER = re.compile(r"(?P<owner>[\w.*-]*)(?P<names>/[^/]*\*[^/]*)?")


class Pull(Item):
    """A listed pull request. Each forge gives the fields their aliases."""

    id: int  # Its number.
    title: str
    description: str | None = None
    closed_at: UtcDatetime | None = None
    repository_key: int | str  # The forge's id of the repository that it is in.

    @property
    @abstractmethod
    def changed_at(self) -> datetime | None:
        """Returns when it last changed, or None if it may have new comments at any time."""

    @property
    @abstractmethod
    def review_state(self) -> ReviewState:
        """Tells whether it is open, merged or closed."""


AnyPull = TypeVar("AnyPull", bound=Pull)


class Fetched(NamedTuple):
    """A comment, and a function for its code, which may cost requests."""

    comment: Comment
    code: Callable[[], str | None] | None = None


class _Walk(BaseModel):
    """The place in an unfinished pass over the lists."""

    settled: UtcDatetime  # Where the next pass begins.
    # It follows an interrupted pass at once, so it leaves out what has the same date as then.
    is_catching_up: bool = False
    has_read_undated: bool = False
    place: str | None = None
    done: set[int] = Field(default_factory=set)  # On the page at that place, and the one before.
    read: dict[int, str] = Field(default_factory=dict)


class PullCursor(Cursor):
    """The place in the pull requests. They come newest first, so `since` moves when a pass ends."""

    key: str = ""  # The repository's, by which it is found again under a new name.
    since: UtcDatetime | None = None
    walk: _Walk | None = None
    # The pull requests that the next pass will read again, each as "CHANGED_AT DIGEST".
    read: dict[int, str] = Field(default_factory=dict)


class PullForge(Forge, Generic[AnyPull]):
    """Walks the lists that a subclass names, and reads each changed pull request whole."""

    cursor: PullCursor
    sign = "#"  # What stands before a pull request's number.
    # An edit moves no date, and most come soon. So a changed pull request is watched this long.
    watched_for = timedelta(days=1)

    def __init__(self, site: str, name: str, api: Api) -> None:
        super().__init__(site, name, api)
        self.cursor = PullCursor()
        self._source_text = lru_cache(maxsize=32)(self._fetch_source_text)

    @staticmethod
    def name_in(path: str) -> str | None:
        """Takes the owner and the name."""
        found = _NAME.fullmatch(path)
        return found and found[1]

    @abstractmethod
    def _describe(self) -> Repository:
        """Asks for the repository by its name."""

    @abstractmethod
    def _link(self, number: int) -> str:
        """Returns a pull request's link."""

    @abstractmethod
    def _changed_since(self, since: datetime | None) -> Listing[AnyPull, str]:
        """Returns a list with at least the pull requests whose `changed_at` is no earlier."""

    def _undated(self) -> Listing[AnyPull, str] | None:
        """Returns the list of those without a `changed_at`, on a forge that has any."""
        return None

    @abstractmethod
    def _pull(self, number: int) -> AnyPull:
        """Asks for one pull request."""

    @abstractmethod
    def _author(self, pull: AnyPull) -> str | None:
        """Returns the handle of a pull request's author."""

    @abstractmethod
    def _comments(self, pull: AnyPull) -> Iterable[Fetched]:
        """Returns all that people have published on a pull request, or raises RequestError."""

    def describe(self) -> Repository:
        """Asks by name, and then by id, since not every forge redirects from an old name."""
        try:
            return self._describe()
        except RequestError as error:
            if not error.is_not_found or not self.cursor.key:
                raise
            renamed = self.find(repository_id(self.site, self.cursor.key))
            if not renamed:
                raise
            return renamed

    def pages(self, knows_review: Callable[[str], bool]) -> Iterator[Page]:
        """Yields a page for each pull request that has changed."""
        interrupted = self.cursor.walk
        if interrupted:
            yield from self._walk(interrupted)
        # What changed meanwhile has jumped ahead of that pass, but older history holds still.
        if not (interrupted and self._until):
            settled = self.api.now - self.watched_for
            yield from self._walk(_Walk(settled=settled, is_catching_up=bool(interrupted)))

    def _cursor_at(self, since: datetime | None) -> PullCursor:
        return PullCursor(key=self._key, since=since)

    def _read_review(self, page: Page, number: int, stored_ids: Collection[str]) -> None:
        pull = self._pull(number)
        page.records.append(self._review(pull))
        page.records += _with_code(self._comments(pull))
        self.cursor.read.pop(number, None)  # What is stored may now differ from that digest.

    def _check_readable(self) -> None:
        self._changed_since(self.api.now).page()

    def _walk(self, walk: _Walk) -> Iterator[Page]:
        cursor = self.cursor
        cursor.walk = walk
        undated = None if self._until else self._undated()
        if undated and not walk.has_read_undated:
            yield from self._read_list(undated, walk)
            walk.has_read_undated, walk.place, walk.done = True, None, set()
        yield from self._read_list(
            self._changed_since(cursor.since and cursor.since - MARGIN), walk
        )
        if walk.done:  # An empty list proves nothing.
            cursor.since = max(walk.settled, cursor.since or walk.settled)
        cursor.read, cursor.walk = walk.read, None

    def _read_list(self, listing: Listing[AnyPull, str], walk: _Walk) -> Iterator[Page]:
        """Asks for each page until it has nothing new, since a deletion pulls later ones up."""
        listing.confirms_empty = self._until is not None or walk.place is not None
        pulls, following = listing.page(walk.place)
        if not pulls and walk.place:  # The list has shrunk since the pass was interrupted.
            walk.place = None
            pulls, following = listing.page()
        while True:
            fresh = [pull for pull in pulls if self._is_due(pull, walk)]
            for pull in fresh:
                yield from self._read_listed(pull, walk)
            if following is None:
                walk.done.update(pull.id for pull in pulls)
                return
            if not fresh:
                walk.place, walk.done = following, {pull.id for pull in pulls}
                yield Page()
            pulls, following = listing.page(walk.place)
            if not pulls:
                raise EmptyPageError(self.api)

    def _is_due(self, pull: AnyPull, walk: _Walk) -> bool:
        at, since = pull.changed_at, self.cursor.since
        if pull.id in walk.done or pull.id in walk.read:
            return False
        if self._until and (not at or at > self._until + MARGIN):
            return False
        return not at or not since or at >= since - MARGIN

    def _read_listed(self, pull: AnyPull, walk: _Walk) -> Iterator[Page]:
        """Yields a pull request's page, unless it is just as it was stored."""
        page, url = Page([self._review(pull)]), self._link(pull.id)
        walk.done.add(pull.id)
        stored, dated = self.cursor.read.get(pull.id, ""), f"{pull.changed_at} "
        if walk.is_catching_up and stored.startswith(dated):
            walk.read[pull.id] = stored
            return
        with self._setting_aside(page, url):
            fetched = list(self._comments(pull))
            records = [*page.records, *(each.comment for each in fetched)]
            version = dated + digest(*(record.model_dump_json() for record in records))
            if version != stored:
                page.records += _with_code(fetched)
                page.complete.append((url, ""))
            if not pull.changed_at or pull.changed_at >= walk.settled - MARGIN:
                walk.read[pull.id] = version
        if page.complete or page.unreadable:
            yield page

    def _review(self, pull: AnyPull) -> Review:
        if str(pull.repository_key) != self._key:
            raise PrecedentError("Another repository took its name during the sync. Sync it again.")
        return Review(
            review=f"{self.sign}{pull.id}",
            review_url=self._link(pull.id),
            review_title=pull.title,
            review_author=self._author(pull),
            review_state=pull.review_state,
            review_closed_at=None if pull.review_state == "open" else pull.closed_at,
            review_description=pull.description or None,
        )

    def _fetch_source_text(self, path: str, /, **query: str) -> str:
        """Returns a reply with code in it, or "": a comment is worth having without its code."""
        try:
            return self.api.get(path, query, fail_fast=True).text
        except RequestError as error:
            if error.is_unauthorized or not error.status:
                raise
            return ""


def owner_pattern(path: str) -> str | None:
    """Returns the pattern that `acme`, `acme/*`, `acme/web-*` or an empty path stands for."""
    found = _OWNER.fullmatch(path)
    if not found:
        return None
    owner = found["owner"] or "*"
    return owner + (found["names"] or ("" if "*" in owner else "/*"))


def _with_code(fetched: Iterable[Fetched]) -> list[Comment]:
    return [
        comment.model_copy(update={"code": code()}) if code else comment
        for comment, code in fetched
    ]
