"""Streams the objects out of JSON that is not one object a line: arrays, and indented objects."""

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from typing import Any

import ijson

from bot import limits
from bot.sources.results import UnreadableError

# An array of objects, texts, numbers or nothing; an indented object; or objects in a row.
_START = re.compile(
    rb'\s*(?:(?:\[\s*)++(?:\{\s*["}]|["\]]|-?[\d.]+\s*,)|\{[ \t]*\n\s*"|\{".*\} ?\{")'
)
_WHOLE_LINE = re.compile(rb'^\{.*"\s*:.*\}[ \t]*$', re.MULTILINE)
_FENCE = re.compile(rb"```\w*\s*")
_CHUNK_BYTES = limits.MEGABYTE // 4


def is_stream(opening: list[bytes]) -> bool:
    """Tells from a file's first lines whether it is such JSON. A title may stand above it."""
    filled = [line[:_CHUNK_BYTES] for line in opening if line.strip()]
    filled = list(dropwhile(_FENCE.fullmatch, filled))
    if filled and not _opens_value(filled[0]):
        filled = filled[1:]
        if b"{" not in b"".join(filled[:3]):
            return False  # Mail that was saved as text has its sender in brackets here.
    if not filled or not _START.match(b"".join(filled)):
        return False
    if filled[0].startswith(b"{") and filled[0].strip() != b"{":
        return len(filled) == 1 and _has_several_values(filled[0])
    # A stray first line does not keep JSON Lines from being read line by line.
    has_records_below = len(filled) > 1 and bool(_WHOLE_LINE.match(filled[1]))
    return not (has_records_below and filled[0].rstrip().endswith(b"]"))


def values(pieces: Iterable[bytes]) -> Iterator[object]:
    """Yields each value that is no array, from arrays of any depth. Holds one at a time.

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
    found = values([line])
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
            for start in range(0, len(piece), _CHUNK_BYTES):
                yield piece[start : start + _CHUNK_BYTES]
