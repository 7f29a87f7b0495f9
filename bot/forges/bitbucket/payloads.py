"""Describes Bitbucket Cloud's JSON, and converts it to reviews and comments."""

import html
import re
from datetime import datetime

from pydantic import AliasPath, BaseModel, Field

from bot.forges.code import Span
from bot.forges.payloads import Item
from bot.forges.pulls import Pull
from bot.models import Comment, UtcDatetime
from bot.models.comments import ReviewState

_STATES: dict[str, ReviewState] = {"OPEN": "open", "MERGED": "merged"}
_MENTION = re.compile(r"@\{([^{}\s]+)\}")
_RENDERED_MENTION = re.compile(r'data-atlassian-id="([^"]+)"[^<>]*>(@[^<]+)<')


class User(BaseModel):
    """Describes an account."""

    nickname: str | None = None
    display_name: str | None = None
    type: str = "user"

    @property
    def handle(self) -> str | None:
        """Returns its nickname. A program may have none."""
        return self.nickname or self.display_name


class Repo(Item):
    """Describes a repository."""

    id: str = Field(alias="uuid")
    full_name: str
    is_private: bool = True
    parent: object = None
    updated_on: UtcDatetime | None = None


class Workspace(Item):
    """Names a workspace that the account belongs to."""

    id: str = Field(validation_alias=AliasPath("workspace", "slug"))


class PullRequest(Pull):
    """Describes a pull request."""

    author: User | None = None
    state: str
    updated_on: UtcDatetime
    closed_at: UtcDatetime | None = Field(default=None, alias="closed_on")
    comment_count: int | None = None
    repository_key: str = Field(validation_alias=AliasPath("destination", "repository", "uuid"))

    @property
    def changed_at(self) -> datetime:
        """Returns its time of update, which a new comment moves."""
        return self.updated_on

    @property
    def review_state(self) -> ReviewState:
        """Tells whether it is open, merged or closed."""
        return _STATES.get(self.state, "closed")


class Inline(BaseModel):
    """Says where in the diff a comment stands. Without a line, it is on the whole file."""

    path: str | None = None
    to: int | None = None
    start_to: int | None = None
    old: int | None = Field(default=None, alias="from")
    start_from: int | None = None

    @property
    def span(self) -> Span | None:
        """Returns its lines."""
        if self.to:
            return Span(self.start_to or self.to, self.to)
        return Span(self.start_from or self.old, self.old, is_old=True) if self.old else None


class _Content(BaseModel):
    raw: str | None = None
    html: str | None = None

    @property
    def text(self) -> str:
        """Returns the Markdown, with each mentioned account's name in place of its id."""
        names = dict(_RENDERED_MENTION.findall(self.html or ""))
        return _MENTION.sub(lambda at: html.unescape(names.get(at[1], at[0])), self.raw or "")


class Note(Item):
    """Describes a comment."""

    content: _Content = Field(default_factory=_Content)
    user: User | None = None
    created_on: UtcDatetime
    updated_on: UtcDatetime | None = None
    parent: Item | None = None
    inline: Inline | None = None
    deleted: bool = False
    pending: bool = False
    diff_link: str = Field(default="", validation_alias=AliasPath("links", "code", "href"))

    def to_comment(self, review_url: str) -> Comment | None:
        """Converts it to a comment, unless it is blank, deleted or a draft."""
        body = self.content.text
        if self.deleted or self.pending or not body.strip():
            return None
        comment = Comment(
            id=f"c{self.id}",
            review_url=review_url,
            created_at=self.created_on,
            updated_at=self.updated_on,
            reply_to=f"c{self.parent.id}" if self.parent else None,
            body=body,
            url=f"{review_url}/_/diff#comment-{self.id}",
        )
        if self.user:
            comment.author, comment.author_name = self.user.handle, self.user.display_name
            comment.is_bot = self.user.type == "app_user"
        if self.inline:
            comment.path = self.inline.path or None
            comment.line = self.inline.span.first if self.inline.span else None
        return comment
