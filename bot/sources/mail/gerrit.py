"""Reads Gerrit's mail about a change: the message above, and the comments on files below it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot import links
from bot.models import Review
from bot.sources.mail import wrapped_links
from bot.sources.mail.message import Mail
from bot.sources.results import UnreadableError

_FOOTER = re.compile(r"^--\n(?:To view, visit|To unsubscribe|\n?Gerrit-)", re.MULTILINE)
_FOOTER_FIELD = re.compile(r"^(Gerrit-[\w-]+|To view, visit):? (.+)", re.MULTILINE)
_SUBJECT = re.compile(r"^Change subject: (?P<subject>.*)\n(?:.+\n)?\.{60,}$", re.MULTILINE)
_SPEAKER = re.compile(
    r"^(.{1,200}?) has (?:posted comments on|abandoned|restored) this change", re.MULTILINE
)
_STATUS_BY_KIND = {"merged": "MERGED", "abandon": "ABANDONED"}

# A title names a file. Gerrit has put a link above it, and before that a row of dots.
_TITLE = re.compile(
    r"(?<=\n\n)(?:(?:http\S+|\.{20,})\n)?"
    r"(?:File (?P<path>.+?)|Commit Message|Merge List|Patchset):?\n"
    r"(?=\n{0,3}(?:Robot Comment from .*\n\n?)?(?:http\S+(?: :)?\n)?(?:PS\d+[,:]|Line \d+:))"
)
_COMMENT = re.compile(
    r"(?:\A|(?<=\n\n))(?P<robot>Robot Comment from .*\n\n?)?(?:(?P<url>http\S+)(?: :)?\n)?"
    r"(?P<code>PS\d+(?:, Line \d+)?:.*\n(?: +:(?: .*)?\n)*|(?:Line \d+:.*\n)+)"
)
_LINE_NUMBER = re.compile(r"(?:PS\d+, )?Line (\d{1,9}):")
# Gerrit quotes the start of the answered comment on one line, unless the answer quotes by itself.
_ANSWERED = re.compile(r"\A> .*\n(?=[^>\n])")


@dataclass
class _Remark:
    """One comment on a file or a patch set."""

    text: str
    path: str
    url: str | None
    line: int | None
    code: list[str]


def read(mail: Mail) -> list[Review] | None:
    """Reads a notification that Gerrit sent. Returns None for other mail."""
    footers = list(_FOOTER.finditer(mail.text))
    end = footers[-1].start() if footers else len(mail.text)
    fields = {name.lower(): value for name, value in _FOOTER_FIELD.findall(mail.text, end)}
    kind = mail.headers.get("x-gerrit-messagetype")
    if not kind and not mail.has_reply_prefix:
        kind = fields.get("gerrit-messagetype")
    if not kind:
        return None
    link = mail.headers.get("x-gerrit-changeurl") or fields.get("to view, visit")
    project = mail.headers.get("x-gerrit-project") or fields.get("gerrit-project")
    subject = _SUBJECT.search(mail.text, 0, end)
    if mail.is_html_only and not subject and kind == "comment":
        raise UnreadableError("is Gerrit's mail without its text part")
    if not (link and project and subject):
        return []
    # Imported late, so that other mail is read without loading the forges.
    from bot.forges.gerrit.payloads import Account
    from bot.forges.payloads import as_hunk
    from bot.sources.exports import gerrit

    link = link.strip("<> ").partition("?")[0]
    wrapped_links.check_is_plain(link)
    review = gerrit.to_review(link, project, subject["subject"], _STATUS_BY_KIND.get(kind, ""), "")
    review.review_author = fields.get("gerrit-owner", "").partition(" <")[0] or None
    if review.review_state:
        review.review_closed_at = mail.date
    speaker = _SPEAKER.search(mail.text, 0, subject.start())
    if not speaker:
        return [review]
    author = Account(name=speaker[1])
    message, *by_file = _TITLE.split(mail.text[subject.end() : end] + "\n")
    comments = [gerrit.log_comment(review, link, author, message.strip(), mail.date)]
    for remark in _remarks(by_file):
        url = remark.url or link
        if links.host_of(url) != links.host_of(link):
            url = link  # A gateway has replaced it.
        comment = gerrit.inline_comment(review, url, author, remark.text, remark.path, remark.line)
        if comment:
            comment.created_at = mail.date
            if remark.line:
                comment.code = as_hunk(remark.line, remark.code)
        comments.append(comment)
    return [review, *filter(None, comments)]


def _remarks(by_file: list[str]) -> Iterator[_Remark]:
    """Yields people's remarks from paths and their sections, which alternate in the list."""
    for path, section in zip(by_file[::2], by_file[1::2], strict=True):
        section = section.lstrip("\n")
        starts = list(_COMMENT.finditer(section))
        if any(start["url"] for start in starts):
            # Where Gerrit links its comments, a bare "Line 3:" is part of a remark.
            starts = [start for start in starts if start["url"] or start["code"].startswith("PS")]
        ends = [start.start() for start in starts[1:]] + [len(section)]
        for start, end in zip(starts, ends, strict=False):
            if not start["robot"]:
                yield _remark(start, section[start.end() : end].strip("\n"), path)


def _remark(start: re.Match[str], text: str, path: str | None) -> _Remark:
    lines = start["code"].rstrip("\n").split("\n")
    if lines[0].startswith("Line"):
        # Until 2016 numbered lines of context stood above and below the remark.
        lines = lines[-1:]
        text = re.sub(r"\nLine \d+:.*\Z", "", text)
    number = _LINE_NUMBER.match(lines[0])
    if "\n>" not in text:
        text = _ANSWERED.sub("", text)
    return _Remark(
        text=text,
        path=path or "/",  # The API's paths for what is no file begin like this.
        url=start["url"] and start["url"].partition("?")[0],
        line=int(number[1]) if number else None,
        code=[line.partition(":")[2].removeprefix(" ") for line in lines],
    )
