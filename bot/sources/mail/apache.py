"""Reads the pull-request mail that Apache's relay, GitBox, posts to a project's lists."""

import re

from bot.models import Comment, Review
from bot.sources.mail.github import comment_in, has_own_words, review_at
from bot.sources.mail.message import Mail

_HEADING = re.compile(
    r"\s*(?P<handle>\S+) (?P<event>(?:commented|edited|removed|opened|closed|merged) [a-zPR ,]+)"
    r"#\d+:.*\n(?:.+\n)? ?URL: (?P<url>http\S+)"
)
_FOOTER = re.compile(
    r"^ ?(?:-{2,}\n ?)?This is an automated message from the Apache Git Service", re.MULTILINE
)
# Until 2020 every line stood one space in, and until 2022 the path had a label.
_PATH = re.compile(r"^(?P<margin> ?)#{10}\n ?(?:File path: )?(?P<path>.+?):?\n ?#{10}\n", re.M)
_REMARK_LABEL = re.compile(r"^ ?Review [Cc]omment:$", re.MULTILINE)
_TITLE = re.compile(r"\[PR\] (.+?)(?: [\[(][\w.-]+[\])])?\Z|\[GitHub\] .*?#\d+: (.+)")


def read(mail: Mail) -> list[Review] | None:
    """Reads one event on a pull request. Returns None for other mail."""
    heading = _HEADING.match(mail.text)
    if not heading:
        return None
    url, event = heading["url"], heading["event"]
    title = _TITLE.match(mail.title)
    review = review_at(title[1] or title[2] if title else "", url)
    if not review.review_url:
        return []  # It is about an issue or a commit.
    text = _FOOTER.split(mail.text[heading.end() :])[0]
    if event.startswith("opened"):
        review.review_author = heading["handle"]
        review.review_description = _unindented(text) or None
    elif event.startswith(("merged", "closed")):
        review.review_state = "merged" if event.startswith("merged") else "closed"
        review.review_closed_at = mail.date
    if not event.startswith(("commented", "edited")):
        return [review]
    comments = _comments(mail, review, heading["handle"], text, url)
    for comment in comments:
        comment.author_name = None  # The sender is the relay.
        if event.startswith("edited"):
            comment.created_at, comment.updated_at = None, mail.date
    return [review, *comments]


def _comments(mail: Mail, review: Review, handle: str, text: str, url: str) -> list[Comment]:
    """Returns the remark in the discussion, or each remark on code."""
    above, *parts = _PATH.split(text)
    if above.strip() or not parts:
        body = _unindented(text)
        return [comment_in(mail, review, handle, body, url)] if has_own_words(body) else []
    comments = []
    for margin, path, section in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        label = _REMARK_LABEL.search(section)
        body = _unindented(section[label.end() :]) if label else ""
        if label and has_own_words(body):
            comment = comment_in(mail, review, handle, body, url)
            hunk = [line.removeprefix(margin) for line in section[: label.start()].split("\n")]
            comment.path = path
            comment.code = "\n".join(hunk).strip("\n") or None
            comments.append(comment)
        url = review.any_link()  # The mail's link leads to its first remark alone.
    return comments


def _unindented(text: str) -> str:
    """Takes off the three spaces that the relay puts before each line."""
    return re.sub(r"(?m)^ {1,3}", "", text).strip()
