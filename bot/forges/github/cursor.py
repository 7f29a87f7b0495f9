"""How far a GitHub repository has been read, and whether its lists have changed since."""

from datetime import datetime

from pydantic import BaseModel, Field

from bot.forges.base import Cursor
from bot.forges.github.payloads import Repo
from bot.forges.http import Api, RequestError
from bot.forges.paging import timestamp
from bot.forges.payloads import Dated
from bot.identity import digest
from bot.models import UtcDatetime

HEAD_SIZE = 10


class Head(BaseModel):
    """A digest of a list's most recently changed items."""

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


class PullWalk(BaseModel):
    """The place in an unfinished pass over the pull requests, newest first."""

    began: UtcDatetime
    offset: int | None = 0  # None after the last page.
    number: int | None = None  # Set once the pass goes by number, beyond a cap on depth.


class CommentCursor(BaseModel):
    """The place in the repository's list of one kind of comment."""

    since: UtcDatetime | None = None
    # The comments around `since` that are stored already, with the time of their last change.
    seen: dict[str, UtcDatetime] = {}
    # The comments that changed too lately to count as stored. They are read again, but are no news.
    recent: dict[str, UtcDatetime] = {}
    has_caught_up: bool = False  # The list has been read to its end at least once.
    # Set while the list fails, to the time up to which asking each pull request replaces it.
    unlisted_until: UtcDatetime | None = None


class Description(BaseModel):
    """Keeps what GitHub last said of the repository, so that asking again is free."""

    repo: Repo
    etag: str | None


class GitHubCursor(Cursor):
    """The place in each of GitHub's lists."""

    is_first_pass: bool = False  # Or a full one. All that it meets is new to it.
    pulls: UtcDatetime | None = None
    walk: PullWalk | None = None
    # The pull requests whose summaries are still to be read.
    unread: list[int] = Field(default_factory=list)
    # In a pass over older history, those that changed later. They may have older comments.
    passed_over: list[int] = Field(default_factory=list)
    # For recently changed pull requests, the change for which their summaries were queued.
    seen: dict[int, UtcDatetime] = Field(default_factory=dict)
    inline: CommentCursor = CommentCursor()
    discussion: CommentCursor = CommentCursor()
    description: Description | None = None
    # How each list stood before the last sync, if that sync read all of it.
    heads: dict[str, Head] = Field(default_factory=dict)


def read_head(
    api: Api, path: str, earlier: Head | None, since: datetime | None = None, **query: str
) -> Head | None:
    """Returns the list's present head, or None if GitHub cannot serve it."""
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
    return Head(
        since=since,
        etag=reply.headers.get("etag"),
        fingerprint=digest(*sorted(f"{item.id} {item.updated_at}" for item in items)),
        newest=max((item.updated_at for item in items), default=None),
        size=len(items),
    )
