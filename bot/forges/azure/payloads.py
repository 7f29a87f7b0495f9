"""Describes Azure DevOps's JSON, and converts it to reviews and comments."""

import re
from collections.abc import Iterator
from datetime import datetime

from pydantic import AliasChoices, AliasPath, Field, field_validator

from bot.forges.code import Span
from bot.forges.payloads import CamelCase, Item
from bot.forges.pulls import Pull
from bot.models import Comment, UtcDatetime
from bot.models.comments import ReviewState

_STATES: dict[str, ReviewState] = {"active": "open", "completed": "merged"}
_LISTED_DESCRIPTION = 400
_MENTION = re.compile(r"@<([\da-fA-F-]{36})>")


class Identity(CamelCase):
    """Describes an account, a group or a service."""

    id: str = ""
    display_name: str | None = None
    unique_name: str | None = None
    descriptor: str | None = None
    is_container: bool = False

    @property
    def is_bot(self) -> bool:
        """Tells whether it is the server itself, a build service or a service principal."""
        is_service = (self.descriptor or "").startswith(("s2s.", "svc.", "aadsp."))
        return is_service or self.is_container or (self.unique_name or "").startswith("Build\\")

    @property
    def handle(self) -> str | None:
        """Returns the name in its mail address, or after its Windows domain."""
        login = (self.unique_name or "").rpartition("\\")[2].partition("@")[0]
        return self.display_name if self.is_bot or not login else login


class _Project(CamelCase):
    name: str
    visibility: str = "private"


class Repo(CamelCase, Item):
    """Describes a repository."""

    name: str
    project: _Project
    is_fork: bool = False
    is_disabled: bool = False


class PullRequest(CamelCase, Pull):
    """Describes a pull request."""

    id: int = Field(alias="pullRequestId")
    created_by: Identity | None = None
    reviewers: list[Identity] = Field(default_factory=list)
    status: str
    closed_at: UtcDatetime | None = Field(None, alias="closedDate")
    repository_key: str = Field(validation_alias=AliasPath("repository", "id"))

    @property
    def changed_at(self) -> datetime | None:
        """Returns when it was closed. It has no time of update."""
        return None if self.status == "active" else self.closed_at

    @property
    def review_state(self) -> ReviewState:
        """Tells whether it is open, merged or closed."""
        return _STATES.get(self.status, "closed")

    @field_validator("description")
    @classmethod
    def _as_listed(cls, text: str | None) -> str | None:
        """Cuts it as a list does, so that it is the same however it was read."""
        return text and text[:_LISTED_DESCRIPTION]


class Iteration(CamelCase):
    """Describes one push to a pull request."""

    id: int
    head: str | None = Field(None, validation_alias=AliasPath("sourceRefCommit", "commitId"))
    base: str | None = Field(None, validation_alias=AliasPath("commonRefCommit", "commitId"))


class Change(CamelCase):
    """Describes a file that a pull request changes, by its blobs."""

    path: str | None = Field(None, validation_alias=AliasPath("item", "path"))
    old_path: str | None = Field(
        None, validation_alias=AliasChoices("originalPath", "sourceServerItem")
    )
    blob: str | None = Field(None, validation_alias=AliasPath("item", "objectId"))
    old_blob: str | None = Field(None, validation_alias=AliasPath("item", "originalObjectId"))
    kind: str = Field("blob", validation_alias=AliasPath("item", "gitObjectType"))
    change_type: str = "edit"


class Changes(CamelCase):
    """Is a page of changed files."""

    change_entries: list[Change]
    next_skip: int = 0


class _Position(CamelCase):
    line: int


class _Place(CamelCase):
    file_path: str | None = None
    right_file_start: _Position | None = None
    right_file_end: _Position | None = None
    left_file_start: _Position | None = None
    left_file_end: _Position | None = None


class _Compared(CamelCase):
    first_comparing_iteration: int
    second_comparing_iteration: int


class _Note(CamelCase, Item):
    parent_comment_id: int = 0
    author: Identity | None = None
    content: str | None = None
    published_date: UtcDatetime
    last_content_updated_date: UtcDatetime | None = None
    last_updated_date: UtcDatetime | None = None
    comment_type: str = "text"
    is_deleted: bool = False


class Thread(CamelCase, Item):
    """Describes a thread, in which the comments are numbered from 1."""

    comments: list[_Note] = Field(default_factory=list)
    thread_context: _Place | None = None
    compared: _Compared | None = Field(
        None, validation_alias=AliasPath("pullRequestThreadContext", "iterationContext")
    )
    is_deleted: bool = False

    @property
    def path(self) -> str | None:
        """Returns the file that it is on."""
        return ((self.thread_context or _Place()).file_path or "").lstrip("/") or None

    @property
    def span(self) -> Span | None:
        """Returns the lines that it is on."""
        place = self.thread_context or _Place()
        if start := place.right_file_start:
            return Span(start.line, (place.right_file_end or start).line)
        if start := place.left_file_start:
            return Span(start.line, (place.left_file_end or start).line, is_old=True)
        return None

    def commit_in(self, iterations: list[Iteration]) -> str | None:
        """Returns the commit in which its lines are counted."""
        if not self.compared or not self.span:
            return None
        left = self.compared.first_comparing_iteration
        right = self.compared.second_comparing_iteration
        wanted = left if self.span.is_old else right
        for each in iterations:
            if each.id == wanted:
                return each.base if self.span.is_old and left == right else each.head
        return None

    def to_comments(self, number: int, review_url: str, names: dict[str, str]) -> Iterator[Comment]:
        """Converts what people wrote in it. `names` are shown for the ids that they mention."""
        for note in [] if self.is_deleted else self.comments:
            body = _MENTION.sub(lambda at: names.get(at[1].lower(), at[0]), note.content or "")
            if note.is_deleted or note.comment_type == "system" or not body.strip():
                continue
            prefix, author = f"{number}-{self.id}-", note.author or Identity()
            yield Comment(
                id=f"{prefix}{note.id}",
                review_url=review_url,
                author=author.handle,
                author_name=author.display_name,
                is_bot=author.is_bot,
                created_at=note.published_date,
                updated_at=note.last_content_updated_date or note.last_updated_date,
                path=self.path,
                line=self.span.first if self.span else None,
                reply_to=f"{prefix}{note.parent_comment_id}" if note.parent_comment_id else None,
                body=body,
                url=f"{review_url}?discussionId={self.id}#{int(note.published_date.timestamp())}",
            )


def mentions(pull: PullRequest, threads: list[Thread]) -> dict[str, str]:
    """Returns how to show a mention of each who takes part in a pull request, by their id."""
    authors = [note.author for thread in threads for note in thread.comments]
    people = filter(None, [pull.created_by, *pull.reviewers, *authors])
    return {each.id.lower(): f"@{each.display_name}" for each in people if each.display_name}
