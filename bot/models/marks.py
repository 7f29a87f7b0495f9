"""Defines a maintainer's mark on a remark."""

from datetime import date, datetime
from typing import Literal, NamedTuple

from pydantic import Field

from bot.models.comments import Comment, UtcDatetime


class Mark(NamedTuple):
    """A maintainer's word on one remark. `by` is None once that person is forgotten."""

    pk: int
    standing: Literal["rule", "outdated"]
    by: str | None
    at: datetime
    covers_before: date | None  # Otherwise it covers remarks up to its own remark's day.


class MarkedRemark(Comment):
    """A comment with its mark, and how far that reaches."""

    standing: Literal["rule", "outdated"] | None = Field(
        default=None, description="What it is marked as."
    )
    marked_by: str | None = Field(default=None, description="The maintainer who marked it.")
    marked_at: UtcDatetime | None = Field(default=None, description="When it was marked.")
    covers_before: date | None = Field(
        default=None, description="The mark covers remarks before this day, or else up to its own."
    )
    covers: int = Field(default=0, description="How many other remarks the mark covers.")
    later: int = Field(default=0, description="How many make its point too late to be covered.")
    last_said: date | None = Field(default=None, description="The day of the last of those.")
    covered_by: str | None = Field(
        default=None, description="If the mark is another remark's, that one's link."
    )
