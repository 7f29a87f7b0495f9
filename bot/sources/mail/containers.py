"""The files that mail comes in: an mbox, one message, or a message saved as text."""

import re
from collections.abc import Callable, Iterable, Iterator

from pydantic import ValidationError

from bot import limits
from bot.errors import describe_invalid
from bot.models import Comment, Review
from bot.sources.findings import Finding, Passed, Unreadable, UnreadableError
from bot.sources.mail import github, patch_reply, phabricator
from bot.sources.mail.message import Mail, decoded, parse_message, saved_mail

# Each returns None for mail that is not of its kind.
_FORMATS: list[Callable[[Mail], list[Review] | None]] = [
    github.read_notification,
    github.read_relayed,
    phabricator.read,
    patch_reply.read,
]

_SEPARATOR = re.compile(rb"From .{0,300}\d\d:\d\d.{0,20}\d{4}(?: [+-]\d{4})?\s*\Z", re.IGNORECASE)
_HEADER = re.compile(rb"[A-Za-z][\w-]*:")
_TITLE_LINES = 3


def _openers(opening: list[bytes]) -> list[int]:
    """Where the mail may begin: a title and blank lines can stand above it."""
    return [number for number, line in enumerate(opening) if line.strip()][: _TITLE_LINES + 1]


def _is_separator(line: bytes, following: bytes) -> bool:
    return bool(_SEPARATOR.match(line) and _HEADER.match(following))


def is_mbox(opening: list[bytes]) -> bool:
    return any(_is_separator(*[*opening, b""][n : n + 2]) for n in _openers(opening))


def _headers_start(opening: list[bytes]) -> int | None:
    for start in _openers(opening):
        names = set()
        for line in opening[start:]:
            if header := _HEADER.match(line):
                names.add(header[0].lower())
            elif not (names and line[:1] in b" \t"):
                break
        if len(names) > 1 and names & {b"from:", b"received:", b"message-id:"}:
            return start
    return None


def is_message(opening: list[bytes]) -> bool:
    return _headers_start(opening) is not None


def is_saved_text(opening: list[bytes]) -> bool:
    return saved_mail(decoded(b"".join(opening[:40]))) is not None


def read_mbox(lines: Iterable[bytes], name: str, project: str | None) -> Iterator[Finding]:
    message: _Message | None = None
    held, count = b"", 0
    for line in lines:
        if held and _is_separator(held, line):
            if message:
                yield from message.findings(f"{name}, message {count}", project, parse_message)
            message, count = _Message(), count + 1
        elif held and message:
            message.add(held)
        held = line if line[:5].lower() == b"from " else b""
        if message and not held:
            message.add(line[1:] if line[:1] == b">" and re.match(rb">+From ", line) else line)
    if message:
        message.add(held)
        yield from message.findings(f"{name}, message {count}", project, parse_message)


def read_message(lines: Iterable[bytes], name: str, project: str | None) -> Iterator[Finding]:
    def parse(raw: bytes) -> Mail:
        opening = raw[: limits.MEGABYTE].splitlines(keepends=True)
        return parse_message(raw[sum(map(len, opening[: _headers_start(opening) or 0])) :])

    yield from _Message.of(lines).findings(name, project, parse)


def read_saved_text(lines: Iterable[bytes], name: str, project: str | None) -> Iterator[Finding]:
    yield from _Message.of(lines).findings(name, project, lambda raw: saved_mail(decoded(raw)))


class _Message:
    """Gathers a message's lines, and stops gathering past the limit."""

    def __init__(self) -> None:
        self._raw = bytearray()
        self._too_large = ""

    @classmethod
    def of(cls, lines: Iterable[bytes]) -> "_Message":
        message = cls()
        for line in lines:
            message.add(line)
            if message._too_large:
                break
        return message

    def add(self, line: bytes) -> None:
        if len(line) > limits.LINE_BYTES + 1:
            self._too_large = f"has a line of over {limits.LINE_BYTES // limits.MEGABYTE} MB"
        elif len(self._raw) + len(line) > limits.MESSAGE_BYTES:
            self._too_large = f"is larger than {limits.MESSAGE_BYTES // limits.MEGABYTE} MB"
        elif not self._too_large:
            self._raw += line

    def findings(
        self, where: str, project: str | None, parse: Callable[[bytes], Mail | None]
    ) -> list[Finding]:
        if self._too_large:
            return [Unreadable(where, self._too_large)]
        try:
            mail = parse(bytes(self._raw))
            return _findings(mail, project) if mail else [Unreadable(where, "is not mail")]
        except UnreadableError as error:
            return [Unreadable(where, str(error))]
        except ValidationError as error:
            return [Unreadable(where, describe_invalid(error))]
        except RecursionError:
            return [Unreadable(where, "has parts or HTML nested too deeply")]


def _findings(mail: Mail, project: str | None) -> list[Finding]:
    for read in _FORMATS:
        if (records := read(mail)) is not None:
            found: list[Finding] = [record.placed(project, mail.list_name) for record in records]
            if not any(isinstance(record, Comment) for record in records):
                found.append(Passed("a patch, a status notice or a bare sign-off"))
            return found
    return [Passed("mail that is not about a review")]
