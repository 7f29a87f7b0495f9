"""Reads pull-request mail: GitHub's notifications, and the copies that a relay posts to a list."""

import re
from itertools import dropwhile

from bot import links
from bot.models import Comment, Review
from bot.sources.mail.github_hunks import Section, split_review, without_query
from bot.sources.mail.message import Mail
from bot.sources.mail.phabricator import CODE_RULER, SECTION_RULER
from bot.text import segments

_NUMBER = re.compile(r"\s*\((?:PR )?#\d+\)\Z", re.IGNORECASE)
_VERDICT = r"(?:approved|requested changes (?:on|to)|commented on) this pull request\."
_HEADING = re.compile(rf"@?(?P<handle>\S+) (?:(?P<verdict>{_VERDICT})|left a comment \(\S+\))")
_COMMENT_ANCHOR = re.compile(r"#(?:issuecomment|pullrequestreview|discussion_r)")
_REPOSITORY_TAG = re.compile(r"^\[[^\]/]+/[^\]]+\] ")
_SUMMARY_COPY = re.compile(r"\s*<!--[A-Z ]*PR SUMMARY COMMENT-->")
_PULL = re.compile(r"https?://\S+/pull/\d+\Z")
_RELAYED_EVENT = re.compile(r"https?://[^/\s]+/(?P<handle>\S+) (?P<event>.+)")
_RELAYED_SPEAKER = re.compile(r"(\S+) wrote:\Z")
_FOOTER = re.compile(
    r"^(?:(?:-- ?|---|—)\n)?(?:You are receiving this because.*\n)?"
    r"Reply to this email directly,? or view it on GitHub:\s*(?P<url>http\S+)",
    re.MULTILINE,
)
_OPENING = re.compile(r"(?m)^(?!>)(.*?)You can view, comment on, or merge this pull request online")
# A line of a list of addresses, or a header. A relay spills them into the body when a name breaks.
_SPILLED_HEADER = re.compile(r"\Z|\s|[A-Z][\w-]+:(?: |\Z)|(?!http).*(?:=\?|[>,]\Z)")
_STATUS = re.compile(
    r"(?:Merged|Closed|Reopened|Assigned) #\d+|@\S+ (?:pushed \d+ commit|requested)"
)


def review_at(title: str, url: str) -> Review:
    """Returns the pull request that a link leads into."""
    review = Review(review_title=_NUMBER.sub("", title) or None)
    link = links.review_in(url)
    if link:
        review.review = link.name
        review.review_url = link.url
    return review


def comment_in(mail: Mail, review: Review, author: str | None, body: str, url: str) -> Comment:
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


def has_own_words(body: str) -> bool:
    """Tells whether a text holds more than quotations."""
    return any(line.strip() and not line.startswith(">") for line in body.split("\n"))


def read_relayed(mail: Mail) -> list[Review] | None:
    """Reads one event that a relay posted to a list. Returns None for other mail."""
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
    review = review_at(mail.title, url)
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
    comment = comment_in(mail, review, author, body, url)
    comment.code = code
    return [comment]


def _split_relayed_hunk(lines: list[str]) -> tuple[str | None, list[str]]:
    """Returns the hunk that an inline comment opens with, if any, and the lines below it."""
    if lines[:1] != [SECTION_RULER] or CODE_RULER not in lines:
        return None, lines
    ruler = lines.index(CODE_RULER)
    code = "\n".join(lines[1:ruler]).strip("\n")
    return code or None, lines[ruler + 1 :]


def read_notification(mail: Mail) -> list[Review] | None:
    """Reads a notification that GitHub sent. Returns None for other mail."""
    footers = list(_FOOTER.finditer(mail.text))
    if not footers:
        return None
    footer = footers[-1]  # A comment sent by mail may hold an earlier one.
    text = mail.text[: footer.start()].rstrip("\n")
    url = without_query(footer["url"])
    if "/pull/" not in url:
        return None
    review = review_at(_REPOSITORY_TAG.sub("", mail.title), url)
    opening = _OPENING.search(text)
    if opening and not _COMMENT_ANCHOR.search(url):
        review.review_author = mail.headers.get("x-github-sender")
        review.review_description = text[: opening.end(1)].strip() or None
        return [review]
    if "#event-" in url or ("#" not in url and _STATUS.match(text)) or "/files/" in url:
        ended = re.match(r"(Merged|Closed) #\d+", text)
        if ended:
            review.review_state = "merged" if ended[1] == "Merged" else "closed"
            review.review_closed_at = mail.date
        return [review]
    return [review, *_notified_comments(mail, review, text, url)]


def _notified_comments(mail: Mail, review: Review, text: str, url: str) -> list[Comment]:
    """Returns the comments in `text`, which is the notification down to its footer."""
    author = mail.headers.get("x-github-sender")
    lines = mail.exact_lines[: text.count("\n") + 1]
    heading = _HEADING.fullmatch(lines[0].rstrip())
    if heading:
        author = author or heading["handle"]
        lines = lines[1:]
    if (heading and heading["verdict"]) or "#discussion_r" in url:
        sections = split_review(lines, mail.html, has_exact_spaces="-- " in mail.exact_lines)
    else:
        sections = [Section(remark=[line.rstrip() for line in lines])]
    comments = []
    for section in sections:
        body = _without_history(section.remark)
        if has_own_words(body):
            comment = comment_in(mail, review, author or mail.sender, body, section.url or url)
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
