"""Records how far a GitHub repository has been read."""

from typing import Any

from pydantic import BaseModel, Field, model_validator

from bot.models import UtcDatetime
from bot.sources.forges.base import Cursor
from bot.sources.forges.github.marks import Mark
from bot.sources.forges.github.models import DISCUSSION, INLINE, Repo


class PullWalk(BaseModel):
    """Marks the place in an unfinished pass over the pull requests, newest first."""

    began: UtcDatetime
    offset: int | None = 0  # None after the last page.
    number: int | None = None  # Set once the pass goes by number, beyond a cap on depth.


class NumberWalk(BaseModel):
    """Marks the place in an unfinished pass that asks each pull request for its comments."""

    began: UtcDatetime
    number: int


class CommentCursor(BaseModel):
    """Marks the place in the repository's list of one kind of comment."""

    since: UtcDatetime | None = None
    # The comments around `since` that are stored already, with the time of their last change.
    seen: dict[str, UtcDatetime] = {}
    # The comments that changed too lately to count as stored. They are read again, but are no news.
    recent: dict[str, UtcDatetime] = {}
    has_caught_up: bool = False  # The list has been read to its end at least once.
    walk: NumberWalk | None = None


class Description(BaseModel):
    """Keeps what GitHub last said of the repository, so that asking again is free."""

    repo: Repo
    etag: str | None


class GitHubCursor(Cursor):
    """Marks the place in each of GitHub's lists."""

    is_first_pass: bool = False  # Or a full one. All that it meets is new to it.
    pulls: UtcDatetime | None = None
    walk: PullWalk | None = None
    # The pull requests whose summaries are still to be read.
    unread: list[int] = Field(default_factory=list)
    # For recently changed pull requests, the change for which their summaries were queued.
    seen: dict[int, UtcDatetime] = Field(default_factory=dict)
    inline: CommentCursor = CommentCursor()
    discussion: CommentCursor = CommentCursor()
    description: Description | None = None
    # How each list stood before the last sync, if that sync read all of it.
    marks: dict[str, Mark] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _read_flat_keys(cls, stored: Any) -> Any:
        """Release 0.1.0 kept the place in the comments under "r", "c" and "r by review"."""
        if not isinstance(stored, dict):
            return stored
        fields = dict(stored)
        for kind, name in ((INLINE, "inline"), (DISCUSSION, "discussion")):
            since = stored.get(kind)
            place = {"since": since}
            if since and stored.get("pulls"):
                place["has_caught_up"] = since >= stored["pulls"]
            if f"{kind} by review" in stored:
                number, began = stored[f"{kind} by review"]
                place["walk"] = {"number": number, "began": began}
            fields.setdefault(name, place)
        return fields
