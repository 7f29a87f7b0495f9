"""Reads Phabricator and Phorge notifications: actions, general and inline comments, trailers."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from bot.models import Comment, Review
from bot.sources.mail import html_text, wrapped_links
from bot.sources.mail.message import Mail

SECTION_RULER, CODE_RULER = "=" * 16, "-" * 16
PLACE = re.compile(r"Comment at: (?P<path>.+?)(?::(?P<line>\d{1,9})(?:-\d+)?)?\Z", re.I)
_LINK = re.compile(r"https?://\S+/(D\d+)\s*\Z")
_AUTOMATIC_ACTION = (
    r"(?:Herald|Harbormaster|Owners|This revision|Closed by commit|Added CCs|Added rev)"
)
_ACTION = re.compile(
    rf"{_AUTOMATIC_ACTION}|(?P<handle>[\w.-]+) (?:(?:added|removed) (?:an? |\d+ |inline |\w+: )"
    r"|marked \w+ inline|(?:\w+ed|set|has) .{0,60}\b(?:this|the) (?:revision|diff)\b)"
)
# An action that no remark could be taken for.
_PLAIN_ACTION = re.compile(
    r"Herald added |Closed by commit |This revision (?:was|is now|now) "
    r"|[\w.-]{2,} (?:marked \w+ inline"
    r"|(?:added (?:a|inline) comments?|\w+ed (?:\w+ ){0,2}this revision(?: to Diff \d+)?)\.\Z)"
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
_QUOTED_PLACE = re.compile(
    r"> (?:(?P<name>\S+) wrote in )?(?P<path>\S.*?):(?P<line>\d{1,9})(?:-\d+)?\Z"
)
_INDENTED_PLACE = re.compile(r" {0,2}(?P<path>[^\s:]+):(?P<line>\d{1,9})(?:-\d+)? (?P<remark>.*)")
_INLINE_LINK = re.compile(r'href="([^"]+#inline-\d+)"')


@dataclass
class _Section:
    """The lines of one comment, with its place in the code and its links."""

    lines: list[str] = field(default_factory=list)
    path: str | None = None
    line: int | None = None
    code: str | None = None
    url: str | None = None
    history_url: str | None = None


def read(mail: Mail) -> list[Review] | None:
    """Reads a notification. Returns None for other mail."""
    is_its_own = "x-phabricator-sent-this-message" in mail.headers or (
        "differential-rev" in mail.headers.get("message-id", "")
    )
    if mail.is_html_only and "REVISION DETAIL" in mail.html:
        mail = mail.with_text(_text_of(mail.html))
    is_relayed = "via Phabricator" in mail.headers.get("from", "")
    if (is_its_own or is_relayed) and not _has_actions(mail.exact_lines):
        mail = mail.from_line(_PLAIN_ACTION.match) or mail
    lines = mail.text.split("\n")
    link, end = _find_trailers(lines)
    head = lines[:end]
    is_phabricator = is_its_own or _has_actions(head) or bool(_ruled_section_starts(head))
    # Early mail has no actions: only an indented comment, or a new patch's files, and the link.
    is_indented = all(line[:1] in ("", " ") for line in head)
    is_early = bool(link) and (is_indented or "Files:" in lines[end:])
    names_review = bool(link or re.match(r"D\d+:", mail.title))
    if not (is_phabricator or is_early) or not names_review:
        return None
    if not link:
        for line in lines:
            wrapped_links.check_is_plain(line)
    return _Notification(mail, review_of(mail, link), is_quoted=False).records(head)


def read_quoted(mail: Mail, lines: list[str], review: Review) -> list[Comment]:
    """Returns the comments in a notification that a reply quotes."""
    _, end = _find_trailers(lines)
    records = _Notification(mail, review, is_quoted=True).records(lines[:end])
    return [record for record in records if isinstance(record, Comment)]


def _text_of(html: str) -> str:
    """Returns what the text part would have been, for a copy that has only HTML."""
    soup = html_text.parse(html)
    for link in soup.find_all("a"):
        label, heading = html_text.words_of(link), link.parent
        if label in ("View Revision", "View Inline"):
            link.extract()
        if label == "View Inline" and heading:
            quoted = [html_text.words_of(heading)]
            for context in heading.find_next_siblings():
                rows = context.find_all("div", recursive=False) or [context]
                quoted += "\n".join(row.get_text().strip("\n") for row in rows).split("\n")
                context.extract()
            heading.name, heading.string = "pre", "\n".join(f"> {line}" for line in quoted)
    text = html_text.to_markdown(soup).replace("**INLINE COMMENTS**", "INLINE COMMENTS")
    return re.sub(rf"(?m)^\*\*({'|'.join(_TRAILERS)})\*\*\n+", r"\1\n  ", text)


def _has_actions(lines: list[str]) -> bool:
    return bool(_ACTION.match(_first_filled(lines)))


def _first_filled(lines: list[str]) -> str:
    return next((line for line in lines if line), "")


def _split_at(lines: list[str], separator: str) -> tuple[list[str], list[str]]:
    """Returns the lines above the first `separator`, and the rest from it on."""
    if separator not in lines:
        return lines, []
    position = lines.index(separator)
    return lines[:position], lines[position:]


def _actor(actions: list[str]) -> str | None:
    """Returns the handle of the first person who acts."""
    for action in actions:
        found = _ACTION.match(action)
        if found and found["handle"]:
            return found["handle"]
    return None


def review_of(mail: Mail, link: str | None) -> Review:
    """Returns the review that a mail's subject and the given link name."""
    number, title = re.findall(r"^(?:(D\d+): ?)?(.*)", mail.title)[0]
    name = link.rpartition("/")[2] if link else number
    return Review(review=name or None, review_url=link, review_title=title or None)


def _find_trailers(lines: list[str]) -> tuple[str | None, int]:
    """Returns the review's link, and the line at which the trailers begin."""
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
    """Collects the comments of one notification, and the earlier ones that it quotes."""

    def __init__(self, mail: Mail, review: Review, *, is_quoted: bool) -> None:
        self._mail = mail
        self._review = review
        self._is_quoted = is_quoted
        self._comments: list[Comment] = []

    def records(self, lines: list[str]) -> list[Review]:
        """Returns the review and its comments, from the lines above the trailers."""
        lines = "\n".join(lines).strip("\n").split("\n")
        actions: list[str] = []
        if _has_actions(lines):
            actions, lines = _split_at(lines, "")
        author = _actor(actions)
        full_name = None
        if self._mail.sender and not self._is_quoted:
            if author:
                full_name = re.sub(r"^\S+ \((.*)\)\Z", r"\1", self._mail.sender)
            elif not actions:
                author = self._mail.sender
        general, sections = _sections(lines, self._mail.html)
        if not self._is_quoted:
            self._note_outcome("\n".join(actions), author)
        if self._is_description("\n".join(actions), bool(sections)):
            summary = re.sub(r"(?m)^(REVISION SUMMARY|TEST PLAN)\n", "", "\n".join(general))
            self._review.review_author = author
            self._review.review_description = textwrap.dedent(summary).strip() or None
            general = []
        general = textwrap.dedent("\n".join(general)).split("\n")
        for section in [_Section(general), *sections]:
            own, parent = self._split_off_history(section.lines, section)
            if own and author:
                comment = self._add(own, author, section.url, section, parent)
                comment.quoted = self._is_quoted
                comment.author_name = full_name
                if not self._is_quoted:
                    comment.created_at = self._mail.date
        return [self._review, *self._comments]

    def _is_description(self, actions: str, has_sections: bool) -> bool:
        """Tells whether the text under the actions is the change's own description."""
        if not actions:
            is_reply = self._mail.has_reply_prefix or "in-reply-to" in self._mail.headers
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

    def _split_off_history(self, lines: list[str], section: _Section) -> tuple[str, Comment | None]:
        """Gives each named quotation to its speaker. Returns the rest, and what it answers."""
        own: list[str] = []
        answered = None
        has_spoken = False
        number = 0
        while number < len(lines):
            line = lines[number]
            named = _ATTRIBUTION.match(line)
            if not named and not has_spoken:
                named = _HISTORY.match(line)
            quotation = _quotation_below(lines, number) if named else range(0)
            if named and quotation:
                comment = self._add_quoted(named, lines[quotation.start : quotation.stop], section)
                answered = answered or comment
                number = quotation.stop
                continue
            if own and own[-1].startswith(">") and line and not line.startswith(">"):
                own.append("")  # Or Markdown would read the line as more of the quotation.
            if line or (own and own[-1]):
                own.append(line)
            has_spoken = has_spoken or bool(line)
            number += 1
        if not any(line and not line.startswith(">") for line in own):
            return "", answered
        return "\n".join(own).strip("\n"), answered

    def _add_quoted(
        self, attribution: re.Match[str], quotation: list[str], section: _Section
    ) -> Comment | None:
        """Adds a quotation as a comment of the person named, after those that it quotes."""
        inner = [line[1:].removeprefix(" ") for line in quotation]
        words, parent = self._split_off_history(inner, section)
        if not words:
            return None
        groups = attribution.groupdict()
        url = groups.get("link") or groups.get("bare") or section.history_url
        return self._add(words, attribution["name"], url, section, parent)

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


def _quotation_below(lines: list[str], number: int) -> range:
    """Returns the numbers of the `>` lines under a line. One blank line may stand between."""
    start = number + 1
    if start < len(lines) and not lines[start]:
        start += 1
    end = start
    while end < len(lines) and lines[end].startswith(">"):
        end += 1
    return range(start, end)


def _sections(lines: list[str], html: str) -> tuple[list[str], list[_Section]]:
    """Returns the general comment's lines, and the inline sections in any of three styles."""
    general, rest = _split_at(lines, "INLINE COMMENTS")
    if rest:
        rest = [line for line in rest[1:] if not line.startswith("(Showing first ")]
        first = _first_filled(rest)
        if first.startswith(">"):
            return general, list(_quoted_sections(rest, html))
        if first.strip() != SECTION_RULER:
            return general, list(_indented_sections(rest))
        lines = general + textwrap.dedent("\n".join(rest)).split("\n")
    starts = _ruled_section_starts(lines)
    if not starts:
        return general, []
    sections = []
    for start, end in pairwise([*starts, len(lines)]):
        sections.append(_ruled_section(lines[start + 1 : end]))
    return lines[: starts[0]], sections


def _ruled_section_starts(lines: list[str]) -> list[int]:
    starts = []
    for number, (line, below) in enumerate(pairwise(lines)):
        if line == SECTION_RULER and PLACE.match(below):
            starts.append(number)
    return starts


def _ruled_section(lines: list[str]) -> _Section:
    """Reads "Comment at: path:line", the hunk, a ruler and the remark."""
    path, line = PLACE.findall(lines[0])[0]
    hunk, rest = _split_at(lines[1:], CODE_RULER)
    code = "\n".join(hunk).strip("\n") or None
    return _Section(rest[1:], path, int(line or 0), code)


def _quoted_sections(lines: list[str], html: str) -> Iterator[_Section]:
    """Yields the sections that open with "> path:line", as Phabricator writes them since 2016."""
    places = {}
    for number, line in enumerate(lines):
        place = _QUOTED_PLACE.match(line)
        if place and (number == 0 or not lines[number - 1]):
            places[number] = place
    urls: list[str | None] = _INLINE_LINK.findall(html)
    if len(urls) != len(places):
        urls = [None] * len(places)
    for (start, end), url in zip(pairwise([*places, len(lines)]), urls, strict=True):
        place, body = places[start], lines[start + 1 : end]
        section = _Section(path=place["path"], line=int(place["line"]))
        if place["name"]:
            # The link above a reply is that of the comment which it answers.
            section.history_url = url
            section.lines = [f"{place['name']} wrote:", *body]
        else:
            hunk, section.lines = _split_at(body, "")
            section.code = "\n".join(line[2:] for line in hunk).strip("\n") or None
            section.url = url
        yield section


def _indented_sections(lines: list[str]) -> Iterator[_Section]:
    """Yields the sections that open with an indented "path:line remark", as before 2016."""
    places = {}
    for number, line in enumerate(lines):
        place = _INDENTED_PLACE.match(line)
        if place:
            places[number] = place
    for start, end in pairwise([*places, len(lines)]):
        place = places[start]
        body = [place["remark"], *(line.removeprefix("  ") for line in lines[start + 1 : end])]
        yield _Section(body, place["path"], int(place["line"]))
