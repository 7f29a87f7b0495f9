"""Reads the files that mail comes in: an mbox, one message, or a message saved as text."""

import re
from collections.abc import Callable, Iterable, Iterator

from pydantic import ValidationError

from bot import limits
from bot.errors import describe_invalid
from bot.models import Comment, Review
from bot.sources.mail import gerrit, github, gitlab, patch_reply, phabricator
from bot.sources.mail.message import Mail, decode, parse_message, parse_saved_text
from bot.sources.results import ReadResult, Skipped, Unreadable, UnreadableError

# Each returns None for mail that is not of its kind.
_READERS: list[Callable[[Mail], list[Review] | None]] = [
    github.read_apache,
    gerrit.read,
    gitlab.read,
    github.read_notification,
    github.read_relayed,
    phabricator.read,
    patch_reply.read,
]

_SEPARATOR = re.compile(rb"From .{0,300}\d\d:\d\d.{0,20}\d{4}(?: [+-]\d{4})?\s*\Z", re.IGNORECASE)
_HEADER = re.compile(rb"[A-Za-z][\w-]*:")
_ESCAPED_FROM = re.compile(rb">+From ")
_TITLE_LINES = 3


def _possible_starts(opening: list[bytes]) -> list[int]:
    """Returns the lines at which mail may begin. A title and blank lines can stand above it."""
    return [number for number, line in enumerate(opening) if line.strip()][: _TITLE_LINES + 1]


def _is_separator(line: bytes, following: bytes) -> bool:
    return bool(_SEPARATOR.match(line) and _HEADER.match(following))


def is_mbox(opening: list[bytes]) -> bool:
    """Tells from a file's first lines whether it is an mbox."""
    lines = [*opening, b""]
    return any(_is_separator(lines[start], lines[start + 1]) for start in _possible_starts(opening))


def _headers_start(opening: list[bytes]) -> int | None:
    """Returns the line at which a message's headers begin, if they do."""
    for start in _possible_starts(opening):
        names = set()
        for line in opening[start:]:
            header = _HEADER.match(line)
            if header:
                names.add(header[0].lower())
            elif not (names and line[:1] in b" \t"):
                break
        if len(names) > 1 and names & {b"from:", b"received:", b"message-id:"}:
            return start
    return None


def is_message(opening: list[bytes]) -> bool:
    """Tells from a file's first lines whether it is one message with its headers."""
    return _headers_start(opening) is not None


def is_saved_text(opening: list[bytes]) -> bool:
    """Tells whether a file opens with a subject and a sender in brackets."""
    return _parse_saved(b"".join(opening[:40])) is not None


def read_mbox(lines: Iterable[bytes], name: str, project: str | None) -> Iterator[ReadResult]:
    """Yields the records in each message of an mbox. A bad message costs only itself."""
    for number, message in enumerate(_split_mbox(lines), 1):
        yield from message.read(f"{name}, message {number}", project, parse_message)


def read_message(lines: Iterable[bytes], name: str, project: str | None) -> Iterator[ReadResult]:
    """Yields the records in a file of one message."""
    yield from _MessageBuffer.of(lines).read(name, project, _parse_below_title)


def read_saved_text(lines: Iterable[bytes], name: str, project: str | None) -> Iterator[ReadResult]:
    """Yields the records in a message that was saved as text."""
    yield from _MessageBuffer.of(lines).read(name, project, _parse_saved)


def _split_mbox(lines: Iterable[bytes]) -> Iterator["_MessageBuffer"]:
    """Yields each message of an mbox. Whatever stands above the first is left out."""
    message = None
    from_line = b""  # Only the next line tells whether it is a separator or text.
    for line in lines:
        if from_line and _is_separator(from_line, line):
            if message:
                yield message
            message = _MessageBuffer()
        elif from_line and message:
            message.add(from_line)
        from_line = b""
        if line[:5].lower() == b"from ":
            from_line = line
        elif message and _ESCAPED_FROM.match(line):
            message.add(line[1:])
        elif message:
            message.add(line)
    if message:
        message.add(from_line)
        yield message


def _parse_below_title(raw: bytes) -> Mail:
    opening = raw[: limits.MEGABYTE].splitlines(keepends=True)
    title = b"".join(opening[: _headers_start(opening) or 0])
    return parse_message(raw[len(title) :])


def _parse_saved(raw: bytes) -> Mail | None:
    return parse_saved_text(decode(raw))


class _MessageBuffer:
    """Gathers a message's lines, and stops gathering past the limit."""

    def __init__(self) -> None:
        self._raw = bytearray()
        self._too_large = ""

    @classmethod
    def of(cls, lines: Iterable[bytes]) -> "_MessageBuffer":
        """Returns a buffer with all the lines, up to the limit."""
        message = cls()
        for line in lines:
            message.add(line)
            if message._too_large:
                break
        return message

    def add(self, line: bytes) -> None:
        """Appends a line, or notes that the message is too large."""
        if len(line) > limits.LINE_BYTES + 1:
            self._too_large = f"has a line of over {limits.LINE_BYTES // limits.MEGABYTE} MB"
        elif len(self._raw) + len(line) > limits.MESSAGE_BYTES:
            self._too_large = f"is larger than {limits.MESSAGE_BYTES // limits.MEGABYTE} MB"
        elif not self._too_large:
            self._raw += line

    def read(
        self, where: str, project: str | None, parse: Callable[[bytes], Mail | None]
    ) -> list[ReadResult]:
        """Parses the message, and returns its records or the reason why it cannot be read."""
        if self._too_large:
            return [Unreadable(where, self._too_large)]
        try:
            mail = parse(bytes(self._raw))
            if not mail:
                return [Unreadable(where, "is not mail")]
            return _read_mail(mail, project)
        except UnreadableError as error:
            return [Unreadable(where, str(error))]
        except ValidationError as error:
            return [Unreadable(where, describe_invalid(error))]
        except RecursionError:
            return [Unreadable(where, "has parts or HTML nested too deeply")]


def _read_mail(mail: Mail, project: str | None) -> list[ReadResult]:
    """Returns the records of the first reader that knows this kind of mail."""
    for read in _READERS:
        records = read(mail)
        if records is not None:
            found: list[ReadResult] = [
                record.fill_location(project, mail.list_name) for record in records
            ]
            if not any(isinstance(record, Comment) for record in records):
                found.append(Skipped("a patch, a status notice or a bare sign-off"))
            return found
    return [Skipped("mail that is not about a review")]
