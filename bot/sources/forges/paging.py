"""Pages through a list so that nothing is lost while the list changes."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Generic, TypeVar

from bot.sources.forges.http import Api, RequestError
from bot.sources.forges.items import Dated, Item

LARGEST_PAGE = 100
# Each time filter begins this much early, since it may or may not include equal times.
MARGIN = timedelta(seconds=1)

_SMALLEST_PAGE = 3
_GOOD_PAGES_TO_GROW = 50


Listed = TypeVar("Listed", bound=Item)
DatedItem = TypeVar("DatedItem", bound=Dated)


class EmptyPageError(RequestError):
    """The server sent nothing where it had said that there is something."""

    def __init__(self, api: Api) -> None:
        super().__init__(f"{api.host} sent an empty page where it had announced more.")


def timestamp(at: datetime) -> str:
    """Formats a time as GitHub and GitLab take it in a query."""
    precision = "milliseconds" if at.microsecond else "seconds"
    return at.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


class Listing(Generic[Listed]):
    """Reads one list of GitHub's or GitLab's API. Its pages shrink while the server fails."""

    def __init__(self, api: Api, path: str, shape: type[list[Listed]], **query: str) -> None:
        self._api = api
        self._path = path
        self._shape = shape
        self._query = query
        self._size = LARGEST_PAGE
        self._good_pages = 0
        # For a part of the list that is read only once: an empty page is then asked for again.
        self.confirms_empty = False

    def page(self, offset: int, **query: str) -> tuple[list[Listed], int | None]:
        """Returns the page that holds this offset, and the next page's offset if there is one."""
        items, next_offset = self._page(offset, query)
        if not items and self.confirms_empty:
            return self._page(offset, query)
        return items, next_offset

    def _page(self, offset: int, query: dict[str, str]) -> tuple[list[Listed], int | None]:
        while True:
            number = offset // self._size + 1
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
        next_offset = None
        if "next" in reply.links or reply.headers.get("x-next-page"):
            next_offset = number * self._size
        self._good_pages += 1
        if self._good_pages % _GOOD_PAGES_TO_GROW == 0:
            self._size = min(2 * self._size, LARGEST_PAGE)
        return self._api.parse(reply.content, self._shape), next_offset

    def read_all(self) -> list[Listed]:
        """Returns the whole list, or raises RequestError. It never returns a part."""
        found: dict[int | str, Listed] = {}
        offset: int | None = 0
        while offset is not None:
            items, next_offset = self.page(offset)
            if offset and not items and next_offset is None:
                raise EmptyPageError(self._api)
            found.update((item.id, item) for item in items)
            offset = next_offset
        return list(found.values())


def iter_updated_since(
    listing: Listing[DatedItem], parameter: str, since: datetime | None
) -> Iterator[list[DatedItem]]:
    """Yields everything updated since then, a page at a time and oldest first.

    An edit on a page already read pulls the later pages up by one, so page numbers skip items.
    Each request therefore starts from the last time seen. Only a run of ties needs numbers, and
    such a run is read again until a pass finds nothing new.
    """
    offset = 0
    found_new = False
    seen: set[tuple[int | str, datetime]] = set()
    while True:
        query = {}
        if since:
            query[parameter] = timestamp(since - MARGIN)
        items, next_offset = listing.page(offset, **query)
        fresh = [item for item in items if (item.id, item.updated_at) not in seen]
        seen.update((item.id, item.updated_at) for item in fresh)
        if fresh:
            found_new = True
            yield fresh
        time_advances = bool(items) and (since is None or items[-1].updated_at > since)
        if next_offset is not None and not time_advances:
            offset = next_offset
        elif offset and found_new:
            offset, found_new = 0, False
        elif next_offset is None:
            return
        else:
            since = items[-1].updated_at
            offset, found_new = 0, False
            seen = {(key, at) for key, at in seen if at >= since - MARGIN}
