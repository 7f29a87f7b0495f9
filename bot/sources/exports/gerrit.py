"""Reads what `gerrit query --format=JSON` writes. Gerrit's mail shares the converters."""

import re
from datetime import UTC, datetime
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from bot.forges.gerrit import payloads
from bot.models import Comment, Review, UtcDatetime
from bot.sources.results import JsonObject, ReadResult, Skipped, UnreadableError

# Over the years a change's link has been /12, /#/c/12/, /#change,12 and /c/PROJECT/+/12.
_CHANGE_LINK = re.compile(
    r"(?P<site>https?://[^\s?#]+?)/(?:#?/?c/(?:\S+/\+/)?|#change,)?(?P<number>\d+)/?"
)
# The API tags these as generated. Exports have no tags.
_NOTICE = re.compile(
    r"Set (?:Ready For Review|Work In Progress|private)\s*\Z|Unset private\s*\Z"
    r"|Patch Set \d+: (?:Patch Set \d+ was rebased|Commit message was updated|Published edit)"
    r"|Change destination moved from|Description (?:set to|changed to|\".*\" removed)"
)
_SERVER_NAME = "Gerrit Code Review"
# The payloads require a date, which exports may lack. It is never stored.
_NO_DATE = datetime.fromtimestamp(0, UTC)


class _Text(BaseModel):
    """Describes an entry in a change's log, or a comment on a file."""

    reviewer: payloads.Account | None = None
    message: str = ""
    timestamp: UtcDatetime | None = None
    file: str = "/PATCHSET_LEVEL"
    line: int | None = None


class _PatchSet(BaseModel):
    """Describes a patch set."""

    comments: list[_Text] = []


class _Change(BaseModel):
    """Describes a change."""

    model_config = ConfigDict(alias_generator=to_camel)

    project: str
    url: str
    subject: str = ""
    status: str = ""
    private: bool = False
    owner: payloads.Account | None = None
    commit_message: str | None = None
    comments: list[_Text] = []
    patch_sets: list[_PatchSet] = []
    current_patch_set: _PatchSet = _PatchSet()


def read(record: JsonObject) -> list[ReadResult] | None:
    """Returns what a line of `gerrit query` holds, or None if it is not one."""
    if record.get("type") == "stats" and "rowCount" in record:
        return [Skipped("a line of statistics")]
    if not {"project", "branch", "subject"} <= record.keys() or "_number" in record:
        return None
    change = _Change.model_validate(record)
    review = to_review(
        change.url, change.project, change.subject, change.status, change.commit_message or ""
    )
    if change.private or change.status == "DRAFT":
        # Its link alone is kept, which closes what other sources have of it.
        closed = Review(project=review.project, review_url=review.review_url, private="review")
        return [closed, Skipped("a private change")]
    review.review_author = change.owner.handle if change.owner else None
    found: list[ReadResult] = [review]
    for text in change.comments:
        comment = log_comment(review, change.url, text.reviewer, text.message, text.timestamp)
        found.append(comment or Skipped("a vote or a notice"))
    for patch_set in change.patch_sets or [change.current_patch_set]:
        for text in patch_set.comments:
            place = (text.file, text.line)
            comment = inline_comment(review, change.url, text.reviewer, text.message, *place)
            found.append(comment or Skipped("a vote or a notice"))
    if len(found) == 1:
        found.append(Skipped("a change without its comments"))
    return found


def to_review(link: str, project: str, subject: str, status: str, commit_message: str) -> Review:
    """Returns a change as a review, under the link that a sync gives it."""
    found = _CHANGE_LINK.fullmatch(link[:2000])
    if not found:
        raise UnreadableError("has no link to a change")
    change = payloads.Change(
        _number=int(found["number"]),
        subject=subject,
        status=status,
        updated=_NO_DATE,
        revisions={"": payloads.Revision(commit=payloads.Commit(message=commit_message))},
    )
    review = change.to_review(f"{found['site']}/c/{quote(project)}/+/{change.number}")
    review.project = project
    review.review_title = subject or None
    if not status:
        review.review_state = None
    return review


def log_comment(
    review: Review, link: str, author: payloads.Account | None, text: str, date: datetime | None
) -> Comment | None:
    """Converts an entry in a change's log, if a person wrote any of it."""
    if _NOTICE.match(text) or (author and author.name == _SERVER_NAME):
        return None
    message = payloads.Message(id="", author=author, message=text, date=_NO_DATE)
    return _without_id(message.to_comment(link), review, link, date)


def inline_comment(
    review: Review,
    link: str,
    author: payloads.Account | None,
    text: str,
    path: str,
    line: int | None,
) -> Comment | None:
    """Converts a comment on a file or a patch set, unless it is blank or was removed."""
    if line is not None and not 0 <= line < 2**31:
        raise UnreadableError("has a line number out of range")
    item = payloads.InlineComment(id="", author=author, message=text, line=line, updated=_NO_DATE)
    return _without_id(item.to_comment(link, path), review, link, None)


def _without_id(
    comment: Comment | None, review: Review, link: str, date: datetime | None
) -> Comment | None:
    """Leaves the comment to be known by its words, since only the API gives ids."""
    if not comment:
        return None
    known = {"id": None, "url": link, "created_at": date, "updated_at": None}
    return comment.model_copy(update=review.model_dump() | known)
