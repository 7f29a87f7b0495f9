"""Describes GitLab's JSON, and converts it to reviews and comments."""

import re
from collections.abc import Callable

from pydantic import BaseModel

from bot.forges.code import Span
from bot.forges.payloads import Dated, Item, as_diff, as_hunk
from bot.models import Comment, Review, UtcDatetime

# Returns the lines of the file with this path at this commit, or none if it cannot be had.
FileReader = Callable[[str, str], list[str]]

# A note's author seldom has a bot flag, but GitLab names its token and service accounts, and
# its own bots, like this. A number or an organisation follows if the plain name was taken.
_BOT_NAME = re.compile(
    r"(?:project|group)_\d+_bot.*|service_account_.+|gitlab_security_policy_project_\d+_bot.*"
    r"|(?:GitLabDuo|GitLab-(?:Admin|Security|Llm)-Bot"
    r"|(?:alert|automation|migration|support|visual-review)-bot)\d*(?:_.+)?",
    re.IGNORECASE,
)


class User(BaseModel):
    """Describes an account."""

    username: str
    name: str | None = None
    bot: bool = False

    @property
    def is_bot(self) -> bool:
        """Tells whether the account is a program's."""
        return self.bot or bool(_BOT_NAME.fullmatch(self.username))


class Project(Item):
    """Describes a project, which is GitLab's word for a repository."""

    path_with_namespace: str
    visibility: str = "private"
    merge_requests_access_level: str = "enabled"
    archived: bool = False
    forked_from_project: Item | None = None
    last_activity_at: UtcDatetime | None = None


class MergeRequest(Dated):
    """Describes a merge request."""

    iid: int
    web_url: str
    title: str
    description: str | None = None
    author: User | None = None
    state: str
    merged_at: UtcDatetime | None = None
    closed_at: UtcDatetime | None = None
    user_notes_count: int | None = None

    def to_review(self) -> Review:
        """Converts it to a review."""
        review = Review(
            review=f"!{self.iid}",
            review_url=self.web_url,
            review_title=self.title,
            review_author=self.author.username if self.author else None,
            review_state="open",
            review_description=self.description or None,
        )
        if self.state == "merged":
            review.review_state, review.review_closed_at = "merged", self.merged_at
        elif self.state == "closed":
            review.review_state, review.review_closed_at = "closed", self.closed_at
        return review


class Lines(BaseModel):
    """Gives a line's number after and before the change."""

    new_line: int | None = None
    old_line: int | None = None


class LineRange(BaseModel):
    """Says where a comment on several lines begins."""

    start: Lines | None = None


class Position(Lines):
    """Says where in the diff a note stands."""

    base_sha: str | None = None
    head_sha: str | None = None
    new_path: str | None = None
    old_path: str | None = None
    line_range: LineRange | None = None

    def locate(self, comment: Comment, read_file: FileReader | None) -> None:
        """Fills in the comment's path and line, and its code if the file can be read."""
        start: Lines = self
        if self.line_range and self.line_range.start:
            start = self.line_range.start
        if self.new_line is None and self.old_line is not None:
            path, commit = self.old_path, self.base_sha
            first, last = start.old_line, self.old_line or None
        else:
            path, commit = self.new_path, self.head_sha
            first, last = start.new_line, self.new_line
        comment.path = path
        comment.line = first or last
        if read_file and path and commit and last:
            top = Span(first or last, last).top
            comment.code = as_hunk(top, read_file(path, commit)[top - 1 : last])


class Note(Dated):
    """Describes one message in a discussion."""

    body: str | None = None
    author: User | None = None
    created_at: UtcDatetime
    system: bool = False
    internal: bool | None = None
    confidential: bool | None = None
    position: Position | None = None

    def to_comment(self, review_url: str, read_file: FileReader | None = None) -> Comment | None:
        """Converts it to a comment, unless it is blank, GitLab's own, or for members only."""
        if not self.body or not self.body.strip():
            return None
        if self.system or self.internal or self.confidential:
            return None
        comment = Comment(
            id=f"n{self.id}",
            review_url=review_url,
            created_at=self.created_at,
            updated_at=self.updated_at,
            body=self.body,
            url=f"{review_url}#note_{self.id}",
        )
        if self.author:
            comment.author = self.author.username
            comment.author_name = self.author.name
            comment.is_bot = self.author.is_bot
        if self.position:
            self.position.locate(comment, read_file)
        return comment


class Discussion(Item):
    """Describes a thread of notes."""

    notes: list[Note]

    def to_comments(self, review_url: str, read_file: FileReader | None = None) -> list[Comment]:
        """Converts the notes to comments, of which the later ones answer the first."""
        comments: list[Comment] = []
        for note in self.notes:
            comment = note.to_comment(review_url, read_file)
            if not comment:
                continue
            if comments:
                comment.reply_to = comments[0].id
            comments.append(comment)
        return comments


class FileChange(BaseModel):
    """Describes a file that a merge request changes."""

    new_path: str
    old_path: str | None = None
    diff: str | None = None

    def to_diff(self) -> str:
        """Converts it to its part of a diff."""
        return as_diff(self.old_path or self.new_path, self.new_path, self.diff)
