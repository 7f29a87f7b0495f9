"""Reads JSON files record by record: JSON Lines, arrays, and indented objects.

A record is a comment as `precedent export` writes it, or an object from a forge's API. A fault
that fills a file is reported once.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from itertools import dropwhile
from typing import Any

import ijson
from dateutil import parser as dates
from pydantic import ValidationError
from pydantic_core import from_json

from bot import limits
from bot.errors import describe_invalid
from bot.models import Comment, Review
from bot.sources.exports import unread
from bot.sources.results import JsonObject, ReadResult, Skipped, Unreadable, UnreadableError

_ExportReader = Callable[[JsonObject], list[ReadResult] | None]
# Returns the link keys of the repositories that a migration archive calls public.
_Public = Callable[[], set[str]]

_MOST_PENDING = 1000

# An array of objects, texts, numbers or nothing; an indented object; or objects in a row.
_STREAM_START = re.compile(
    rb'\s*(?:(?:\[\s*)++(?:\{\s*["}]|["\]]|-?[\d.]+\s*,)|\{[ \t]*\n\s*"|\{".*\} ?\{")'
)
_WHOLE_LINE = re.compile(rb'^\{.*"\s*:.*\}[ \t]*$', re.MULTILINE)
_FENCE = re.compile(rb"```\w*\s*")
_CHUNK_BYTES = limits.MEGABYTE // 4

_FIELD_NAMES = frozenset(Comment.model_fields)
_DATE_FIELDS = ("created_at", "updated_at", "review_closed_at")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)?\Z")
_JSON_SYNTAX = re.compile(rb'\A\s*["\[\]]|[{}\0]|"\s*:\s*(?:["\d]|null|true|false)|",\s*"')
_UTC_NAMES = {"UTC", "GMT", "Z"}
# In these, other programs say who wrote a record and what it is.
_FOREIGN_FIELDS = {"user", "owner", "creator", "sender", "type"}
_POWERSHELL_DATE = re.compile(rb'"\\/Date\((\d{1,14})(?:[+-]\d{4})?\)\\/"')


def is_json_lines(opening: list[bytes]) -> bool:
    """Tells from a file's first lines whether it is JSON Lines."""
    filled = [line.strip() for line in opening if line.strip()]
    if not filled or filled[0] == b"[":
        return False
    return filled[0].startswith(b"{") or any(re.match(rb'\{\s*"', line) for line in filled[:10])


def is_stream(opening: list[bytes]) -> bool:
    """Tells from a file's first lines whether it has arrays or indented objects."""
    filled = [line[:_CHUNK_BYTES] for line in opening if line.strip()]
    filled = list(dropwhile(_FENCE.fullmatch, filled))
    if filled and not _opens_value(filled[0]):
        filled = filled[1:]
        if b"{" not in b"".join(filled[:3]):
            return False  # Mail that was saved as text has its sender in brackets here.
    if not filled or not _STREAM_START.match(b"".join(filled)):
        return False
    if filled[0].startswith(b"{") and filled[0].strip() != b"{":
        return len(filled) == 1 and _has_several_values(filled[0])
    # A stray first line does not keep JSON Lines from being read line by line.
    has_records_below = len(filled) > 1 and bool(_WHOLE_LINE.match(filled[1]))
    return not (has_records_below and filled[0].rstrip().endswith(b"]"))


def read_lines(
    lines: Iterable[bytes], name: str, project: str | None, public: _Public = set
) -> Iterator[ReadResult]:
    """Yields the records in a file of one object a line."""
    values = ((f"line {number}", value) for number, value in _line_values(lines))
    return _FileReader(name, project, public).read(values)


def read_stream(
    pieces: Iterable[bytes], name: str, project: str | None, public: _Public = set
) -> Iterator[ReadResult]:
    """Yields the records in a file of arrays or indented objects."""
    values = ((f"item {number}", value) for number, value in enumerate(stream_values(pieces), 1))
    return _FileReader(name, project, public).read(values)


class _FileReader:
    """Reads one file. Its faults wait until a record shows that the file has a known shape."""

    def __init__(self, name: str, project: str | None, public: _Public) -> None:
        self._name = name
        self._project = project
        self._public = public
        self._is_known = False
        self._is_export = False
        self._other_shape: str | None = None
        self._pending: list[Unreadable] = []
        self._unlisted = 0
        self._export_problems: dict[str, tuple[str, int]] = {}  # By reason: first place, count.

    def read(self, values: Iterable[tuple[str, object]]) -> Iterator[ReadResult]:
        """Yields the records in the values. Each value comes with its place in the file."""
        place, fault = "", None
        try:
            for place, value in values:
                yield from self._results(f"{self._name}, {place}", value)
                if self._is_known:
                    yield from self._take_pending()
        except UnreadableError as error:
            fault = Unreadable(f"{self._name}, after {place}" if place else self._name, str(error))
        for reason, (where, count) in self._export_problems.items():
            more = f" (and {count - 1:,} more like it)" if count > 1 else ""
            yield Unreadable(where, reason + more)
        if self._other_shape and not self._is_known:
            yield Unreadable(self._name, self._other_shape)
            return
        yield from self._take_pending()
        if fault:
            yield fault
        elif not place:
            yield Skipped("an empty list")

    def _results(self, where: str, value: object) -> list[ReadResult]:
        if isinstance(value, Skipped):
            return [value]
        if isinstance(value, UnreadableError):
            self._defer(where, value)
            return []
        if isinstance(value, dict) and _is_powershell_array(value):
            return [result for item in value["value"] for result in self._results(where, item)]
        if isinstance(value, dict) and not _is_comment_record(value):
            found = self._exported(where, value)
            if found is not None:
                self._is_known = self._is_export = True
                return found
        try:
            comment = _to_comment(value)
        except UnreadableError as error:
            self._refuse(where, value, error)
            return []
        self._is_known = True
        return [*self._take_pending(), comment.fill_location(self._project)]

    def _refuse(self, where: str, value: object, error: UnreadableError) -> None:
        """Notes why a value is no comment, and what that says of the file's shape."""
        if self._is_export:
            self._note_export_problem(where, UnreadableError("is no comment or review"))
            return
        self._defer(where, error)
        # For one such record the error names the field. Several mean that the shape is unknown.
        lacks_a_field = len(self._pending) == 1 and _has_only_comment_fields(value)
        if _has_body_and_link(value):
            self._is_known = True
        elif not lacks_a_field:
            self._other_shape = self._other_shape or unread.describe(value)

    def _exported(self, where: str, record: JsonObject) -> list[ReadResult] | None:
        """Converts a forge's record. Returns None if it is no forge's."""
        for read in self._export_readers:
            try:
                found = read(record)
            except (ValidationError, UnreadableError, OverflowError) as error:
                self._note_export_problem(where, error)
                return []
            if found is None:
                continue
            for result in found:
                if isinstance(result, Review):
                    result.fill_location(self._project)
            return found
        return None

    @cached_property
    def _export_readers(self) -> list[_ExportReader]:
        # Imported late, so that other files are read without loading the forges.
        from bot.sources.exports import gerrit, github, migration

        return [partial(migration.read, public=self._public), github.Reader().read, gerrit.read]

    def _note_export_problem(self, where: str, error: Exception) -> None:
        reason = describe_invalid(error) if isinstance(error, ValidationError) else str(error)
        first, count = self._export_problems.get(reason, (where, 0))
        self._export_problems[reason] = (first, count + 1)

    def _defer(self, where: str, error: UnreadableError) -> None:
        if len(self._pending) < _MOST_PENDING:
            self._pending.append(Unreadable(where, str(error)))
        else:
            self._unlisted += 1

    def _take_pending(self) -> list[Unreadable]:
        problems = self._pending
        if self._unlisted:
            problems.append(Unreadable(self._name, f"{self._unlisted:,} more are no records"))
        self._pending, self._unlisted = [], 0
        return problems


def stream_values(pieces: Iterable[bytes]) -> Iterator[object]:
    """Yields each value that is no array, from arrays of any depth. One is in memory at a time.

    Raises UnreadableError at the first fault, after all that was whole.
    """
    builder, depth, size = ijson.ObjectBuilder(), 0, 0
    for events, chunk_size in _events(pieces):
        size += chunk_size
        for event, value in events:
            if not depth and event in ("start_array", "end_array"):
                continue
            builder.event(event, value)
            if event == "start_map":
                depth += 1
            elif event == "end_map":
                depth -= 1
            if not depth:
                yield builder.value
                builder, size = ijson.ObjectBuilder(), 0
        if size > limits.MESSAGE_BYTES:
            limit = limits.MESSAGE_BYTES // limits.MEGABYTE
            raise UnreadableError(f"holds a JSON value of over {limit} MB; the rest is not read")


def _opens_value(line: bytes) -> bool:
    return bool(re.match(rb'\s*(?:\{|\[\s*(?:[\[\]{"\d-]|\Z))', line))


def _has_several_values(line: bytes) -> bool:
    found = stream_values([line])
    try:
        next(found)
        next(found)
    except (StopIteration, UnreadableError):
        return False
    return True


def _events(pieces: Iterable[bytes]) -> Iterator[tuple[list[tuple[str, Any]], int]]:
    """Yields the parser's events for each chunk, with the chunk's size."""
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True, use_float=True)
    try:
        for chunk in _chunks(pieces):
            parser.send(chunk)
            yield events, len(chunk)
            events.clear()
        parser.close()
    except (ijson.JSONError, UnicodeError):
        yield events, 0
        raise UnreadableError(
            "is cut short, or is not JSON in UTF-8 to its end; what was whole is kept"
        ) from None
    yield events, 0


def _chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yields the JSON in small chunks, without a title or Markdown fences."""
    for piece in dropwhile(lambda line: not _opens_value(line), pieces):
        if not _FENCE.fullmatch(piece):
            piece = _with_iso_dates(piece)
            for start in range(0, len(piece), _CHUNK_BYTES):
                yield piece[start : start + _CHUNK_BYTES]


def _with_iso_dates(text: bytes) -> bytes:
    """Rewrites the dates that Windows PowerShell writes as milliseconds."""

    def to_iso(found: re.Match[bytes]) -> bytes:
        moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=int(found[1]))
        return f'"{moment.isoformat()}"'.encode()

    return _POWERSHELL_DATE.sub(to_iso, text)


def _is_powershell_array(record: JsonObject) -> bool:
    """Tells whether it is the object in which Windows PowerShell wraps an array."""
    return record.keys() == {"value", "Count"} and isinstance(record["value"], list)


def _line_values(lines: Iterable[bytes]) -> Iterator[tuple[int, object]]:
    """Yields each line's number with its value, or with why it has none."""
    is_first = True
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith(b"```"):
            continue
        if is_first and _is_title(line):
            yield number, Skipped("a title above the records")
        else:
            try:
                yield number, _parse_line(line)
            except UnreadableError as error:
                yield number, error
        is_first = False


def _is_comment_record(record: JsonObject) -> bool:
    """Tells whether a record is a comment in Precedent's form, whatever other fields it has."""
    has_exact_names = bool(record) and record.keys() <= _FIELD_NAMES
    if has_exact_names or _has_only_comment_fields(record):
        return True
    return _has_body_and_link(record) and (_names_author_or_review(record) or "html_url" in record)


def _has_body_and_link(value: object) -> bool:
    """Tells whether a value has a body and a link, and is no other program's object."""
    fields = _by_name(value)
    if isinstance(fields.get("author"), dict) or _is_api_object(fields) or _is_foreign(fields):
        return False
    return isinstance(fields.get("url"), str) and "body" in fields


def _has_only_comment_fields(value: object) -> bool:
    """Tells whether a value is an object, and each of its fields is a comment's."""
    names = _by_name(value).keys()
    return bool(names) and names <= _FIELD_NAMES


def _names_author_or_review(record: JsonObject) -> bool:
    return any(isinstance(record.get(name), str) for name in ("author", "project", "review"))


def _is_api_object(record: JsonObject) -> bool:
    """Tells whether its `url` leads to an API, and so is not the link of a comment."""
    if "html_url" not in record or record["html_url"] == record.get("url"):
        return False
    link = str(record.get("url"))
    return ("/repos/" in link or "://" not in link) and not _names_author_or_review(record)


def _is_foreign(fields: JsonObject) -> bool:
    """Tells whether a record's body and link would be stored without its author or its kind."""
    is_placed = _names_author_or_review(fields) or "html_url" in fields
    return not is_placed and not _FOREIGN_FIELDS.isdisjoint(fields)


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


def _parse_line(line: bytes) -> object:
    if len(line) > limits.LINE_BYTES + 1:
        raise UnreadableError(f"is longer than {limits.LINE_BYTES // limits.MEGABYTE} MB")
    try:
        return from_json(_with_iso_dates(line))
    except ValueError as error:
        problem = str(error).replace("line 1 ", "").replace(" at line 2 column 0", "")
        raise UnreadableError(f"is not JSON in UTF-8: {problem}") from None


def _to_comment(record: object) -> Comment:
    """Converts a record in Precedent's form to a comment, or raises UnreadableError."""
    if not isinstance(record, dict):
        raise UnreadableError("is not a JSON object")
    if _is_api_object(record):
        raise UnreadableError("is an object of a forge's API, but no comment on a pull request")
    if _is_foreign(_by_name(record)):
        raise UnreadableError("is another program's record: it names no author, project or review")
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
        # Parsed with two sets of defaults, a date comes out the same only if it needs none.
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
