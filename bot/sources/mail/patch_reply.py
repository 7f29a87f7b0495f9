"""Replies to a patch on a list: each unquoted stretch is a remark on the quotation above it."""

import re
from collections import deque
from itertools import groupby

from bot.models import Comment, Review
from bot.sources.mail import phabricator
from bot.sources.mail.message import Mail
from bot.sources.mail.quoting import Reply, letter_body, read_reply
from bot.text.mail_history import Line

_FILE = re.compile(r"diff --git a/.+? b/(.+)|\+\+\+ (?:b/)?([^\s]+)")
_DIFF_START = re.compile(r"diff --git |\+\+\+ \S|@@ -\d|--- (?:a/|/dev/null)")
_DIFF_LINE = re.compile(r"@@ -\d|\+(?:\t|  |[^\d +]|\Z)|-\t")
_OWN_PATCH = re.compile(
    r"(?m)^(?:-+ ?(?:8<|>8).*|From [0-9a-f]{40} .*|From: .*@.*|Subject: .*|commit [0-9a-f]{40})$"
)
_CODE_LINES = 6


def read(mail: Mail) -> list[Review] | None:
    reply = read_reply(mail.text)
    lines, speakers = reply.lines, reply.speakers
    quoted = [line for line in lines if line.depth]
    notification_depth = _notification_depth(lines)
    is_tagged = re.search(r"\[[^\[\]]*(?:patch|differential)", mail.subject, re.IGNORECASE)
    quotes_diff = any(_DIFF_START.match(line.text) for line in quoted)
    quotes_diff = quotes_diff or sum(bool(_DIFF_LINE.match(line.text)) for line in quoted) > 1
    if not (is_tagged or notification_depth or quotes_diff):
        return None
    review = Review(review_title=mail.title or None)
    if not _is_reply(mail, lines, bool(speakers)):
        description = re.split(r"(?m)^(?:---|diff --git .*|-- ?)$", mail.text)[0]
        review.review_author = mail.sender
        review.review_description = letter_body(description.split("\n"), mail.sender) or None
        return [review] if review.review_title else []
    comments: list[Comment] = []
    if notification_depth or re.match(r"D\d+:", mail.title):
        review = phabricator.review_of(mail, _quoted_review_link(mail))
    if notification_depth:
        marks = re.compile(rf"(?: {{0,2}}>){{{notification_depth}}} ?")
        deep = [line.raw for line in lines if line.depth >= notification_depth]
        comments = phabricator.read_quoted(mail, [marks.sub("", raw, 1) for raw in deep], review)
    change_depth = notification_depth or _change_depth(lines, speakers)
    return [*comments, *_Conversation(mail, review, change_depth, comments).read(reply)]


def _is_reply(mail: Mail, lines: list[Line], has_attribution: bool) -> bool:
    if mail.says_reply:
        return True
    # Some lists strip "Re:". Patches and cover letters have In-Reply-To as well, and may quote.
    own = [line.text for line in lines if not line.depth]
    quotes = [line.text for line in lines if line.depth]
    if not quotes or "in-reply-to" not in mail.headers:
        return False
    if has_attribution or any(map(_DIFF_START.match, quotes)):
        return True
    is_series = re.search(r"\b0+/\d+\]", mail.subject)
    return not (is_series or any(map(_DIFF_START.match, own)))


def _notification_depth(lines: list[Line]) -> int:
    """The depth at which a Phabricator notification is quoted, or 0."""
    for line in lines:
        opens = re.match(
            r"[\w.-]+ (?:added (?:a comment|inline comments)|\w+ this revision)\.\Z", line.text
        )
        if line.depth and (opens or phabricator.PLACE.match(line.text)):
            return line.depth
    return 0


def _quoted_review_link(mail: Mail) -> str | None:
    number = re.match(r"D\d+(?=:)", mail.title)
    name = number[0] if number else r"D\d+"
    found = re.findall(rf"(https?://[\w.:/-]{{1,200}}/{name})\b", mail.text)
    return found[-1] if found else None


def _change_depth(lines: list[Line], speakers: dict[int, tuple[int, str | None]]) -> int:
    """The depth at which the patch or its description is quoted. Only shallower text is remark."""
    for pattern in (_DIFF_START, _DIFF_LINE):
        if depths := [line.depth for line in lines if line.depth and pattern.match(line.text)]:
            return max(depths)
    deepest = max(line.depth for line in lines) if lines else 0
    return max(1, min(deepest, max((depth for depth, _ in speakers.values()), default=1)))


class _Conversation:
    """Walks down a reply, keeping track of the file, the code and the remark under discussion."""

    def __init__(self, mail: Mail, review: Review, change_depth: int, quoted: list[Comment]):
        self._mail = mail
        self._review = review
        self._change_depth = change_depth
        self._quoted_at = {(comment.path, comment.line): comment for comment in quoted}
        self._names: dict[int, str | None] = {0: mail.sender}
        self._path: str | None = None
        self._line: int | None = None
        self._code: deque[str] = deque(maxlen=_CODE_LINES)
        self._in_diff = False
        self._above: dict[int, Comment] = {}
        self._url = mail.archived_at or review.review_url or mail.link

    def read(self, reply: Reply) -> list[Comment]:
        lines, speakers = reply.lines, reply.speakers
        comments = []
        for depth, run in groupby(range(len(lines)), lambda number: lines[number].depth):
            numbers = list(run)
            said = [lines[number].text for number in numbers if number not in reply.boilerplate]
            for number in numbers:
                if number in speakers:
                    self._names[speakers[number][0]] = speakers[number][1]
            if depth >= self._change_depth:
                self._follow_change(said)
            elif comment := self._remark(depth, said):
                comments.append(comment)
        return comments

    def _follow_change(self, said: list[str]) -> None:
        if not any(said):
            return
        self._above.clear()
        self._code.clear()
        for text in said:
            if file := _FILE.match(text):
                path = file[1] or file[2]
                self._path, self._in_diff = self._path if path == "/dev/null" else path, False
                self._code.clear()
            elif place := phabricator.PLACE.match(text):
                self._path, self._line = place["path"], int(place["line"] or 0) or None
                self._in_diff = True
                self._code.clear()
            elif text == phabricator.CODE_RULER:
                self._in_diff = False
            elif _DIFF_LINE.match(text) or (self._in_diff and text[:1] in (" ", "\t", "+", "-")):
                self._in_diff = True
                self._code.append(text)
        if answered := self._quoted_at.get((self._path, self._line)):
            self._above[self._change_depth] = answered

    def _remark(self, depth: int, said: list[str]) -> Comment | None:
        speaker = self._names.get(depth)
        body = letter_body(_without_patch(said), speaker)
        if not re.search(r"\w", body) or (depth and not speaker):
            return None
        parent = self._above.get(min((d for d in self._above if d > depth), default=0))
        comment = Comment(
            **self._review.model_dump(),
            author=speaker,
            quoted=depth > 0,
            created_at=None if depth else self._mail.date,
            path=self._path,
            line=self._line,
            code="\n".join(self._code) or None,
            body=body,
            url=self._url,
        )
        if parent and parent.quoted and parent.author != speaker:
            comment.reply_to = parent.derived_id()
        self._above = {d: other for d, other in self._above.items() if d > depth} | {depth: comment}
        return comment


def _without_patch(said: list[str]) -> list[str]:
    """A diff that a reviewer offers is part of the remark. A whole patch is not."""
    text = "\n".join(said)
    is_whole_patch = re.search(r"(?m)^Signed-off-by:|^ \d+ files? changed", text)
    if not is_whole_patch or not any(map(_DIFF_START.match, said)):
        return said
    start = _OWN_PATCH.search(text)
    return text[: start.start() if start else 0].split("\n")
