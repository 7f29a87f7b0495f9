"""Phrases that the terminal and Slack share, so that both say the same."""

import textwrap
from collections.abc import Sequence
from datetime import UTC, date, datetime

from bot.links import link_key
from bot.models import Answer, Change, Citation, Excerpt, Person, Reply

_OUTCOMES = {"merged": "merged", "closed": "closed unmerged", "open": "open"}
_MOST_NAMED = 4


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def in_reviews(count: int, noun: str, reviews: int) -> str:
    return f"{counted(count, noun)} in {counted(reviews, 'review')}"


def in_words(names: Sequence[str], conjunction: str = "and") -> str:
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}"


def projects_in_words(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more projects"]
    return in_words(names)


def years(first: date | None, last: date | None) -> str:
    if not (first and last):
        return ""
    return str(first.year) if first.year == last.year else f"{first.year}–{last.year}"


def month(day: date) -> str:
    return f"{day:%b} {day.year}"


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in (("year", 365.25 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def speaker(cited: Citation) -> str:
    is_author = isinstance(cited, Excerpt | Reply) and cited.by_review_author
    return (cited.author or "unknown") + (" (author)" if is_author else "")


def about(excerpt: Excerpt) -> list[str]:
    """What follows the speaker's name."""
    at = excerpt.created_at
    notes = [month(at)] if at else []
    if at and not excerpt.newest and (datetime.now(UTC) - at).days > 3 * 365:
        notes.append(ago(at))
    return notes + (["as quoted by another"] if excerpt.quoted else [])


def review_label(name: str | None, title: str | None, width: int = 70) -> str:
    label = " ".join(filter(None, [name, title]))[:1000]
    return textwrap.shorten(label, width, placeholder="…").lstrip("…") or label[:width] or "review"


def source_notes(excerpt: Excerpt, answer: Answer, *, is_short: bool = False) -> list[str]:
    """What follows the review's name: its outcome, the file and line, and the project."""
    path = (excerpt.path or "").rpartition("/")[2] if is_short else excerpt.path
    notes = [
        # Beside a person's name stands when they were last seen, so the remark's date goes here.
        month(excerpt.created_at) if excerpt.created_at and answer.kind == "who" else None,
        _OUTCOMES.get(excerpt.review_state or ""),
        f"{path}:{excerpt.line}" if path and excerpt.line else path,
        excerpt.project if len(answer.projects) > 1 else None,
    ]
    return [note for note in notes if note]


def repeats(excerpt: Excerpt) -> str:
    if not excerpt.repeats:
        return ""
    if not excerpt.other_reviews:
        return f"Repeated {counted(len(excerpt.repeats), 'time')} in this review"
    dates = [cited.created_at for cited in [excerpt, *excerpt.repeats] if cited.created_at]
    parts = [
        f"Also in {counted(excerpt.other_reviews, 'other review')}",
        f"by {counted(excerpt.repeated_by, 'person', 'people')}",
        years(min(dates, default=None), max(dates, default=None)),
    ]
    return ", ".join(filter(None, parts))


def repeat_links(excerpt: Excerpt, most: int) -> list[Citation]:
    """One repeat from each of the first few other reviews."""
    by_review: dict[str, Citation] = {}
    for cited in [excerpt, *excerpt.repeats]:
        by_review.setdefault(link_key(cited.url), cited)
    return list(by_review.values())[1 : most + 1]


def voices(excerpt: Excerpt) -> list[tuple[str, Reply]]:
    """What came of a remark, each reply with the words that lead into it."""
    lines = [(f"↳ {speaker(excerpt.reply)}: ", excerpt.reply)] if excerpt.reply else []
    if last := excerpt.last_word:
        skipped = f"{excerpt.replies_between} more, then " if excerpt.replies_between else ""
        lines.append((f"↳ {skipped}{speaker(last)}, last: ", last))
    return lines


def outcome(change: Change) -> str:
    ended = month(change.closed_at) if change.closed_at else ""
    return f"{_OUTCOMES.get(change.state or '', '')} {ended}".strip()


def changes_heading(changes: Sequence[Change]) -> str:
    return "A change on this subject:" if len(changes) == 1 else "Changes on this subject:"


def activity(person: Person) -> str:
    seen = f", last seen {month(person.last_seen)}" if person.last_seen else ""
    return counted(person.reviews, "review") + seen
