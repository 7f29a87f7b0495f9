"""Phabricator and Phorge notifications: actions, a general comment, inline comments, trailers."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from bot.models import Comment, Review
from bot.sources.mail.message import Mail

SECTION_RULER, CODE_RULER = "=" * 16, "-" * 16
PLACE = re.compile(r"Comment at: (?P<path>.+?)(?::(?P<line>\d{1,9})(?:-\d+)?)?\Z", re.I)
_LINK = re.compile(r"https?://\S+/(D\d+)\s*\Z")
_BY_NOBODY = r"(?:Herald|Harbormaster|Owners|This revision|Closed by commit|Added CCs|Added rev)"
_ACTION = re.compile(
    rf"{_BY_NOBODY}|(?P<handle>[\w.-]+) (?:(?:added|removed) (?:an? |\d+ |inline |\w+: )"
    r"|marked \w+ inline|(?:\w+ed|set|has) .{0,60}\b(?:this|the) (?:revision|diff)\b)"
)
_TRAILERS = {
    "ARCANIST PROJECT", "BRANCH", "CHANGED PRIOR TO COMMIT", "CHANGES SINCE LAST ACTION",
    "CHANGES SINCE LAST DIFF", "CHANGES SINCE LAST UPDATE", "COMMIT", "REPOSITORY",
    "REVISION DETAIL",
}  # fmt: skip
_ATTRIBUTION = re.compile(
    r"(?:>>! )?(?:In (?:\S+ <(?P<link>http\S+)>|(?P<bare>http\S+)|\S+), )?@(?P<name>\S+) wrote:\Z"
)
_HISTORY = re.compile(r"(?P<name>[^\s>]\S*(?: \S+){0,3}) wrote:\Z")
_STOCK_PLACE = re.compile(
    r"> (?:(?P<name>\S+) wrote in )?(?P<path>\S.*?):(?P<line>\d{1,9})(?:-\d+)?\Z"
)
_OLD_STOCK = re.compile(r" {0,2}(?P<path>[^\s:]+):(?P<line>\d{1,9})(?:-\d+)? (?P<remark>.*)")
_INLINE_LINK = re.compile(r'href="([^"]+#inline-\d+)"')


@dataclass
class _Section:
    lines: list[str] = field(default_factory=list)
    path: str | None = None
    line: int | None = None
    code: str | None = None
    url: str | None = None
    history_url: str | None = None


def read(mail: Mail) -> list[Review] | None:
    lines = mail.text.split("\n")
    link, end = _trailer(lines)
    head = lines[:end]
    has_marks = (
        has_actions(head)
        or any(line == SECTION_RULER and PLACE.match(below) for line, below in pairwise(head))
        or "x-phabricator-sent-this-message" in mail.headers
        or "differential-rev" in mail.headers.get("message-id", "")
    )
    # Early mail has no actions: only an indented comment, or a new patch's files, and the link.
    is_early = link and (all(line[:1] in ("", " ") for line in head) or "Files:" in lines[end:])
    if not (has_marks or is_early) or not (link or re.match(r"D\d+:", mail.title)):
        return None
    return _Notification(mail, review_of(mail, link), is_quoted=False).records(head)


def read_quoted(mail: Mail, lines: list[str], review: Review) -> list[Comment]:
    """The remarks in a notification that a reply quotes."""
    records = _Notification(mail, review, is_quoted=True).records(lines[: _trailer(lines)[1]])
    return [record for record in records if isinstance(record, Comment)]


def has_actions(lines: list[str]) -> bool:
    return bool(_ACTION.match(next(filter(None, lines), "")))


def review_of(mail: Mail, link: str | None) -> Review:
    number, title = re.findall(r"^(?:(D\d+): ?)?(.*)", mail.title)[0]
    name = link.rpartition("/")[2] if link else number
    return Review(review=name or None, review_url=link, review_title=title or None)


def _trailer(lines: list[str]) -> tuple[str | None, int]:
    """The review's link, and the line at which the trailers begin."""
    link, end = None, len(lines)
    for number, line in enumerate(lines):
        if line.startswith("http") and _LINK.match(line):
            link, end = line, number
        elif number and lines[number - 1] == "REVISION DETAIL" and _LINK.match(line.strip()):
            link, end = line.strip(), number - 1
            break
    for number in range(end - 1, -1, -1):
        if lines[number].rstrip(":").upper() in _TRAILERS:
            end = number
        elif lines[number][:1] not in ("", " ") or end - number > 6:
            break
    return link, end


class _Notification:
    def __init__(self, mail: Mail, review: Review, *, is_quoted: bool) -> None:
        self._mail = mail
        self._review = review
        self._is_quoted = is_quoted
        self._comments: list[Comment] = []

    def records(self, lines: list[str]) -> list[Review]:
        lines = "\n".join(lines).strip("\n").split("\n")
        actions = []
        if has_actions(lines):
            end = [*lines, ""].index("")
            actions, lines = lines[:end], lines[end:]
        handles = [found["handle"] for found in map(_ACTION.match, actions) if found]
        handle = next(filter(None, handles), None)
        sender = None if self._is_quoted else self._mail.sender
        full_name = re.sub(r"^\S+ \((.*)\)\Z", r"\1", sender) if sender and handle else None
        author = handle or (None if actions else sender)
        general, sections = _sections(lines, self._mail.html)
        if not self._is_quoted:
            self._note_outcome("\n".join(actions), author)
        if self._describes("\n".join(actions), bool(sections)):
            summary = re.sub(r"(?m)^(REVISION SUMMARY|TEST PLAN)\n", "", "\n".join(general))
            self._review.review_author = author
            self._review.review_description = textwrap.dedent(summary).strip() or None
            general = []
        general = textwrap.dedent("\n".join(general)).split("\n")
        for section in [_Section(general), *sections]:
            own, parent = self._own_words(section.lines, section)
            if own and author:
                comment = self._add(own, author, section.url, section, parent)
                comment.quoted, comment.author_name = self._is_quoted, full_name
                comment.created_at = None if self._is_quoted else self._mail.date
        return [self._review, *self._comments]

    def _describes(self, actions: str, has_sections: bool) -> bool:
        if not actions:
            is_reply = self._mail.says_reply or "in-reply-to" in self._mail.headers
            return not (is_reply or has_sections) and "\nFiles:\n" in self._mail.text
        is_new = re.search(r"(created|requested (code )?review of) (this|the) revision", actions)
        return bool(is_new) and "added a comment" not in actions

    def _note_outcome(self, actions: str, author: str | None) -> None:
        if "Closed by commit" in actions:
            self._review.review_state = "merged"
        elif re.search(r"abandoned (this|the) revision", actions):
            self._review.review_state = "closed"
        if self._review.review_state:
            self._review.review_closed_at = self._mail.date
        if "updated this revision to Diff" in actions:
            self._review.review_author = author

    def _own_words(self, lines: list[str], section: _Section) -> tuple[str, Comment | None]:
        """Gives each named quotation to its speaker. Returns the rest, and what it answers."""
        own: list[str] = []
        answered = None
        number, has_spoken = 0, False
        while number < len(lines):
            line = lines[number]
            named = _ATTRIBUTION.match(line) or (None if has_spoken else _HISTORY.match(line))
            start = number + 1 + (lines[number + 1 : number + 2] == [""])
            end = start
            while named and end < len(lines) and lines[end].startswith(">"):
                end += 1
            if named and end > start:
                inner = [quoted[1:].removeprefix(" ") for quoted in lines[start:end]]
                words, parent = self._own_words(inner, section)
                links = named.groupdict()
                url = links.get("link") or links.get("bare") or section.history_url
                comment = self._add(words, named["name"], url, section, parent) if words else None
                answered = answered or comment
                number = end
                continue
            if own and own[-1].startswith(">") and line and not line.startswith(">"):
                own.append("")  # Or Markdown would read the line as more of the quotation.
            if line or (own and own[-1]):
                own.append(line)
            has_spoken = has_spoken or bool(line)
            number += 1
        is_spoken = any(line and not line.startswith(">") for line in own)
        return ("\n".join(own).strip("\n") if is_spoken else ""), answered

    def _add(
        self, body: str, author: str, url: str | None, section: _Section, parent: Comment | None
    ) -> Comment:
        comment = Comment(
            **self._review.model_dump(),
            body=body,
            url=url or self._review.review_url or self._mail.link,
            author=author,
            quoted=True,
            path=section.path,
            line=section.line or None,
            code=section.code,
            reply_to=parent.derived_id() if parent else None,
        )
        self._comments.append(comment)
        return comment


def _sections(lines: list[str], html: str) -> tuple[list[str], list[_Section]]:
    """The general comment's lines, and the inline sections in any of their three styles."""
    general, rest = lines, []
    if "INLINE COMMENTS" in lines:
        start = lines.index("INLINE COMMENTS")
        general = lines[:start]
        rest = [line for line in lines[start + 1 :] if not line.startswith("(Showing first ")]
        first = next(filter(None, rest), "")
        if first.startswith(">"):
            return general, list(_stock_sections(rest, html))
        if first.strip() != SECTION_RULER:
            return general, list(_old_stock_sections(rest))
        lines = general + textwrap.dedent("\n".join(rest)).split("\n")
    starts = [
        number
        for number, (line, below) in enumerate(pairwise(lines))
        if line == SECTION_RULER and PLACE.match(below)
    ]
    sections = [_ruled_section(lines[a + 1 : b]) for a, b in pairwise([*starts, len(lines)])]
    return lines[: starts[0]] if starts else general, sections


def _ruled_section(lines: list[str]) -> _Section:
    path, line = PLACE.findall(lines[0])[0]
    ruler = [*lines, CODE_RULER].index(CODE_RULER)
    code = "\n".join(lines[1:ruler]).strip("\n") or None
    return _Section(lines[ruler + 1 :], path, int(line or 0), code)


def _stock_sections(lines: list[str], html: str) -> Iterator[_Section]:
    places = {
        number: place
        for number, line in enumerate(lines)
        if (place := _STOCK_PLACE.match(line)) and not (number and lines[number - 1])
    }
    urls: list[str | None] = _INLINE_LINK.findall(html)
    if len(urls) != len(places):
        urls = [None] * len(places)
    for (start, end), url in zip(pairwise([*places, len(lines)]), urls, strict=True):
        place, body = places[start], lines[start + 1 : end]
        section = _Section(path=place["path"], line=int(place["line"]))
        if place["name"]:
            # The link above a reply is that of the comment which it answers.
            section.lines, section.history_url = [f"{place['name']} wrote:", *body], url
        else:
            blank = [*body, ""].index("")
            section.code = "\n".join(line[2:] for line in body[:blank]).strip("\n") or None
            section.lines, section.url = body[blank:], url
        yield section


def _old_stock_sections(lines: list[str]) -> Iterator[_Section]:
    places = {
        number: place for number, line in enumerate(lines) if (place := _OLD_STOCK.match(line))
    }
    for start, end in pairwise([*places, len(lines)]):
        place = places[start]
        body = [place["remark"], *(line.removeprefix("  ") for line in lines[start + 1 : end])]
        yield _Section(body, place["path"], int(place["line"]))
