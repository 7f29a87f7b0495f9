"""Reads pull-request mail: GitHub's notifications, and the copies that relays post to lists."""

import html
import re
from dataclasses import dataclass, field
from functools import partial
from itertools import dropwhile

from bot import links
from bot.models import Comment, Review
from bot.sources.mail import banners, html_text, wrapped_links
from bot.sources.mail.message import Mail
from bot.sources.mail.phabricator import CODE_RULER, SECTION_RULER
from bot.sources.results import UnreadableError
from bot.text import segments

_NUMBER = re.compile(r"\s*\((?:PR )?#\d+\)\Z", re.IGNORECASE)
_VERDICT = r"(?:approved|requested changes (?:on|to)|commented on) this pull request\."
_HEADING = re.compile(
    r"(?:!\[[^\]]*\]\([^()]*\) ?)?"  # The HTML part may show the author's picture.
    rf"\**@?(?P<handle>[^\s*>]+)\** (?:(?P<verdict>{_VERDICT})|left a comment \[?\(\S+(?: ?<\S+>)?)"
)
_COMMENT_ANCHOR = re.compile(r"#(?:issuecomment|pullrequestreview|discussion_r)")
_REPOSITORY_TAG = re.compile(r"^\[[^\]/]+/[^\]]+\] ")
_SUMMARY_COPY = re.compile(r"\s*<!--[A-Z ]*PR SUMMARY COMMENT-->")
_PULL = re.compile(r"https?://\S+/pull/\d+\Z")
_RELAYED_EVENT = re.compile(r"https?://[^/\s]+/(?P<handle>\S+) (?P<event>.+)")
_RELAYED_SPEAKER = re.compile(r"(\S+) wrote:\Z")
_RELAYED_START = re.compile(
    rf"{SECTION_RULER}\Z|\S+ wrote:\Z|https?://[^/\s]+/[^/\s]+ [a-z_]+(?::| .*pull.*)\Z"
)
_FOOTER = re.compile(
    r"^(?:(?:-- ?|---|—)\n+)?(?:You are receiving this because.*\n)?"
    r"Reply to this email directly,?(?: or)?\s\[?view\sit\son\sGitHub"
    r"(?::\s*<?|\]\(|\s?[<(\[])(?P<url>http[^\s<>()\]]+)",
    re.MULTILINE,
)
_MESSAGE_ID = re.compile(
    r"<(?P<pull>[^/]+/[^/]+/pull/\d+)/?(?P<kind>[a-z_]+/?)?(?P<id>[^@]*)@(?P<host>[\w.-]+)>"
)
_ANCHORS = {"c": "issuecomment-", "r": "discussion_r", "review/": "pullrequestreview-"}
_OPENING = re.compile(r"(?m)^(?!>)(.*?)You can view, comment on, or merge this pull request online")
# A header, or a line of its addresses. A relay puts these in the body if a name has a line break.
_SPILLED_HEADER = re.compile(r"\Z|\s|[A-Z][\w-]+:(?: |\Z)|(?!http).*(?:=\?|[>,]\Z)")
_MERGED = re.compile(r"Merged #\d+ into \S+\.")
_STATUS = re.compile(
    r"(?:Merged|Closed|Reopened|Assigned) #\d+|@\S+ (?:pushed \d+ commit|requested)"
)

_PLACE = re.compile(
    r'\b(?:In|On)\s+<a\s[^<>]*?href="(?P<url>[^"]+)"[^<>]*>\s*(?P<path>[^<]+)</a>:'
    r"(?:\s*</p>\s*<pre[^<>]*>(?P<hunk>&gt;[^<]*)</pre>)?"
)
_INLINE_ANCHOR = re.compile(r"#(?:discussion_)?r\d+")
# The same, in a text that was made from the HTML part.
_PLACE_LINE = re.compile(r"(?:In|On) \[?(?P<path>.{1,500}?)(?:\]\(| ?[<(])(?P<url>http\S+)[)>] ?:")
_WHOLE_FILE = re.compile(r"On (\S*[./]\S+):")
_HUNK_START = re.compile(r">(?: [ +-].*| @@ .*| ?)\Z")
_HUNK_LINE = re.compile(r"[ +-]|@@ -\d|\\ No newline")
_LONE_HUNK_LINE = re.compile(r"> (?:@@ -\d|\+(?!1\b)|-[^ ]|-  )")
_LIST_OR_VOTE = re.compile(r" ?[-+] [^\s*]|[-+][01]\b|-{2,}[ >]|-{3,}\Z|->")

_APACHE_EVENT = (
    r"(?P<handle>\S+) (?P<event>(?:commented|edited|removed|opened|closed|merged) [a-zPR ,]+)#\d+:"
)
_APACHE_HEADING = re.compile(rf"\s*{_APACHE_EVENT}.*\n(?:.+\n)? ?URL: (?P<url>http\S+)")
_APACHE_FOOTER = re.compile(
    r"^ ?(?:-{2,}\n ?)?This is an automated message from the Apache Git Service", re.MULTILINE
)
# Until 2020 every line stood one space in, and until 2022 the path had a label.
_APACHE_PATH = re.compile(
    r"^(?P<margin> ?)#{10}\n ?(?:File path: )?(?P<path>.+?):?\n ?#{10}\n", re.M
)
_APACHE_LABEL = re.compile(r"^ ?Review [Cc]omment:$", re.MULTILINE)
_APACHE_TITLE = re.compile(r"\[PR\] (.+?)(?: [\[(][\w.-]+[\])])?\Z|\[GitHub\] .*?#\d+: (.+)")


@dataclass
class _ReviewPart:
    """One comment of a review. The general comment has only a remark."""

    remark: list[str] = field(default_factory=list)
    code: str | None = None
    path: str | None = None
    url: str | None = None


def read_notification(mail: Mail) -> list[Review] | None:
    """Reads a notification that GitHub sent. Returns None for other mail."""
    if "view it on GitHub" in mail.html and not _FOOTER.search(mail.text):
        mail = mail.with_text(html_text.to_markdown(html_text.parse(mail.html)))
    footers = list(_FOOTER.finditer(mail.text))
    if not footers:
        named = _MESSAGE_ID.match(mail.headers.get("message-id", ""))
        if named and named["kind"] in _ANCHORS:
            raise UnreadableError("is GitHub's mail without the footer that ends its comment")
        return None
    footer = footers[-1]  # A comment sent by mail may hold an earlier one.
    url = _link_of(mail, footer["url"])
    if "/pull/" not in url:
        return None
    is_run_together = "\nFrom:" in mail.text[footers[0].end() : footer.start()]
    if is_run_together and not segments.has_mail_history(mail.text[: footers[0].start()]):
        raise UnreadableError('holds several messages without a "From " line between them')
    has_exact_spaces = "-- " in mail.exact_lines
    mail = mail.part(0, mail.text.count("\n", 0, footer.start()))
    mail = mail.from_line(partial(_is_heading, mail)) or banners.without_banners(mail)
    text = mail.text
    review = _review_at(_REPOSITORY_TAG.sub("", mail.title), url)
    opening = _OPENING.search(text)
    if opening and not _COMMENT_ANCHOR.search(url):
        review.review_author = mail.headers.get("x-github-sender")
        review.review_description = text[: opening.end(1)].strip() or None
        return [review]
    is_status = _MERGED.fullmatch(text) or ("#" not in url and _STATUS.match(text))
    if is_status or "#event-" in url or "/files/" in url:
        ended = re.match(r"(Merged|Closed) #\d+", text)
        if ended:
            review.review_state = "merged" if ended[1] == "Merged" else "closed"
            review.review_closed_at = mail.date
        return [review]
    return [review, *_notified_comments(mail, review, url, has_exact_spaces)]


def read_relayed(mail: Mail) -> list[Review] | None:
    """Reads one event that a relay posted to a list. Returns None for other mail."""
    if _NUMBER.search(mail.subject) and not mail.has_reply_prefix:
        mail = _relayed_part(mail)
    lines = list(dropwhile(_SPILLED_HEADER.match, mail.text.strip().split("\n")))
    if not lines:
        return None
    event = _RELAYED_EVENT.match(lines[0])
    url = lines[0].rpartition(" ")[2]
    if not (event and _PULL.match(url)):
        url = lines[-1]
    if not _PULL.match(url):
        return None
    if lines[-1] == url:
        lines.pop()
    review = _review_at(mail.title, url)
    code = None
    if not event:
        code, lines = _split_relayed_hunk(lines)
        speaker = _RELAYED_SPEAKER.match(lines[0]) if lines else None
        if not speaker or any(lines[1:2]):
            return None
        author = speaker[1]
    elif re.match(rf"{_VERDICT}|commented:", event["event"]):
        author = event["handle"]
    else:
        if event["event"].startswith("created"):
            summary = re.split(r"(?m)^>?From [0-9a-f]{40} ", "\n".join(lines[1:]))[0]
            review.review_author = event["handle"]
            review.review_description = summary.strip() or None
        return [review]
    body = "\n".join(lines[1:])
    if not has_own_words(body) or _SUMMARY_COPY.match(body):
        return [review]
    comment = _comment_in(mail, review, author, body, url)
    comment.code = code
    return [comment]


def read_apache(mail: Mail) -> list[Review] | None:
    """Reads one event that Apache's relay, GitBox, posted. Returns None for other mail."""
    if _APACHE_TITLE.match(mail.title) and _APACHE_FOOTER.search(mail.text):
        mail = mail.from_line(re.compile(_APACHE_EVENT).match) or mail
    heading = _APACHE_HEADING.match(mail.text)
    if not heading:
        return None
    url, event = heading["url"], heading["event"]
    wrapped_links.check_is_plain(url)
    title = _APACHE_TITLE.match(mail.title)
    review = _review_at(title[1] or title[2] if title else "", url)
    if not review.review_url:
        return []  # It is about an issue or a commit.
    text = _APACHE_FOOTER.split(mail.text[heading.end() :])[0]
    if event.startswith("opened"):
        review.review_author = heading["handle"]
        review.review_description = _unindented(text) or None
    elif event.startswith(("merged", "closed")):
        review.review_state = "merged" if event.startswith("merged") else "closed"
        review.review_closed_at = mail.date
    if not event.startswith(("commented", "edited")):
        return [review]
    comments = _apache_comments(mail, review, heading["handle"], text, url)
    for comment in comments:
        comment.author_name = None  # The sender is the relay.
        if event.startswith("edited"):
            comment.created_at, comment.updated_at = None, mail.date
    return [review, *comments]


def has_own_words(body: str) -> bool:
    """Tells whether a text has more than quotations."""
    return any(line.strip() and not line.startswith(">") for line in body.split("\n"))


def _review_at(title: str, url: str) -> Review:
    """Returns the pull request that a link leads into."""
    review = Review(review_title=_NUMBER.sub("", title) or None)
    link = links.review_in(url)
    if link:
        review.review = link.name
        review.review_url = link.url
    return review


def _comment_in(mail: Mail, review: Review, author: str | None, body: str, url: str) -> Comment:
    """Returns a comment that this mail reports."""
    return Comment(
        **review.model_dump(),
        author=author,
        author_name=mail.sender if mail.sender != author else None,
        is_bot=(author or "").endswith("[bot]"),  # GitHub allows this ending to apps alone.
        created_at=mail.date,
        body=body.strip("\n"),
        url=url,
    )


def _link_of(mail: Mail, url: str) -> str:
    """Returns the footer's link. Where a gateway has replaced it, the Message-ID gives it."""
    named = _MESSAGE_ID.match(mail.headers.get("message-id", ""))
    if not named:
        wrapped_links.check_is_plain(url)
    elif not re.match(rf"https?://[^/]+/{re.escape(named['pull'])}\b", url, re.IGNORECASE):
        anchor = f"#{_ANCHORS.get(named['kind'], 'event-')}{named['id']}" if named["kind"] else ""
        return f"https://{named['host']}/{named['pull']}{anchor}"
    return _without_query(url)


def _is_heading(mail: Mail, line: str) -> bool:
    heading = _HEADING.fullmatch(line)
    sender = mail.headers.get("x-github-sender")
    return bool(heading and (not sender or sender.startswith(heading["handle"].split("[")[0])))


def _relayed_part(mail: Mail) -> Mail:
    """Returns a relayed event without what a gateway has put above and below it."""
    lines = mail.text.split("\n")
    ends = [number for number, line in enumerate(lines) if _PULL.match(line)]
    if not ends:
        wrapped_links.check_is_plain(lines[-1])
    mail = mail.part(0, ends[-1] + 1) if ends else mail
    return mail.from_line(_RELAYED_START.match) or mail


def _split_relayed_hunk(lines: list[str]) -> tuple[str | None, list[str]]:
    """Returns the hunk that an inline comment opens with, if any, and the lines below it."""
    if lines[:1] != [SECTION_RULER] or CODE_RULER not in lines:
        return None, lines
    ruler = lines.index(CODE_RULER)
    code = "\n".join(lines[1:ruler]).strip("\n")
    return code or None, lines[ruler + 1 :]


def _notified_comments(
    mail: Mail, review: Review, url: str, has_exact_spaces: bool
) -> list[Comment]:
    """Returns the comments in a notification that is cut off at its footer."""
    author = mail.headers.get("x-github-sender")
    lines = mail.exact_lines
    heading = _HEADING.fullmatch(lines[0].strip())
    if heading:
        author = author or heading["handle"]
        lines = lines[1:]
    if (heading and heading["verdict"]) or "#discussion_r" in url:
        sections = _split_review(lines, mail.html, has_exact_spaces=has_exact_spaces)
    else:
        sections = [_ReviewPart(remark=[line.rstrip() for line in lines])]
    comments = []
    for section in sections:
        body = _without_history(section.remark)
        if has_own_words(body):
            comment = _comment_in(mail, review, author or mail.sender, body, section.url or url)
            comment.path = section.path
            comment.code = section.code
            comments.append(comment)
    return comments


def _without_history(remark: list[str]) -> str:
    """Joins a remark's lines. One that was sent by mail loses the earlier mail below it."""
    body = "\n".join(remark)
    if not segments.has_mail_history(body):
        return body
    parts = segments.split_segments(body)
    ends = [part.end for part in parts if part.kind != "quote"]
    return body[: max(ends, default=0)]


def _without_query(url: str) -> str:
    """Returns a link without its query, in which GitHub puts a token of the recipient's."""
    return re.sub(r"\?[^#]*", "", url)


def _split_review(lines: list[str], html_part: str, *, has_exact_spaces: bool) -> list[_ReviewPart]:
    """Returns the general comment, which may be empty, and then each inline comment.

    The text gives an inline comment as a hunk, an empty line and the remark. Only the hunk's first
    line has `> `. The HTML part, if there is one, repeats each hunk with its path and link.
    `has_exact_spaces` says that no editor has changed the spaces at the ends of the lines.
    """
    if sections := _split_at_places(lines):
        return sections
    places = [
        place
        for place in _PLACE.finditer(html_part)
        if place["hunk"] or _INLINE_ANCHOR.search(place["url"])
    ]
    trimmed = [line.rstrip() for line in lines]
    sections = _split_by_html(trimmed, places)
    if not sections and has_exact_spaces:
        sections = _split_by_shape(lines, has_exact_spaces=True)
    elif not sections:
        sections = _split_by_shape(trimmed, has_exact_spaces=False)
    if len(places) == len(sections) - 1:
        for section, place in zip(sections[1:], places, strict=True):
            section.url = _inline_link(html.unescape(place["url"]))
            section.path = html.unescape(place["path"])
    return sections


def _inline_link(url: str) -> str | None:
    """Returns the link of an inline comment, unless a gateway has replaced it."""
    return _without_query(url) if _INLINE_ANCHOR.search(url) else None


def _split_at_places(lines: list[str]) -> list[_ReviewPart]:
    """Splits a text that was made from the HTML part. Returns nothing for GitHub's own text."""
    sections = [_ReviewPart()]
    number = 0
    while number < len(lines):
        place = _PLACE_LINE.fullmatch(lines[number].strip())
        start = _next_filled(lines, number + 1) if place else number
        has_hunk = start < len(lines) and _HUNK_START.match(lines[start])
        if not place or not (has_hunk or _INLINE_ANCHOR.search(place["url"])):
            sections[-1].remark.append(lines[number].rstrip())
            number += 1
            continue
        above = sections[-1].remark
        while above and not above[-1].strip("-_"):
            above.pop()  # A ruler stands above each place.
        is_on_lines = has_hunk and place[0].startswith("In")
        number = _diff_lines_end(lines, start + 1) if is_on_lines else start
        code = "\n".join(line.rstrip() for line in lines[start:number])[2:].rstrip()
        sections.append(_ReviewPart([], code or None, place["path"], _inline_link(place["url"])))
    return sections if len(sections) > 1 else []


def _split_by_html(lines: list[str], places: list[re.Match[str]]) -> list[_ReviewPart]:
    """Looks up the hunks of the HTML part in the text. Returns nothing if one is missing."""
    if not places:
        return []
    text = "\n" + "\n".join(lines) + "\n\n"
    sections = [_ReviewPart()]
    position = 0
    for place in places:
        hunk = html.unescape(place["hunk"] or f"On {place['path']}:").lstrip("\r\n")
        hunk = "\n".join(line.rstrip() for line in re.split(r"\r\n?|\n", hunk)).rstrip()
        start = text.find(f"\n{hunk}\n\n", position)
        if start < 0:
            return []
        sections[-1].remark = text[position:start].split("\n")
        sections.append(_ReviewPart())
        if place["hunk"]:
            sections[-1].code = hunk[2:] or None
        position = start + len(hunk) + 2
    sections[-1].remark = text[position:].split("\n")
    return sections


def _split_by_shape(lines: list[str], *, has_exact_spaces: bool) -> list[_ReviewPart]:
    """Splits the text where a paragraph has the shape of a hunk or names a whole file."""
    sections = [_ReviewPart()]
    awaits_remark = False
    number = 0
    while number < len(lines):
        line = lines[number].rstrip()
        opens_paragraph = number == 0 or not lines[number - 1].strip()
        if opens_paragraph and not awaits_remark:
            whole_file = _WHOLE_FILE.fullmatch(line)
            end = _hunk_end(lines, number, has_exact_spaces)
            if whole_file:
                sections.append(_ReviewPart(path=whole_file[1]))
                end = number + 1
            elif end > number:
                code = "\n".join(row.rstrip() for row in lines[number:end])
                sections.append(_ReviewPart(code=code[2:].rstrip() or None))
            if end > number:
                awaits_remark = True
                number = end
                continue
        sections[-1].remark.append(line)
        awaits_remark = awaits_remark and not line
        number += 1
    return sections


def _hunk_end(lines: list[str], start: int, has_exact_spaces: bool) -> int:
    """Returns the number of the line below the hunk at `start`, or `start` if none is there."""
    if not _HUNK_START.match(lines[start]):
        return start
    end = _diff_lines_end(lines, start + 1)
    if end < len(lines) and lines[end]:
        return start  # A quotation, with more of it or the answer right below.
    while not has_exact_spaces:
        # An empty line of context has lost its one space, and looks like the end of the hunk.
        below = _next_filled(lines, end)
        below_end = _diff_lines_end(lines, below)
        if not _continues_hunk(lines, below, below_end):
            break
        end = below_end
    is_hunk = end > start + 1 or bool(_LONE_HUNK_LINE.match(lines[start]))
    # Empty lines of context at the end of a hunk leave more than one empty line below it.
    is_hunk = is_hunk or (not has_exact_spaces and _next_filled(lines, end) > end + 1)
    if not is_hunk or _next_filled(lines, end) == len(lines):
        return start
    return end


def _continues_hunk(lines: list[str], start: int, end: int) -> bool:
    """Tells whether a run of lines that begin like a diff's is code, and not the remark."""
    following = _next_filled(lines, end)
    if end == start or following in (end, len(lines)):
        return False
    if (
        _HUNK_START.match(lines[following])
        and _diff_lines_end(lines, following + 1) > following + 1
    ):
        return False  # The next hunk follows, so this must be the remark.
    return not _LIST_OR_VOTE.match(lines[start])


def _diff_lines_end(lines: list[str], start: int) -> int:
    while start < len(lines) and _HUNK_LINE.match(lines[start]):
        start += 1
    return start


def _next_filled(lines: list[str], start: int) -> int:
    while start < len(lines) and not lines[start].strip():
        start += 1
    return start


def _apache_comments(mail: Mail, review: Review, handle: str, text: str, url: str) -> list[Comment]:
    """Returns the remark in the discussion, or each remark on code."""
    above, *parts = _APACHE_PATH.split(text)
    if above.strip() or not parts:
        body = _unindented(text)
        return [_comment_in(mail, review, handle, body, url)] if has_own_words(body) else []
    comments = []
    for margin, path, section in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        label = _APACHE_LABEL.search(section)
        body = _unindented(section[label.end() :]) if label else ""
        if label and has_own_words(body):
            comment = _comment_in(mail, review, handle, body, url)
            hunk = [line.removeprefix(margin) for line in section[: label.start()].split("\n")]
            comment.path = path
            comment.code = "\n".join(hunk).strip("\n") or None
            comments.append(comment)
        url = review.any_link()  # The mail's link leads to its first remark alone.
    return comments


def _unindented(text: str) -> str:
    """Takes off the three spaces that the relay puts before each line."""
    return re.sub(r"(?m)^ {1,3}", "", text).strip()
