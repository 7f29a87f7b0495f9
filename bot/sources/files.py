"""Finds the files under a path, and reads each by its content, whatever it is called."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain, repeat, takewhile
from os.path import exists, isdir, isfile  # Unlike Path's, these never raise PermissionError.
from pathlib import Path

from bot import limits
from bot.sources import companions, json_files
from bot.sources.archives import BombError, Member, members_of, printable_name
from bot.sources.mail import containers
from bot.sources.mail.message import Mail
from bot.sources.mail.readers import read_mails
from bot.sources.results import ReadResult, Skipped, Unreadable, UnreadableError

_OPENING_LINES = 200
_REPOSITORY_LIST = re.compile(r"(?:^|/)repositories_\d+\.json[^/]*\Z")


def files_under(path: Path, within: str = "") -> Iterator[Path]:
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
        name = within + child.name + ("/" if isdir(child) else "")
        if is_maildir:
            wanted = child.name in ("cur", "new") or isdir(child / "cur")
        else:
            wanted = not companions.is_left_out(name) and not companions.is_part_of_backup(child)
            wanted = wanted and not exists(child / companions.SAMPLE_NOTICE)
        leads_back = child.is_symlink() and path.resolve().is_relative_to(child.resolve())
        if wanted and not leads_back and (isdir(child) or isfile(child)):
            yield from files_under(child, "" if is_maildir else name)


def read_files(
    paths: Iterable[Path],
    project: str | None = None,
    on_bytes: Callable[[Path, int], None] = lambda *_: None,
) -> Iterator[ReadResult]:
    """Yields the records in the files, what was passed over, and what could not be read.

    `project` is for records whose link names none. `on_bytes` is called with the file that is being
    read, and its bytes read so far.
    """
    found = (_read_file(path, project, partial(on_bytes, path)) for path in paths)
    return read_mails(chain.from_iterable(found), project)


def _read_file(
    path: Path, project: str | None, on_bytes: Callable[[int], None]
) -> Iterator[Mail | ReadResult]:
    public = cache(partial(_public_repositories, path))
    try:
        is_empty = True
        for member in members_of(path, on_bytes):
            is_empty = False
            if isinstance(member, Member):
                yield from _read_member(member, project, partial(public, member.is_in_archive))
            else:
                yield member
        if is_empty:
            yield Skipped("an empty file")
    except BombError as error:
        yield Unreadable(printable_name(path), str(error))
    except OSError as error:
        yield Unreadable(printable_name(path), (error.strerror or str(error)).lower())


def _read_member(
    member: Member, project: str | None, public: Callable[[], set[str]]
) -> Iterator[Mail | ReadResult]:
    name = member.name
    try:
        opening, pieces = _peek(_pieces(member.stream))
        lines = _cut_long_lines(pieces)
        # Notes may show a mail as an example, below their first paragraph.
        is_notes = companions.is_notes(name)
        mail_opening = list(takewhile(bytes.strip, opening)) if is_notes else opening
        if not opening:
            yield Skipped("an empty file")
        elif containers.is_binary(opening[0]) and not opening[0].startswith(b"{"):
            yield _unknown(name, "is binary, and no zip, tar, gzip, bzip2 or xz file")
        elif containers.is_mbox(mail_opening):
            yield from containers.read_mbox(lines, name)
        elif containers.is_message(mail_opening):
            yield from containers.read_message(lines, name)
        elif json_files.is_stream(opening):
            yield from json_files.read_stream(pieces, name, project, public)
        elif json_files.is_json_lines(opening):
            yield from json_files.read_lines(lines, name, project, public)
        elif containers.is_saved_text(opening):
            yield from containers.read_saved_text(lines, name)
        else:
            yield _unknown(name, "is neither mail nor JSON Lines")
    except UnicodeError:
        yield _unknown(name, "is binary, or damaged UTF-16")
    except UnreadableError as error:
        yield Unreadable(name, str(error))


def _unknown(name: str, reason: str) -> ReadResult:
    """Refuses a file in none of the formats, unless its name says that it holds no reviews."""
    kind = companions.describe(name)
    return Skipped(kind) if kind else Unreadable(name, reason)


def _public_repositories(path: Path, is_in_archive: bool) -> set[str]:
    """Returns what a migration archive calls public. Its list may come after the comments."""
    from bot.sources.exports import migration  # Other files are read without loading the forges.

    def records(file: Path) -> Iterator[object]:
        for member in members_of(file):
            if isinstance(member, Member) and _REPOSITORY_LIST.search(member.name):
                yield from json_files.stream_values(_pieces(member.stream))

    files = [path] if is_in_archive else path.parent.glob("repositories_*.json*")
    with suppress(OSError, UnicodeError, UnreadableError, BombError):
        return migration.public_repositories(
            record for file in files if isfile(file) for record in records(file)
        )
    return set()


def _peek(lines: Iterator[bytes]) -> tuple[list[bytes], Iterator[bytes]]:
    """Returns the first lines below any blank ones, and all the lines.

    A fault is raised only when reading gets to it.
    """
    opening: list[bytes] = []
    blank = 0
    try:
        for line in lines:
            if not opening and line.isspace():
                blank += 1
                continue
            opening.append(line)
            if len(line) > limits.MEGABYTE // 16 or len(opening) == _OPENING_LINES:
                break
    except UnreadableError as fault:
        if not opening:
            raise
        lines = _raising(fault)
    return opening, chain(repeat(b"\n", blank), opening, lines)


def _raising(fault: UnreadableError) -> Iterator[bytes]:
    yield from ()
    raise fault


def _cut_long_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Cuts each long line just past the limit, so that its reader sees that it is too long."""
    in_long_line = False
    for piece in pieces:
        if not in_long_line:
            yield piece
        in_long_line = not piece.endswith(b"\n")


def _pieces(stream: io.BufferedReader) -> Iterator[bytes]:
    """Yields the lines, with \\n at the end. A long one comes in several pieces."""
    encoding = json.detect_encoding(stream.peek())
    # Latin-1 maps bytes to themselves, since each part of a mail states its own charset.
    source, target = ("latin-1",) * 2 if encoding.startswith("utf-8") else (encoding, "utf-8")
    text = io.TextIOWrapper(stream, source)
    in_long_line = False
    while line := text.readline(limits.LINE_BYTES + 2).encode(target):
        yield line if in_long_line else line.removeprefix(codecs.BOM_UTF8)
        in_long_line = not line.endswith(b"\n")
