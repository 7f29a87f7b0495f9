"""Finds the messages in the files that mail comes in: an mbox, one message, or a saved text."""

import email
import re
from collections.abc import Callable, Iterable, Iterator
from email.message import Message
from itertools import chain

from bot import limits
from bot.sources.mail.message import Mail, content_of, decode, parse_saved_text, to_mail
from bot.sources.results import Unreadable, UnreadableError

_Found = Iterator[Mail | Unreadable]

_FROM_LINE = re.compile(rb">*from(?: |\s*\Z)", re.IGNORECASE)
_DATED_SEPARATOR = re.compile(rb"From .{0,300}\d\d:\d\d.{0,20}\d{4}(?: [+-]\d{4})?\s*\Z", re.I)
# Mail programs leave out the sender or the date, and spell the date in their own ways.
_SEPARATOR = re.compile(rb"From(?: +\S+)?\s*\Z|From (?:- |\S+@|.{0,300}\d:\d\d)", re.IGNORECASE)
_HEADER = re.compile(rb"[A-Za-z][\w-]*:")
_ESCAPED_FROM = re.compile(rb">+From ")
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")
_MARKUP = re.compile(rb"""\s*[<%!{]|.*(?:["']{3}|= ?["'])""")
_TITLE_LINES = 3
_HEADER_LINES = 200
_HEADER_BYTES = 64 * 1024
_APPLE_TRAILER = re.compile(rb"<\?xml[^<>]*>\s*(?:<!DOCTYPE[^<>]*>\s*)?<plist")
_HEADER_BLOCK = re.compile(r"^(?:[A-Za-z][\w-]*:.*\n(?:[ \t]+\S.*\n)*+){4,}+", re.MULTILINE)
_WHOLE_MESSAGE = {"from", "date", "subject", "message-id"}
# The line above headers that a writer shows on purpose: a sentence, a titled rule or a patch's.
_SHOWS_HEADERS = re.compile(r".*:\Z|```|\W*--.*\w.*--|\W*(?:8<|>8)|>?From [0-9a-f]{40} ")


def is_binary(line: bytes) -> bool:
    """Tells whether a line begins with bytes that no text has."""
    return bool(_CONTROL.search(line, 0, 1000))


def is_mbox(opening: list[bytes]) -> bool:
    """Tells from a file's first lines whether it is an mbox."""
    return any(_opens_message(opening[start:]) for start in _possible_starts(opening))


def is_message(opening: list[bytes]) -> bool:
    """Tells from a file's first lines whether it is one message with its headers."""
    return _headers_start(opening) is not None


def is_saved_text(opening: list[bytes]) -> bool:
    """Tells whether a file opens with a subject and a sender in brackets."""
    return parse_saved_text(decode(b"".join(opening[:40]))) is not None


def read_mbox(lines: Iterable[bytes], name: str) -> _Found:
    """Yields each message of an mbox. A bad message costs only itself."""
    for number, message in enumerate(_split_mbox(lines), 1):
        yield from message.read(f"{name}, message {number}", _parse)


def read_message(lines: Iterable[bytes], name: str) -> _Found:
    """Yields the message in a file, and those that are attached to it."""
    yield from _MessageBuffer.of(lines).read(name, _parse_file)


def read_saved_text(lines: Iterable[bytes], name: str) -> _Found:
    """Yields a message that was saved as text."""
    yield from _MessageBuffer.of(lines).read(name, _parse_saved)


def _possible_starts(opening: list[bytes]) -> Iterator[int]:
    """Yields the lines at which mail may begin. A title in plain words can stand above it."""
    filled = [number for number, line in enumerate(opening) if line.strip()]
    for number in filled[: _TITLE_LINES + 1]:
        yield number
        if is_binary(opening[number]) or _MARKUP.match(opening[number][:1000]):
            return


def _are_headers(lines: list[bytes]) -> bool:
    names = set()
    for line in lines:
        header = _HEADER.match(line)
        if header:
            names.add(header[0].lower())
        elif not (names and line[:1] in b" \t"):
            break
    return len(names) > 1 and bool(names & {b"from:", b"received:", b"message-id:"})


def _headers_start(opening: list[bytes]) -> int | None:
    """Returns the line at which a message's headers begin, if they do."""
    starts = _possible_starts(opening)
    return next((start for start in starts if _are_headers(opening[start:])), None)


def _opens_message(lines: list[bytes]) -> bool:
    """Tells whether lines begin with an mbox's separator, and have headers right under it."""
    below = [line for line in lines if not _FROM_LINE.match(line)]
    if _DATED_SEPARATOR.match(lines[0]) and below and _HEADER.match(below[0]):
        return True
    return bool(_SEPARATOR.match(lines[0])) and _are_headers(below)


def _split_mbox(lines: Iterable[bytes]) -> Iterator["_MessageBuffer"]:
    """Yields each message of an mbox. Whatever stands above the first is left out."""
    message = None
    for group in _grouped(lines):
        if len(group) > 1 and _opens_message(group):
            if message:
                yield message
            message = _MessageBuffer()
            group = [line for line in group if not _FROM_LINE.match(line)]
        if message:
            for line in group:
                message.add(line[1:] if _ESCAPED_FROM.match(line) else line)
    if message:
        yield message


def _grouped(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Yields each line alone, but one that may be a separator with the headers under it."""
    group: list[bytes] = []
    for line in chain(lines, [b""]):
        if group:
            has_headers = not _FROM_LINE.match(group[-1])
            goes_on = _HEADER.match(line) or (
                line[:1] in (b" ", b"\t") if has_headers else _ESCAPED_FROM.match(line)
            )
            goes_on = goes_on or (not has_headers and _SEPARATOR.match(line))
            if goes_on and len(group) < _HEADER_LINES and len(group[-1]) < _HEADER_BYTES:
                group.append(line)
                continue
            yield group
            group = []
        if _SEPARATOR.match(line):
            group = [line]
        else:
            yield [line]


def _parse_file(raw: bytes, where: str) -> _Found:
    """Parses a message below a title, or between the length and the flags that Apple Mail adds."""
    opening = raw.lstrip()[: limits.MEGABYTE].splitlines(keepends=True)
    title = b"".join(opening[: _headers_start(opening) or 0])
    raw = raw.lstrip()[len(title) :]
    if title.strip().isdigit() and (trailers := list(_APPLE_TRAILER.finditer(raw))):
        raw = raw[: trailers[-1].start()]
    return _parse(raw, where)


def _parse_saved(raw: bytes, where: str) -> _Found:
    mail = parse_saved_text(decode(raw), where)
    if not mail:
        raise UnreadableError("is not mail")
    _check_is_one(mail.text)
    yield mail


def _parse(raw: bytes, where: str) -> _Found:
    # An editor may have put spaces after the soft line breaks of quoted-printable.
    return _with_attached(email.message_from_bytes(re.sub(rb"=[ \t]{1,9}\n", b"=\n", raw)), where)


def _with_attached(message: Message, where: str) -> _Found:
    """Yields a message and those in it. The note on forwarded or wrapped mail is no remark."""
    mail = to_mail(message, where)
    _check_is_one(message.epilogue or "")
    attached: list[Mail | Unreadable] = []
    for number, part in enumerate(_attached_mail(message), 1):
        attached += _read_attached(part, f"{where}, attachment {number}")
    subjects = [each.subject for each in attached if isinstance(each, Mail)]
    if not (attached and mail.has_forward_prefix) and mail.subject not in subjects:
        mail = mail.forwarded() or mail
        _check_is_one(mail.text)
        yield mail
    yield from attached


def _attached_mail(part: Message) -> Iterator[Message]:
    is_mail = part.get_content_type() in ("message/rfc822", "message/global", "application/mbox")
    if is_mail or str(part.get_filename()).lower().endswith((".eml", ".emlx", ".mbox", ".msg")):
        yield part
    elif part.get_content_maintype() == "multipart" and part.is_multipart():
        for inner in part.get_payload():
            if isinstance(inner, Message):
                yield from _attached_mail(inner)


def _read_attached(part: Message, where: str) -> _Found:
    inner = part.get_payload(0) if part.is_multipart() else None
    if isinstance(inner, Message):
        if inner.keys():
            yield from _with_attached(inner, where)
            return
        # Some programs encode an attached message, though the standard forbids it.
        inner["Content-Transfer-Encoding"] = str(part["Content-Transfer-Encoding"])
        part = inner
    lines = [line + b"\n" for line in content_of(part).splitlines()]
    if is_mbox(lines[:_HEADER_LINES]):
        yield from read_mbox(lines, where)
    elif is_message(lines[:_HEADER_LINES]):
        yield from read_message(lines, where)
    else:
        yield Unreadable(where, "is not mail in the Internet's format; save it as .eml")


def _check_is_one(text: str) -> None:
    """Refuses a text in which a further message begins, since all would count as the first's."""
    if not re.search(r"(?im)^message-id:", text):
        return
    for block in _HEADER_BLOCK.finditer(text):
        names = {line.partition(":")[0].lower() for line in block[0].split("\n")}
        above = text[max(0, block.start() - 300) : block.start()].rstrip().rpartition("\n")[2]
        if names >= _WHOLE_MESSAGE and not _SHOWS_HEADERS.match(above):
            raise UnreadableError('holds several messages without a "From " line between them')


class _MessageBuffer:
    """Gathers a message's lines, and stops gathering past the limit."""

    def __init__(self) -> None:
        self._raw = bytearray()
        self._lines = 0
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
        self._lines += 1
        if len(line) > limits.LINE_BYTES + 1:
            self._too_large = f"has a line of over {limits.LINE_BYTES // limits.MEGABYTE} MB"
        elif len(self._raw) + len(line) > limits.MESSAGE_BYTES:
            self._too_large = f"is larger than {limits.MESSAGE_BYTES // limits.MEGABYTE} MB"
        elif self._lines > limits.MESSAGE_LINES:
            self._too_large = f"has over {limits.MESSAGE_LINES:,} lines"
        elif not self._too_large:
            self._raw += line

    def read(self, where: str, parse: Callable[[bytes, str], _Found]) -> list[Mail | Unreadable]:
        """Parses the message, and returns its mails or the reason why it cannot be read."""
        if self._too_large:
            return [Unreadable(where, self._too_large)]
        try:
            return list(parse(bytes(self._raw), where))
        except UnreadableError as error:
            return [Unreadable(where, str(error))]
        except RecursionError:
            return [Unreadable(where, "has parts or HTML nested too deeply")]
