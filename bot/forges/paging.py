"""Pages through a list so that nothing is lost while the list changes."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Generic, TypeVar

import httpx2

from bot.forges.http import Api, Query, RequestError, Shape
from bot.forges.payloads import Dated, Item

LARGEST_PAGE = 100
# Each time filter begins this much early, since it may or may not include equal times.
MARGIN = timedelta(seconds=1)

_SMALLEST_PAGE = 3
_GOOD_PAGES_TO_GROW = 50


Listed = TypeVar("Listed", bound=Item)
Place = TypeVar("Place")
DatedItem = TypeVar("DatedItem", bound=Dated)


class EmptyPageError(RequestError):
    """The server sent nothing where it had said that there is something."""

    def __init__(self, api: Api) -> None:
        super().__init__(f"{api.host} sent an empty page where it had announced more.")


def timestamp(at: datetime) -> str:
    """Formats a time as GitHub and GitLab take it in a query."""
    precision = "milliseconds" if at.microsecond else "seconds"
    return at.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


class Listing(ABC, Generic[Listed, Place]):
    """Reads one list of an API. A page's place may be an offset, a token or a link."""

    def __init__(self, api: Api) -> None:
        self._api = api
        # For a part of the list that is read only once: an empty page is then asked for again.
        self.confirms_empty = False

    @abstractmethod
    def _fetch(
        self, place: Place | None, query: dict[str, str]
    ) -> tuple[list[Listed], Place | None]:
        """Asks for a page, as `page` describes it."""

    def page(self, place: Place | None = None, **query: str) -> tuple[list[Listed], Place | None]:
        """Returns the page at a place, or the first, and the next one's place if there is one."""
        items, following = self._fetch(place, query)
        if not items and self.confirms_empty:
            return self._fetch(place, query)
        return items, following

    def read_all(self) -> list[Listed]:
        """Returns the whole list, or raises RequestError. It never returns a part."""
        items, place = self.page()
        found = {item.id: item for item in items}
        while place is not None:
            items, place = self.page(place)
            if not items and place is None:
                raise EmptyPageError(self._api)
            found.update((item.id, item) for item in items)
        return list(found.values())


class NumberedListing(Listing[Listed, int]):
    """Pages with `page` and `per_page`, by offset. Its pages shrink while the server fails."""

    def __init__(self, api: Api, path: str, shape: type[list[Listed]], **query: str) -> None:
        super().__init__(api)
        self._path = path
        self._shape = shape
        self._query = query
        self._size = LARGEST_PAGE
        self._good_pages = 0

    def _fetch(self, place: int | None, query: dict[str, str]) -> tuple[list[Listed], int | None]:
        while True:
            number = (place or 0) // self._size + 1
            paging = {"per_page": str(self._size), "page": str(number)}
            can_shrink = self._size > _SMALLEST_PAGE
            try:
                reply = self._api.get(
                    self._path, self._query | query | paging, fail_fast=can_shrink
                )
                break
            except RequestError as error:
                if not error.is_server_error or not can_shrink:
                    raise
                self._size //= 2
                self._good_pages = 0
        following = number * self._size if _has_more(reply) else None
        self._good_pages += 1
        if self._good_pages % _GOOD_PAGES_TO_GROW == 0:
            self._size = min(2 * self._size, LARGEST_PAGE)
        return self._api.parse(reply.content, self._shape), following


def iter_numbered(
    api: Api, path: str, shape: type[list[Shape]], size: int, query: Query | None = None
) -> Iterator[Shape]:
    """Yields a list that holds still, for someone who waits: it gives up early on a 5xx."""
    for number in itertools.count(1):
        reply = api.get(path, {**(query or {}), "per_page": size, "page": number}, fail_fast=True)
        items = api.parse(reply.content, shape)
        yield from items
        if not items or not _has_more(reply):
            return


def _has_more(reply: httpx2.Response) -> bool:
    return "next" in reply.links or bool(reply.headers.get("x-next-page"))


def iter_updated_since(
    listing: Listing[DatedItem, Place], parameter: str, since: datetime | None
) -> Iterator[list[DatedItem]]:
    """Yields everything updated since then, a page at a time and oldest first.

    An edit on a page already read pulls the later pages up by one, so page numbers skip items.
    Each request therefore starts from the last time seen. Only a run of ties needs later pages, and
    such a run is read again until a pass finds nothing new.
    """
    place: Place | None = None
    found_new = False
    seen: set[tuple[int | str, datetime]] = set()
    while True:
        query = {}
        if since:
            query[parameter] = timestamp(since - MARGIN)
        items, following = listing.page(place, **query)
        fresh = [item for item in items if (item.id, item.updated_at) not in seen]
        seen.update((item.id, item.updated_at) for item in fresh)
        if fresh:
            found_new = True
            yield fresh
        time_advances = bool(items) and (since is None or items[-1].updated_at > since)
        if following is not None and not time_advances:
            place = following
        elif place is not None and found_new:
            place, found_new = None, False
        elif following is None:
            return
        else:
            since = items[-1].updated_at
            place, found_new = None, False
            seen = {(key, at) for key, at in seen if at >= since - MARGIN}
