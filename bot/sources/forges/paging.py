"""Paging that loses nothing while the list changes underneath."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Generic, TypeVar

from pydantic import BaseModel

from bot.models import Moment
from bot.sources.forges.http import Api, RefusedError

_SMALLEST_PAGE, _LARGEST_PAGE = 3, 100
_GOOD_PAGES_TO_GROW = 50


class Item(BaseModel):
    id: int | str


class Dated(Item):
    updated_at: Moment


Listed = TypeVar("Listed", bound=Item)
DatedItem = TypeVar("DatedItem", bound=Dated)


def timestamp(at: datetime) -> str:
    precision = "milliseconds" if at.microsecond else "seconds"
    return at.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def moment(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


class Listing(Generic[Listed]):
    """One list of GitHub's or GitLab's API. Its pages shrink while the server chokes on them."""

    def __init__(self, api: Api, path: str, shape: type[list[Listed]], **query: str) -> None:
        self._api = api
        self._path = path
        self._shape = shape
        self._query = query
        self._size = _LARGEST_PAGE
        self._good_pages = 0

    def page(self, offset: int, **query: str) -> tuple[list[Listed], int | None]:
        """The page that holds this offset, and the offset of the next page if there is one."""
        while True:
            number = offset // self._size + 1
            asked: dict[str, str | int] = {**self._query, **query, "per_page": self._size}
            can_shrink = self._size > _SMALLEST_PAGE
            try:
                reply = self._api.get(self._path, asked | {"page": number}, is_brief=can_shrink)
            except RefusedError as error:
                if error.status < 500 or not can_shrink:
                    raise
                self._size, self._good_pages = self._size // 2, 0
                continue
            has_more = "next" in reply.links or reply.headers.get("x-next-page")
            following = number * self._size if has_more else None
            self._good_pages += 1
            if self._good_pages % _GOOD_PAGES_TO_GROW == 0:
                self._size = min(2 * self._size, _LARGEST_PAGE)
            return self._api.parse(reply.content, self._shape), following

    def everything(self) -> list[Listed]:
        """All of a review's list, which is empty if the review has been deleted."""
        found: dict[int | str, Listed] = {}
        offset: int | None = 0
        while offset is not None:
            try:
                items, offset = self.page(offset)
            except RefusedError as error:
                if not error.is_gone:
                    raise
                return []
            found |= {item.id: item for item in items}
        return list(found.values())


def by_rising_time(
    listing: Listing[DatedItem], parameter: str, since: datetime | None
) -> Iterator[list[DatedItem]]:
    """Everything updated since then, oldest first.

    An edit on a page already read pulls the later pages up by one, so page numbers skip items.
    Each request therefore starts from the last time seen. Only a run of ties needs numbers, and
    such a run is read again until a pass finds nothing new.
    """
    offset, is_news = 0, False
    seen: set[tuple[int | str, datetime]] = set()
    while True:
        # A second early, since the bound may or may not include equal times.
        query = {parameter: timestamp(since - timedelta(seconds=1))} if since else {}
        items, following = listing.page(offset, **query)
        fresh = [item for item in items if (item.id, item.updated_at) not in seen]
        seen.update((item.id, item.updated_at) for item in fresh)
        is_news = is_news or bool(fresh)
        last = items[-1].updated_at if items else since
        advances = last is not None and (since is None or last > since)
        if fresh:
            yield fresh
        if following is not None and not advances:
            offset = following
        elif offset and is_news:
            offset, is_news = 0, False
        elif following is None:
            return
        else:
            since, offset, is_news = last, 0, False
            seen = {key for key in seen if since and key[1] >= since - timedelta(seconds=1)}
