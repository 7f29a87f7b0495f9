"""Reads replies to a patch on a list. Each unquoted run of lines remarks on the quote above it."""

import re
from collections import deque
from itertools import groupby

from bot.models import Comment, Review
from bot.sources.mail import banners, phabricator
from bot.sources.mail.message import Mail
from bot.sources.mail.quoting import MailReply, read_reply, strip_boilerplate
from bot.text.mail_history import ReplyLine

_FILE = re.compile(r"diff --git a/.+? b/(.+)|\+\+\+ (?:b/)?([^\s]+)")
_DIFF_START = re.compile(r"diff --git |\+\+\+ \S|@@ -\d|--- (?:a/|/dev/null)")
_DIFF_LINE = re.compile(r"@@ -\d|\+(?:\t|  |[^\d +]|\Z)|-\t")
_OWN_PATCH = re.compile(
    r"(?m)^(?:-+ ?(?:8<|>8).*|From [0-9a-f]{40} .*|From: .*@.*|Subject: .*|commit [0-9a-f]{40})$"
)
_REVIEW_TAG = re.compile(r"\[[^\[\]]*(?:patch|differential)", re.IGNORECASE)
_PHABRICATOR_ACTION = re.compile(
    r"[\w.-]+ (?:added (?:a comment|inline comments)|\w+ this revision)\.\Z"
)
_CODE_LINES = 6


def read(mail: Mail) -> list[Review] | None:
    """Reads a patch or a reply to one. Returns None for other mail."""
    mail = banners.without_banners(mail)
    reply = read_reply(mail.text)
    notification_depth = _notification_depth(reply.lines)
    if not (_REVIEW_TAG.search(mail.subject) or notification_depth or _quotes_diff(reply.lines)):
        return None
    review = Review(review_title=mail.title or None)
    if not _is_reply(mail, reply.lines, has_attribution=bool(reply.speakers)):
        if not review.review_title:
            return []
        description = re.split(r"(?m)^(?:---|diff --git .*|-- ?)$", mail.text)[0]
        review.review_author = mail.sender
        review.review_description = strip_boilerplate(description.split("\n"), mail.sender) or None
        return [review]
    if notification_depth or re.match(r"D\d+:", mail.title):
        review = phabricator.review_of(mail, _quoted_review_link(mail))
    quoted: list[Comment] = []
    if notification_depth:
        quoted = phabricator.read_quoted(mail, _unquote(reply.lines, notification_depth), review)
    change_depth = notification_depth or _change_depth(reply)
    return [*quoted, *_ReplyReader(mail, review, change_depth, quoted).read(reply)]


def _quotes_diff(lines: list[ReplyLine]) -> bool:
    quoted = [line.text for line in lines if line.depth]
    if any(_DIFF_START.match(text) for text in quoted):
        return True
    return sum(1 for text in quoted if _DIFF_LINE.match(text)) > 1


def _unquote(lines: list[ReplyLine], depth: int) -> list[str]:
    """Returns the lines that are quoted at least `depth` deep, with that many `>` taken off."""
    prefix = re.compile(rf"(?: {{0,2}}>){{{depth}}} ?")
    return [prefix.sub("", line.raw, count=1) for line in lines if line.depth >= depth]


def _is_reply(mail: Mail, lines: list[ReplyLine], has_attribution: bool) -> bool:
    """Tells a reply from a patch or a cover letter."""
    if mail.has_reply_prefix:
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


def _notification_depth(lines: list[ReplyLine]) -> int:
    """Returns the depth at which a Phabricator notification is quoted, or 0."""
    for line in lines:
        if not line.depth:
            continue
        if _PHABRICATOR_ACTION.match(line.text) or phabricator.PLACE.match(line.text):
            return line.depth
    return 0


def _quoted_review_link(mail: Mail) -> str | None:
    number = re.match(r"D\d+(?=:)", mail.title)
    name = number[0] if number else r"D\d+"
    found = re.findall(rf"(https?://[\w.:/-]{{1,200}}/{name})\b", mail.text)
    return found[-1] if found else None


def _change_depth(reply: MailReply) -> int:
    """Returns the depth at which the patch or its description is quoted. Remarks are shallower."""
    for pattern in (_DIFF_START, _DIFF_LINE):
        depths = [line.depth for line in reply.lines if line.depth and pattern.match(line.text)]
        if depths:
            return max(depths)
    deepest_line = max((line.depth for line in reply.lines), default=0)
    deepest_speaker = max((speaker.depth for speaker in reply.speakers.values()), default=1)
    return max(1, min(deepest_line, deepest_speaker))


class _ReplyReader:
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
        self._has_spoken = False
        # By depth, the latest remarks that the next one may answer.
        self._above: dict[int, Comment] = {}
        self._url = mail.archived_at or review.review_url or mail.link

    def read(self, reply: MailReply) -> list[Comment]:
        """Returns a comment for each run of lines that is shallower than the change."""
        comments: list[Comment] = []
        depth_above = 0
        for depth, run in groupby(enumerate(reply.lines), lambda numbered: numbered[1].depth):
            said = []
            for number, line in run:
                speaker = reply.speakers.get(number)
                if speaker:
                    self._names[speaker.depth] = speaker.name
                if number not in reply.boilerplate:
                    said.append(line.text)
            # Below the last quotation may stand the small print of a reply that was written on top.
            is_below_all = number == len(reply.lines) - 1 and self._has_spoken
            is_answer = depth < depth_above and not is_below_all
            depth_above = depth
            if depth >= self._change_depth:
                self._follow_change(said)
                continue
            self._has_spoken = self._has_spoken or (not depth and any(said))
            comment = self._remark(depth, said, is_answer)
            if comment:
                comments.append(comment)
        return comments

    def _follow_change(self, said: list[str]) -> None:
        """Notes the file, the line and the code that a quoted part of the change shows."""
        if not any(said):
            return
        self._above.clear()
        self._code.clear()
        for text in said:
            file = _FILE.match(text)
            place = phabricator.PLACE.match(text)
            if file:
                path = file[1] or file[2]
                if path != "/dev/null":
                    self._path = path
                self._in_diff = False
                self._code.clear()
            elif place:
                self._path = place["path"]
                self._line = int(place["line"] or 0) or None
                self._in_diff = True
                self._code.clear()
            elif text == phabricator.CODE_RULER:
                self._in_diff = False
            elif _DIFF_LINE.match(text) or (self._in_diff and text[:1] in (" ", "\t", "+", "-")):
                self._in_diff = True
                self._code.append(text)
        answered = self._quoted_at.get((self._path, self._line))
        if answered:
            self._above[self._change_depth] = answered

    def _remark(self, depth: int, said: list[str], is_answer: bool) -> Comment | None:
        speaker = self._names.get(depth)
        body = strip_boilerplate(_without_patch(said), speaker, is_answer)
        if not re.search(r"\w", body) or (depth and not speaker):
            return None
        self._above = {other: remark for other, remark in self._above.items() if other > depth}
        parent = self._above.get(min(self._above, default=0))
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
        self._above[depth] = comment
        return comment


def _without_patch(said: list[str]) -> list[str]:
    """Cuts off a whole patch. A diff that a reviewer merely offers stays part of the remark."""
    text = "\n".join(said)
    is_whole_patch = re.search(r"(?m)^Signed-off-by:|^ \d+ files? changed", text)
    if not is_whole_patch or not any(map(_DIFF_START.match, said)):
        return said
    start = _OWN_PATCH.search(text)
    if not start:
        return []
    return text[: start.start()].split("\n")
