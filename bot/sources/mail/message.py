"""Decodes one message into its headers and its text, without the list's footer."""

import email.policy
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from email.message import Message
from email.utils import parseaddr, parsedate_to_datetime
from urllib.parse import quote

from bs4 import UnicodeDammit

from bot import limits, links
from bot.identity import digest
from bot.sources.mail import html_text, wrapped_links
from bot.sources.results import UnreadableError
from bot.text.mail_history import ReplyLine, introduction_at

_HEADER_CHARACTERS = 2000
_REPLY_PREFIX = r"(?:re|aw|sv|vs|antw|odp|回复|答复)(?:\[\d+\])? ?[:：]"
_FORWARD_PREFIX = re.compile(r"(?:\s*\[[^\]]*\])*\s*(?:fwd?|wg|tr|rv|enc|vb|转发) ?[:：]", re.I)
_BANNER_LINES = 60
_LIST_TAG = r"\[([\w.]+-(?:commits|dev|devel|reviews?|patches|list|users))\]"
_PATCH_TAG = r"\[(?:[^\[\]]*\b(?:patch\w*|rfc|resend)\b[^\[\]]*|ext(?:ern[^\[\]]*)?)\]:?"
_SUBJECT_PREFIX = re.compile(
    rf"\s*(?:{_REPLY_PREFIX}|{_LIST_TAG}|\[differential\](?: \[[^\]]*\])*"
    rf"|(?:\[[^\[\]]*\] ?){{0,3}}{_PATCH_TAG}|\[[^\[\]]*\] ?(?={_REPLY_PREFIX}))",
    re.IGNORECASE,
)
_LIST_FOOTER = re.compile(
    r"^(?:_{20,}\n(?=.*(?:mailing list|@| at )).*+(?:\n.*+){0,5}\Z|-{10,} next part -{10,})",
    re.MULTILINE | re.IGNORECASE,
)
# Some list servers put one above their footer, under a ruler of their own.
_ADVERTISEMENT = re.compile(r"^-{70,}\n(?:[^>\n].*\n){1,8}\s*\Z", re.MULTILINE)
_SAVED = re.compile(
    r"^[ \t]*(?P<subject>\S.*)\n\s*\[(?P<sender>[^\[\]\n]*)\][ \t]*(?:\n|\Z)", re.MULTILINE
)
_TOO_DEEP = re.compile(rf"^(?: {{0,3}}>){{{limits.QUOTE_DEPTH + 1}}}", re.MULTILINE)
_LORE_LISTS = re.compile(r"vger\.kernel\.org|lists\.linux\.dev|kvack\.org|lists\.infradead\.org")


@dataclass
class Mail:
    """One decoded message. The names in `headers` are in lower case."""

    subject: str
    sender: str | None
    text: str
    headers: dict[str, str]
    where: str  # Its place in its file.
    html: str = ""
    is_html_only: bool = False
    # The paragraphs with which other people's mail begins or ends too.
    repeated: set[str] = field(default_factory=set)
    # The lines of `text` with their trailing spaces, which tell where a diff hunk ends.
    exact_lines: list[str] = field(init=False)

    def __post_init__(self) -> None:
        # Editors add and strip trailing spaces, so none may be needed.
        exact_lines = re.split(r"\r\n?|\n", self.text)
        text = "\n".join(line.rstrip() for line in exact_lines)
        text = _without_list_footer(text)
        if _TOO_DEEP.search(text):
            raise UnreadableError(f"has quotations over {limits.QUOTE_DEPTH} deep")
        self.text = text.strip("\n")
        first = len(text) - len(text.lstrip("\n"))
        self.exact_lines = exact_lines[first : first + self.text.count("\n") + 1]

    def with_text(self, text: str) -> "Mail":
        """Returns a copy with another text."""
        return replace(self, text=text)

    def part(self, start: int, end: int | None = None) -> "Mail":
        """Returns a copy with the lines from `start` up to `end`."""
        return self.with_text("\n".join(self.exact_lines[start:end]))

    def from_line(self, is_first: Callable[[str], object]) -> "Mail | None":
        """Returns a copy that begins at a forge's first line, below a gateway's banner if any."""
        lines = [ReplyLine.parse(line.strip()) for line in self.exact_lines[:_BANNER_LINES]]
        for number, line in enumerate(lines):
            if is_first(line.raw):
                return self.part(number) if number else self
            if (found := introduction_at(lines, number)) and found.is_certain:
                break  # What follows is an earlier mail.
        return None

    def forwarded(self) -> "Mail | None":
        """Returns the mail that is forwarded in the text, whose date is not known for sure."""
        prefix = _FORWARD_PREFIX.match(self.subject)
        if not prefix:
            return None
        lines = [ReplyLine.parse(line) for line in self.text.split("\n")]
        for number in range(min(len(lines), _BANNER_LINES)):
            found = introduction_at(lines, number)
            if found and found.is_header_block:
                text = "\n".join(self.exact_lines[found.end :])
                if lines[number].depth:
                    text = re.sub(r"(?m)^> ?", "", text)
                subject, sender = self.subject[prefix.end() :].strip(), found.sender.strip("* ")
                return Mail(subject, _sender(sender), text, {}, self.where, self.html)
        return None

    @property
    def has_forward_prefix(self) -> bool:
        """Tells whether the subject has "Fwd:", or its like in another language."""
        return bool(_FORWARD_PREFIX.match(self.subject))

    @property
    def title(self) -> str:
        """Returns the subject without "Re:", the list's tag and "[PATCH]"."""
        start = 0
        while prefix := _SUBJECT_PREFIX.match(self.subject, start):
            start = prefix.end()
        return self.subject[start:].strip()

    @property
    def has_reply_prefix(self) -> bool:
        """Tells whether the subject has "Re:", or its like in another language."""
        return bool(re.match(rf"(?:\s*\[[^\]]*\])*\s*{_REPLY_PREFIX}", self.subject, re.I))

    @property
    def date(self) -> datetime | None:
        """Returns when the message was sent, or None if it has no believable date."""
        try:
            moment = parsedate_to_datetime(self.headers.get("date", ""))
        except (ValueError, OverflowError):
            return None
        return moment if 1970 < moment.year < 9000 else None

    @property
    def list_name(self) -> str:
        """Returns the name of the mailing list, or "mail" if none is known."""
        list_id = self.headers.get("list-id")
        if list_id:
            return list_id.rpartition("<")[2].partition(".")[0].strip("<> ").lower() or "mail"
        named = (
            re.search(r"([\w.-]+)@", self.headers.get("x-mailing-list", ""))
            or re.search(_LIST_TAG, self.subject, re.IGNORECASE)
            or re.search(r".*\bvia ([\w.-]+)", self.headers.get("from", ""))
        )
        return named[1].lower() if named else "mail"

    @property
    def archived_at(self) -> str | None:
        """Returns the link in the Archived-At header, if it is a usable one."""
        url = re.sub(r"[<>\s]", "", self.headers.get("archived-at", ""))
        return url if links.is_linkable(url) else None

    @property
    def link(self) -> str:
        """Returns where the message can be found, or failing that a name made from its text."""
        if self.archived_at:
            return self.archived_at
        message_id = self.headers.get("message-id", "").partition(">")[0].strip("< ")
        if not message_id:
            return f"urn:x-mail:{digest(self.subject, *self.text.split())}"
        quoted_id = quote(message_id, safe="@+=$")
        lists = self.headers.get("list-id", "") + self.headers.get("x-mailing-list", "")
        if _LORE_LISTS.search(lists):
            return f"https://lore.kernel.org/r/{quoted_id}"
        return f"mid:{quoted_id}"


def to_mail(message: Message, where: str) -> Mail:
    """Decodes a message's headers and text, with or without MIME parts."""
    headers: dict[str, str] = {}
    for name, value in message.raw_items():
        unfolded = " ".join(value[:_HEADER_CHARACTERS].split())
        headers.setdefault(name.lower(), decode(unfolded.encode("utf-8", "surrogateescape")))
    html = wrapped_links.unwrap_html(_text_part(message, "text/html"))
    text = wrapped_links.unwrap(_text_part(message, "text/plain"))
    is_html_only = bool(html) and not text.strip()
    if is_html_only:
        text = html_text.to_markdown(html_text.parse(html))
    subject, sender = _header_text(headers.get("subject", "")), _sender(headers.get("from", ""))
    return Mail(subject, sender, text, headers, where, html, is_html_only)


def parse_saved_text(text: str, where: str = "") -> Mail | None:
    """Parses a subject, the sender in brackets, and a body. Returns None for other text."""
    found = _SAVED.search(text[:3000])
    if not found or text[: found.start()].strip().count("\n") > 2:
        return None
    sender = found["sender"]
    subject = found["subject"].strip()
    body = wrapped_links.unwrap(text[found.end() :])
    return Mail(subject, without_relay(sender), body, {"from": sender}, where)


def decode(raw: bytes, charset: str | None = None) -> str:
    """Returns bytes as text, in the stated charset if that works, else UTF-8 or Windows-1252."""
    if not raw:
        return ""
    stated = [charset] if charset else []
    text = UnicodeDammit(raw, stated, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    # Some codecs, such as UTF-7, can yield halves of surrogate pairs, which nothing can store.
    return (text or "").encode(errors="replace").decode()


def content_of(part: Message) -> bytes:
    """Returns a part's bytes without their transfer encoding."""
    name = "Content-Transfer-Encoding"
    if name in part:
        part.replace_header(name, str(part[name]).strip())  # `email` overlooks one with spaces.
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def without_relay(name: str) -> str | None:
    """Returns a sender's name without the "via some-list" that a relay adds."""
    return re.sub(r"(?:^|\s)via .*", "", name).strip(" \"'") or None


def _without_list_footer(text: str) -> str:
    footer = _LIST_FOOTER.search(text.rstrip())
    if not footer:
        return text
    text = text[: footer.start()]
    advertisement = _ADVERTISEMENT.search(text, max(0, len(text) - 800))
    if advertisement:
        return text[: advertisement.start()]
    return text


def _header_text(value: str) -> str:
    text = str(email.policy.default.header_factory("subject", value))
    return " ".join(text.encode(errors="replace").decode().split())


def _sender(header: str) -> str | None:
    """Returns the name in a From header, or else the address."""
    archived = re.fullmatch(r"(\S+) at (\S+)(?: \((.*)\))?", header)
    bracketed = re.fullmatch(r"([^<>]*)<([^<>]*)>", header)
    if archived:
        name, address = archived[3] or "", f"{archived[1]}@{archived[2]}"
    elif bracketed:
        name, address = bracketed[1].replace("\\", ""), bracketed[2]
    else:
        name, address = parseaddr(header)
    name = _header_text(name)
    if name:
        return without_relay(name)
    return address or None


def _text_part(message: Message, content_type: str) -> str:
    """Returns the first part of a type that has text and is no attachment, or ""."""
    if message.get_content_disposition() == "attachment":
        return ""
    if message.get_content_maintype() == "multipart" and message.is_multipart():
        for part in message.get_payload():
            if isinstance(part, Message):
                text = _text_part(part, content_type)
                if text.strip():
                    return text
        return ""
    payload = content_of(message)
    if _content_type(message, payload) != content_type:
        return ""
    parameters = str(message.get("content-type", "")).lower().replace('"', "")
    charset = re.search(r"charset=([\w-]+)", parameters)
    text = decode(payload, charset[1] if charset else None)
    if "format=flowed" in parameters:
        return _unflow(text, deletes_space="delsp=yes" in parameters)
    return text


def _content_type(message: Message, payload: bytes) -> str:
    """Returns the type of a part. A saved copy may say "multipart" and hold one text alone."""
    if message.get_content_maintype() != "multipart":
        return message.get_content_type()
    if re.match(rb"\s*<(?:!doctype|html|body|div|p)[\s>]", payload, re.IGNORECASE):
        return "text/html"
    return "text/plain"


def _unflow(text: str, deletes_space: bool) -> str:
    """Joins each line that ends in a space to the next of the same depth, as RFC 3676 says."""
    lines: list[list[str]] = []
    open_depth = None
    for line in text.replace("\r\n", "\n").split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        content = line[depth:].removeprefix(" ")
        if depth != open_depth:
            lines.append([f"{'>' * depth} ".lstrip()])
        runs_on = content.endswith(" ") and content.strip(" >+-") != ""
        if runs_on and deletes_space:
            content = content[:-1]
        lines[-1].append(content)
        open_depth = depth if runs_on else None
    return "\n".join(map("".join, lines))
