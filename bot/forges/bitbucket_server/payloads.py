"""Describes Bitbucket Data Center's JSON, and converts it to reviews and comments."""

from collections.abc import Iterator
from datetime import datetime
from typing import Self

from pydantic import AliasChoices, AliasPath, Field

from bot.forges.code import Span, hunk_in_diff
from bot.forges.payloads import CamelCase, Item
from bot.forges.pulls import Pull
from bot.models import Comment, UtcDatetime
from bot.models.comments import ReviewState

_STATES: dict[str, ReviewState] = {"OPEN": "open", "MERGED": "merged"}
_SIGNS = {"ADDED": "+", "REMOVED": "-"}


class User(CamelCase):
    """Describes an account."""

    name: str
    display_name: str | None = None
    type: str = "NORMAL"


class _Project(CamelCase):
    key: str  # A person's begins with "~".
    public: bool = False


class Repo(Item):
    """Describes a repository."""

    slug: str
    project: _Project
    public: bool = False
    archived: bool = False
    origin: Item | None = None

    @property
    def name(self) -> str:
        """Returns its project's key and its slug. A person's key is spelled as in links."""
        key = self.project.key
        return f"{key.lower() if key.startswith('~') else key}/{self.slug}"

    @property
    def is_marked_public(self) -> bool:
        """Tells whether it or its project is open to strangers. The server may overrule both."""
        return self.public or self.project.public


class PullRequest(CamelCase, Pull):
    """Describes a pull request."""

    author: User | None = Field(default=None, validation_alias=AliasPath("author", "user"))
    state: str
    updated_date: UtcDatetime
    closed_at: UtcDatetime | None = Field(default=None, alias="closedDate")
    repository_key: int = Field(validation_alias=AliasPath("toRef", "repository", "id"))

    @property
    def changed_at(self) -> datetime | None:
        """Returns its time of update once it is closed. A comment does not move that."""
        return None if self.state == "OPEN" else self.updated_date

    @property
    def review_state(self) -> ReviewState:
        """Tells whether it is open, merged or closed."""
        return _STATES.get(self.state, "closed")


class Anchor(CamelCase):
    """Says where in the diff a thread stands. Without a line, it is on the whole file."""

    parts: list[str] | str | None = Field(
        default=None, validation_alias=AliasChoices(AliasPath("path", "components"), "path")
    )
    line: int | None = None
    first: int | None = Field(
        default=None, validation_alias=AliasPath("multilineMarker", "startLine")
    )
    file_type: str | None = None

    @property
    def path(self) -> str | None:
        """Returns the file, which the spec gives as an object and servers as text."""
        return "/".join(self.parts) if isinstance(self.parts, list) else self.parts

    @property
    def span(self) -> Span | None:
        """Returns its lines."""
        if not self.line:
            return None
        return Span(self.first or self.line, self.line, is_old=self.file_type == "FROM")


class _Line(CamelCase):
    line: str = ""


class _Segment(CamelCase):
    type: str
    lines: list[_Line]


class _Hunk(CamelCase):
    source_line: int
    destination_line: int
    segments: list[_Segment]

    def to_text(self) -> str:
        lines = [f"@@ -{self.source_line} +{self.destination_line} @@"]
        for segment in self.segments:
            lines += [_SIGNS.get(segment.type, " ") + each.line for each in segment.lines]
        return "\n".join(lines)


class Note(CamelCase, Item):
    """Describes a comment or a task, with the replies to it."""

    version: int = 0
    text: str | None = None
    author: User | None = None
    created_date: UtcDatetime | None = None
    updated_date: UtcDatetime | None = None
    state: str | None = None
    comments: list[Self] = Field(default_factory=list)

    def thread(self) -> Iterator[tuple[Self, Self | None]]:
        """Yields it and all below it, each with what it answers."""
        waiting: list[tuple[Self, Self | None]] = [(self, None)]
        while waiting:
            note, parent = waiting.pop()
            yield note, parent
            waiting += [(reply, note) for reply in reversed(note.comments)]

    def to_comment(self, review_url: str) -> Comment | None:
        """Converts it to a comment, unless it is blank or a draft."""
        if self.state == "PENDING" or not self.text or not self.text.strip():
            return None
        comment = Comment(
            id=f"c{self.id}",
            review_url=review_url,
            created_at=self.created_date,
            updated_at=self.updated_date,
            body=self.text,
            url=f"{review_url}/overview?commentId={self.id}",
        )
        if self.author:
            comment.author, comment.author_name = self.author.name, self.author.display_name
            comment.is_bot = self.author.type == "SERVICE"
        return comment


class Activity(CamelCase, Item):
    """Describes an event of a pull request, such as the start of a thread."""

    action: str
    comment_action: str | None = None
    comment: Note | None = None
    comment_anchor: Anchor | None = None
    hunks: list[_Hunk] | None = Field(default=None, validation_alias=AliasPath("diff", "hunks"))

    def locate(self, comment: Comment) -> None:
        """Fills in the path, the line and the code of a comment in its thread."""
        anchor = self.comment_anchor
        comment.path = anchor.path if anchor else None
        if anchor and anchor.span:
            diff = "\n".join(hunk.to_text() for hunk in self.hunks or [])
            comment.line, comment.code = anchor.span.first, hunk_in_diff(diff, anchor.span)


def comments_in(activities: list[Activity], review_url: str) -> list[Comment]:
    """Returns each comment once, in its latest version and with its place in its thread."""
    events = [(each, each.comment) for each in activities if each.action == "COMMENTED"]
    deleted = {note.id for each, note in events if note and each.comment_action == "DELETED"}
    latest: dict[int | str, Note] = {}
    places: dict[int | str, tuple[Activity, Note | None]] = {}
    for activity, top in events:
        for note, parent in top.thread() if top else []:
            if note.version >= latest.get(note.id, note).version:
                latest[note.id] = note
            # An event of its own shows a reply without its thread.
            if parent or note.id not in places:
                places[note.id] = activity, parent
    comments = []
    for key, (activity, parent) in places.items():
        comment = None if key in deleted else latest[key].to_comment(review_url)
        if comment:
            comment.reply_to = f"c{parent.id}" if parent else None
            activity.locate(comment)
            comments.append(comment)
    return comments
