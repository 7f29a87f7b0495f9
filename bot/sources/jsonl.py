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
from bot.sources.results import JsonObject, Skipped, UnreadableError

_FIELD_NAMES = frozenset(Comment.model_fields)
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


def values(lines: Iterable[bytes]) -> Iterator[tuple[int, object]]:
    """Yields each line's number with its value, or with why it has none."""
    is_first = True
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith(b"```"):
            continue
        if is_first and _is_title(line):
            yield number, Skipped("a title above the records")
        else:
            try:
                yield number, _parse(line)
            except UnreadableError as error:
                yield number, error
        is_first = False


def is_plainly_ours(record: JsonObject) -> bool:
    """Tells whether a record is a comment in our own form, whatever other fields it has."""
    is_in_our_spelling = bool(record) and record.keys() <= _FIELD_NAMES
    if is_in_our_spelling or has_only_our_fields(record):
        return True
    return has_our_shape(record) and (_has_our_names(record) or "html_url" in record)


def has_our_shape(value: object) -> bool:
    """Tells whether a value has a body and a link, and is no other program's object."""
    fields = _by_name(value)
    if isinstance(fields.get("author"), dict) or _is_api_object(fields):
        return False
    return isinstance(fields.get("url"), str) and "body" in fields


def has_only_our_fields(value: object) -> bool:
    """Tells whether a value is an object, and each of its fields is a comment's."""
    names = _by_name(value).keys()
    return bool(names) and names <= _FIELD_NAMES


def _has_our_names(record: JsonObject) -> bool:
    return any(isinstance(record.get(name), str) for name in ("author", "project", "review"))


def _is_api_object(record: JsonObject) -> bool:
    """Tells whether its `url` leads to an API, and so is not the link of a comment."""
    if "html_url" not in record or record["html_url"] == record.get("url"):
        return False
    link = str(record.get("url"))
    return ("/repos/" in link or "://" not in link) and not _has_our_names(record)


def _by_name(value: object) -> JsonObject:
    if not isinstance(value, dict):
        return {}
    return {name.strip().lower(): field for name, field in value.items()}


def _is_title(line: bytes) -> bool:
    """Tells a title from a JSON value, and from what is left of a record that was cut."""
    if _JSON_SYNTAX.search(line):
        return False
    try:
        from_json(line)
    except ValueError:
        return True
    return False


def _parse(line: bytes) -> object:
    if len(line) > limits.LINE_BYTES + 1:
        raise UnreadableError(f"is longer than {limits.LINE_BYTES // limits.MEGABYTE} MB")
    try:
        return from_json(line)
    except ValueError as error:
        problem = str(error).replace("line 1 ", "").replace(" at line 2 column 0", "")
        raise UnreadableError(f"is not JSON in UTF-8: {problem}") from None


def to_comment(record: object) -> Comment:
    """Converts a record in our own form to a comment, or raises UnreadableError."""
    if not isinstance(record, dict):
        raise UnreadableError("is not a JSON object")
    if _is_api_object(record):
        raise UnreadableError("is an object of a forge's API, but no comment on a pull request")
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
