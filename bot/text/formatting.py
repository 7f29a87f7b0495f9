"""Writes counts, lists, dates and review names as they stand in a sentence."""

import textwrap
from collections.abc import Sequence
from datetime import UTC, date, datetime

_MOST_PROJECTS_NAMED = 4
_SECONDS_IN = {"year": 365.25 * 86400, "day": 86400, "hour": 3600, "minute": 60}


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Returns "1 review" or "2 reviews"."""
    if count != 1:
        noun = plural or f"{noun}s"
    return f"{count:,} {noun}"


def in_reviews(count: int, noun: str, reviews: int) -> str:
    """Returns "9 remarks in 6 reviews"."""
    return f"{counted(count, noun)} in {counted(reviews, 'review')}"


def in_words(names: Sequence[str], conjunction: str = "and") -> str:
    """Returns "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}"


def some_in_words(names: Sequence[str], most: int) -> str:
    """Returns "a, b and 3 more"."""
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return in_words(names)


def projects_in_words(names: Sequence[str]) -> str:
    """Names the first few projects, and counts the rest."""
    if len(names) > _MOST_PROJECTS_NAMED:
        named = names[: _MOST_PROJECTS_NAMED - 1]
        names = [*named, f"{len(names) - len(named)} more projects"]
    return in_words(names)


def years(first: date | None, last: date | None) -> str:
    """Returns "2019–2026" or "2026", or nothing if a date is unknown."""
    if not (first and last):
        return ""
    if first.year == last.year:
        return str(first.year)
    return f"{first.year}–{last.year}"


def month(day: date) -> str:
    """Returns "Mar 2026"."""
    return f"{day:%b} {day.year}"


def ago(moment: datetime) -> str:
    """Returns "3 days ago", in the largest unit that fits."""
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in _SECONDS_IN.items():
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def review_label(name: str | None, title: str | None, width: int = 70) -> str:
    """Returns a review's name and title, shortened to `width` characters."""
    label = " ".join(filter(None, [name, title]))[:1000]
    shortened = textwrap.shorten(label, width, placeholder="…").lstrip("…")
    return shortened or label[:width] or "review"
