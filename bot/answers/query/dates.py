"""Reads the dates in a question: "since 2023", "in March 2024", "last year"."""

import re
from datetime import date, timedelta

from dateutil import parser as dates
from dateutil.relativedelta import relativedelta

from bot.answers.query.draft import ONLY, Draft, has_no_noun_after
from bot.knowledge.read.scope import Scope

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(?:19[789]\d|20[0-2]\d|203[0-7])"
_DATE = rf"(?:{_MONTH} )?{_YEAR}(?:[-/]\d\d?){{0,2}}(?![\w%-]|[.,]\d)"


def read_dates(draft: Draft, today: date, scope: Scope) -> None:
    """Cuts the dates that are meant as filters out of the text, and sets the question's bounds."""
    question = draft.question

    def is_filter(found: re.Match[str]) -> bool:
        opens = found.start() == 0 and not found[0].lower().startswith(("in ", "last ", "this "))
        return (opens or has_no_noun_after(found)) and draft.may_filter(found)

    def may_be_year(text: str) -> bool:
        """Tells a year from a port or a size by whether the history comes near it."""
        if not text.isdigit():
            return True
        first, _ = scope.date_range(scope.visible)
        return int(text) <= today.year and (first is None or int(text) >= first.year - 5)

    def between(found: re.Match[str]) -> bool:
        first, last = period(found[1]), period(found[2])
        if not (first and last and is_filter(found) and may_be_year(found[2])):
            return False
        question.since, question.before = first[0], last[1]
        return True

    def bound(found: re.Match[str]) -> bool:
        word, days = found[1].lower(), period(found[2])
        if not (days and is_filter(found) and (word == "since" or may_be_year(found[2]))):
            return False
        if word not in ("before", "until"):
            question.since = days[1] if word == "after" else days[0]
        if word not in ("since", "after"):
            question.before = days[0] if word == "before" else days[1]
        return True

    def lately(found: re.Match[str]) -> bool:
        count, unit = found["count"], found["unit"].lower()
        if not is_filter(found) or (unit == "day" and not count):
            return False
        starts = {
            "year": today.replace(month=1, day=1),
            "month": today.replace(day=1),
            "week": today - timedelta(days=today.weekday()),
        }
        days = {"week": 7, "day": 1}.get(unit, 0)
        step = relativedelta(years=unit == "year", months=unit == "month", days=days)
        if count or found["the"] or found["which"].lower() == "past":
            question.since = today - step * int(count or 1)
        elif found["which"].lower() == "this":
            question.since = starts[unit]
        else:
            question.since = starts[unit] - step
            question.before = None if found["since"] else starts[unit]
        return True

    draft.cut(rf"\b{ONLY}(?:between|from) ({_DATE}) (?:and|to) ({_DATE})", between)
    draft.cut(rf"\b{ONLY}(since|after|before|until|in|during|from) ({_DATE})(?! to \d)", bound)
    draft.cut(
        rf"\b{ONLY}(?:(?P<since>since )|in |during |over |from )?(?P<the>the )?"
        r"(?P<which>last|past|this) (?:(?P<count>\d{1,3}) )?(?P<unit>year|month"
        r"|week|day)s?\b(?!'| of)",
        lately,
    )


def period(text: str) -> tuple[date, date] | None:
    """The first day of a year, month or day, and the first day after it."""
    try:
        if numbers := re.fullmatch(r"(\d{4})(?:[-/.](\d\d?))?(?:[-/.](\d\d?))?(?:T.*)?", text):
            year, month, day = (int(number) if number else None for number in numbers.groups())
        elif named := re.fullmatch(r"([a-z]+)\W(\d{4})", text, re.IGNORECASE):
            year, month, day = int(named[2]), dates.parserinfo().month(named[1]) or 0, None
        else:
            return None
        start = date(year or 0, 1 if month is None else month, 1 if day is None else day)
        return start, start + relativedelta(
            years=not month, months=bool(month and not day), days=bool(day)
        )
    except (ValueError, OverflowError):
        return None
