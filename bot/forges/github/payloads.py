"""Describes GitHub's JSON, and converts it to reviews and comments."""

import re

from pydantic import BaseModel

from bot.forges.payloads import Dated, Item, as_diff
from bot.models import Comment, Review, ReviewState, UtcDatetime

# GitHub numbers each kind of comment apart, so a letter begins each id.
INLINE, DISCUSSION, SUMMARY = "r", "c", "v"

_PULL_LINK = re.compile(r"https?://[^/]+/[^/]+/[^/]+/pull/(\d+)(?=$|[/?#])")
# A comment hidden as resolved, outdated or a duplicate is still a reviewer's remark.
_UNFIT_TO_QUOTE = {"spam", "abuse", "offtopic", "lowquality"}


class User(BaseModel):
    """Describes an account."""

    login: str
    type: str = "User"


class Repo(Item):
    """Describes a repository."""

    full_name: str
    private: bool
    visibility: str = "public"
    has_pull_requests: bool = True
    fork: bool = False
    archived: bool = False
    pushed_at: UtcDatetime | None = None


class Organisation(Item):
    """Describes an organisation."""

    login: str


class Installed(BaseModel):
    """Gives a page of the repositories that an app is installed on."""

    total_count: int
    repositories: list[Repo]


class PullRequest(Dated):
    """Describes a pull request. Only a request for a single one gives the counts."""

    number: int
    html_url: str
    title: str
    body: str | None = None
    user: User | None = None
    state: ReviewState
    merged_at: UtcDatetime | None = None
    closed_at: UtcDatetime | None = None
    comments: int = 0
    review_comments: int = 0

    def to_review(self) -> Review:
        """Converts it to a review."""
        return Review(
            review=f"#{self.number}",
            review_url=self.html_url,
            review_title=self.title,
            review_author=self.user.login if self.user else None,
            review_state="merged" if self.merged_at else self.state,
            review_closed_at=self.merged_at or self.closed_at,
            review_description=self.body or None,
        )


class _Text(Item):
    html_url: str
    body: str | None = None
    user: User | None = None

    @property
    def review_url(self) -> str | None:
        """Returns the link of its pull request, or None if it stands on an issue."""
        pull = _PULL_LINK.match(self.html_url)
        return pull[0] if pull else None

    def _to_comment(self, kind: str) -> Comment | None:
        pull = _PULL_LINK.match(self.html_url)
        if not pull or not self.body or not self.body.strip():
            return None
        comment = Comment(
            id=f"{kind}{self.id}",
            review=f"#{pull[1]}",
            review_url=pull[0],
            body=self.body,
            url=self.html_url,
        )
        if self.user:
            comment.author = self.user.login
            comment.is_bot = self.user.type == "Bot"
        return comment


class ReviewSummary(_Text):
    """Describes what GitHub calls a review: a verdict, with or without text."""

    submitted_at: UtcDatetime | None = None

    def to_comment(self) -> Comment | None:
        """Converts it to a comment, unless it is a draft or has no text."""
        comment = self._to_comment(SUMMARY)
        if not comment or not self.submitted_at:
            return None
        comment.created_at = self.submitted_at
        return comment


class Minimized(BaseModel):
    """Says why a moderator hid a comment."""

    reason: str | None = None


class PullComment(_Text, Dated):
    """Describes an inline comment, or one in the discussion of a pull request or an issue."""

    created_at: UtcDatetime
    path: str | None = None
    original_start_line: int | None = None
    original_line: int | None = None
    diff_hunk: str | None = None
    in_reply_to_id: int | None = None
    pull_request_review_id: int | None = None
    minimized: Minimized | None = None

    @property
    def is_hidden(self) -> bool:
        """Tells whether a moderator hid it as spam, abuse, off-topic or of low quality."""
        if not self.minimized or not self.minimized.reason:
            return False
        return re.sub(r"[^a-z]", "", self.minimized.reason.lower()) in _UNFIT_TO_QUOTE

    def to_comment(self, kind: str) -> Comment | None:
        """Converts it to an INLINE or DISCUSSION comment, unless it is blank or on an issue."""
        comment = self._to_comment(kind)
        if not comment:
            return None
        comment.created_at = self.created_at
        comment.updated_at = self.updated_at
        comment.path = self.path
        comment.line = self.original_start_line or self.original_line
        comment.code = self.diff_hunk or None
        if self.in_reply_to_id:
            comment.reply_to = f"{INLINE}{self.in_reply_to_id}"
        return comment


class PullFile(BaseModel):
    """Describes a file that a pull request changes."""

    filename: str
    previous_filename: str | None = None
    patch: str | None = None

    def to_diff(self) -> str:
        """Converts it to its part of a diff."""
        return as_diff(self.previous_filename or self.filename, self.filename, self.patch)
