"""Reads comments from JSON Lines: one object a line, as `precedent export` writes them."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from dateutil import parser as dates
from pydantic import ValidationError
from pydantic_core import from_json

from bot import limits
from bot.errors import describe_invalid
from bot.models import Comment
from bot.sources.results import ReadResult, Skipped, Unreadable, UnreadableError

_DATE_FIELDS = ("created_at", "updated_at", "review_closed_at")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)?\Z")
_JSON_SYNTAX = re.compile(rb'\A\s*["\[\]]|[{}\0]|"\s*:\s*(?:["\d]|null|true|false)|",\s*"')
_UTC_NAMES = {"UTC", "GMT", "Z"}


def is_json_lines(opening: list[bytes]) -> bool:
    """Tells from a file's first lines whether it is JSON Lines."""
    filled = [line.strip() for line in opening if line.strip()]
    if not filled or filled[0] == b"[":
        return False
    return filled[0].startswith(b"{") or any(re.match(rb'\{\s*"', line) for line in filled[:10])


def read(lines: Iterable[bytes], name: str, project: str | None) -> Iterator[ReadResult]:
    """Yields a comment for each line, or the reason why the line cannot be read."""
    is_first = True
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith(b"```"):
            continue
        if is_first and _is_title(line):
            yield Skipped("a title above the records")
        else:
            try:
                yield _comment(line).fill_location(project)
            except UnreadableError as error:
                yield Unreadable(f"{name}, line {number}", str(error))
        is_first = False


def _is_title(line: bytes) -> bool:
    """Tells a title from a JSON value, and from what is left of a record that was cut."""
    if _JSON_SYNTAX.search(line):
        return False
    try:
        from_json(line)
    except ValueError:
        return True
    return False


def _comment(line: bytes) -> Comment:
    if len(line) > limits.LINE_BYTES + 1:
        raise UnreadableError(f"is longer than {limits.LINE_BYTES // limits.MEGABYTE} MB")
    try:
        record = from_json(line)
    except ValueError as error:
        problem = str(error).replace("line 1 ", "").replace(" at line 2 column 0", "")
        raise UnreadableError(f"is not JSON in UTF-8: {problem}") from None
    if not isinstance(record, dict):
        raise UnreadableError("is not a JSON object")
    fields = {}
    for key, value in record.items():
        is_absent = value is None or (value == "" and key != "body")
        if not is_absent:
            fields[key.strip().lower()] = value
    for name in _DATE_FIELDS:
        text = fields.get(name)
        if isinstance(text, str) and not _ISO_DATE.match(text):
            fields[name] = _parse_date(name, text)
    try:
        comment = Comment.model_validate(fields)
    except ValidationError as error:
        raise UnreadableError(describe_invalid(error)) from None
    except OverflowError:
        raise UnreadableError("has a date out of range") from None
    comment.line = comment.line or None
    return comment


def _parse_date(name: str, text: str) -> datetime:
    """Parses a date in any spelling that has only one reading."""

    def offset(zone: str | None, seconds: int | None) -> int | None:
        if zone and seconds is None and zone not in _UTC_NAMES:
            raise UnreadableError(f"{name}: the time zone {zone} is ambiguous; give an offset")
        return seconds

    year_first = bool(re.match(r"\s*\d{4}", text))
    try:
        # Two parses that differ in all they assume agree only where nothing was assumed.
        start = text[:100]
        one = dates.parse(start, default=datetime(2000, 1, 1), dayfirst=False, tzinfos=offset)
        other = dates.parse(
            start, default=datetime(2004, 3, 3), dayfirst=not year_first, tzinfos=offset
        )
    except (ValueError, ArithmeticError):
        raise UnreadableError(f"{name}: {text[:40]!r} is not a date") from None
    if one != other:
        raise UnreadableError(f"{name}: {text[:40]!r} is ambiguous; write it as YYYY-MM-DD")
    return one
