"""Finds the files under a path, and reads each by its content, whatever it is called."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import chain, islice
from os.path import exists, isdir, isfile  # Unlike Path's, these never raise PermissionError.
from pathlib import Path
from typing import BinaryIO

from bot import limits
from bot.sources import json_files
from bot.sources.exports import unread
from bot.sources.mail import containers
from bot.sources.results import ReadResult, Skipped, Unreadable, UnreadableError

# Each format: a test of its first lines, the reader of all its lines, and whether a long line is
# read to its end.
_FORMATS = [
    (containers.is_mbox, containers.read_mbox, False),
    (containers.is_message, containers.read_message, False),
    (json_files.is_stream, json_files.read_stream, True),
    (json_files.is_json_lines, json_files.read_lines, False),
    (containers.is_saved_text, containers.read_saved_text, False),
]
_OPENING_LINES = 200
_NOTES = re.compile(r"readme|licen[sc]e|.*\.md\Z", re.IGNORECASE)
# A folder that holds this file is the made-up sample, which is read only when asked for.
SAMPLE_NOTICE = "MADE-UP.md"


def files_under(path: Path) -> Iterator[Path]:
    """Yields the files under a path in order, without hidden ones and unfinished Maildir mail."""
    if not path.is_dir():
        yield path
        return
    try:
        children = sorted(path.iterdir())
    except OSError:
        yield path  # Reading it will name the cause.
        return
    is_maildir = isdir(path / "cur") or (isdir(path / "new") and isdir(path / "tmp"))
    for child in children:
        if is_maildir:
            wanted = child.name in ("cur", "new") or isdir(child / "cur")
        else:
            wanted = not child.name.startswith(".") and not exists(child / SAMPLE_NOTICE)
            wanted = wanted and not unread.holds_no_reviews(child)
        leads_back = child.is_symlink() and path.resolve().is_relative_to(child.resolve())
        if wanted and not leads_back and (isdir(child) or isfile(child)):
            yield from files_under(child)


def read_file(
    path: Path, project: str | None = None, on_bytes: Callable[[int], None] = lambda _: None
) -> Iterator[ReadResult]:
    """Yields the records in a file, what was passed over, and what could not be read.

    `project` is for records whose link names none. `on_bytes` is called with the bytes read so far.
    """
    name = _printable_name(path)
    try:
        with path.open("rb") as file:
            opening, lines = _peek(_pieces(file))
            for is_format, read, takes_long_lines in _FORMATS:
                if is_format(opening):
                    if not takes_long_lines:
                        lines = _cut_long_lines(lines)
                    for result in read(lines, name, project):
                        on_bytes(file.tell() if file.seekable() else 0)
                        yield result
                    return
            yield _unknown_format(path, opening)
    except UnreadableError as error:
        yield Unreadable(name, str(error))
    except OSError as error:
        yield Unreadable(name, (error.strerror or str(error)).lower())


def _printable_name(path: Path) -> str:
    """Returns a path as text, with an escape for each byte that is not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _peek(lines: Iterator[bytes]) -> tuple[list[bytes], Iterator[bytes]]:
    """Returns the first lines, and all of them. A fault is raised only when reading gets to it."""
    opening: list[bytes] = []
    try:
        for line in islice(lines, _OPENING_LINES):
            opening.append(line)
            if len(line) > limits.MEGABYTE // 16:
                break
    except UnreadableError as fault:
        if not opening:
            raise
        return opening, _yield_then_raise(fault, opening)
    return opening, chain(opening, lines)


def _yield_then_raise(fault: UnreadableError, lines: list[bytes]) -> Iterator[bytes]:
    yield from lines
    raise fault


def _unknown_format(path: Path, opening: list[bytes]) -> ReadResult:
    """Says why a file in none of the formats is passed over or refused."""
    name = _printable_name(path)
    start = b"".join(opening).lstrip()[:1000]
    if not start:
        return Skipped("an empty file")
    if _NOTES.match(path.name):
        return Skipped("a folder's own notes")
    if b"\0" in start:
        return Unreadable(name, "is binary or UTF-16; mail and JSON must be UTF-8 text")
    return Unreadable(name, "is neither mail nor JSON Lines")


def _cut_long_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Cuts each long line just past the limit, so that its reader sees that it is too long."""
    in_long_line = False
    for piece in pieces:
        if not in_long_line:
            yield piece
        in_long_line = not piece.endswith(b"\n")


def _pieces(file: io.BufferedReader) -> Iterator[bytes]:
    """Yields the lines, unpacked and with \\n at the end. A long one comes in several pieces."""
    is_gzipped = file.peek(2)[:2] == b"\x1f\x8b"
    stream: BinaryIO | gzip.GzipFile = gzip.GzipFile(fileobj=file) if is_gzipped else file
    # Latin-1 maps bytes to themselves: only the line ends change here.
    text = io.TextIOWrapper(stream, "latin-1")
    size, in_long_line = 0, False
    try:
        while line := text.readline(limits.LINE_BYTES + 2):
            size += len(line)
            if is_gzipped and size > limits.UNPACKED_RATIO_FROM_BYTES:
                _check_unpacked(size, file.tell() if file.seekable() else size)
            if not in_long_line:
                line = line.removeprefix("\xef\xbb\xbf")
            yield line.encode("latin-1")
            in_long_line = not line.endswith("\n")
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UnreadableError("is cut short or damaged; what was whole is kept") from None
    finally:
        if not file.closed:
            text.detach()


def _check_unpacked(size: int, packed: int) -> None:
    if size > limits.UNPACKED_RATIO * packed:
        raise UnreadableError(f"unpacks to over {limits.UNPACKED_RATIO} times its size")
    if size > limits.UNPACKED_BYTES:
        raise UnreadableError(f"unpacks to over {limits.UNPACKED_BYTES >> 30} GB; split it")
