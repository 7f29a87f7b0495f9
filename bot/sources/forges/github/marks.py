"""Tells whether one of a repository's lists has changed, with a request that is free if not."""

from datetime import datetime

from pydantic import BaseModel

from bot.identity import digest
from bot.models import UtcDatetime
from bot.sources.forges.http import Api, RequestError
from bot.sources.forges.items import Dated
from bot.sources.forges.paging import timestamp

HEAD_SIZE = 10


class Mark(BaseModel):
    """Describes the head of a list: its most recently changed items."""

    # The request never varies, because an ETag holds for one address only.
    since: UtcDatetime | None
    etag: str | None
    # Of ids and times alone. Unlike the ETag, it outlasts a token and a change in a star count.
    fingerprint: str
    newest: UtcDatetime | None
    size: int

    def is_older_than(self, moment: datetime | None) -> bool:
        """Tells whether nothing in the list has changed from that moment on."""
        return moment is not None and (self.newest is None or self.newest < moment)


def read_mark(
    api: Api, path: str, earlier: Mark | None, since: datetime | None = None, **query: str
) -> Mark | None:
    """Returns the list's present mark, or None if GitHub cannot serve it."""
    if earlier:
        since = earlier.since
    query |= {"sort": "updated", "direction": "desc", "per_page": str(HEAD_SIZE)}
    if since:
        query["since"] = timestamp(since)
    try:
        reply = api.get(path, query, fail_fast=True, etag=earlier.etag if earlier else None)
        if reply.status_code == 304:
            return earlier
        items = api.parse(reply.content, list[Dated])
    except RequestError as error:
        if error.is_unauthorized:
            raise
        return None
    return Mark(
        since=since,
        etag=reply.headers.get("etag"),
        fingerprint=digest(*sorted(f"{item.id} {item.updated_at}" for item in items)),
        newest=max((item.updated_at for item in items), default=None),
        size=len(items),
    )
