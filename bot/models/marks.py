"""Defines a maintainer's mark on a remark."""

from datetime import date, datetime
from typing import Literal, NamedTuple


class Mark(NamedTuple):
    """A maintainer's word on one remark. `by` is None once that person is forgotten."""

    pk: int
    standing: Literal["rule", "outdated"]
    by: str | None
    at: datetime
    covers_before: date | None  # Otherwise it covers remarks up to its own remark's day.
