"""Describes Gitea's JSON, and converts it to reviews and comments."""

from datetime import datetime

from pydantic import AliasPath, BaseModel, Field

from bot.forges.payloads import Dated, Item
from bot.forges.pulls import Pull
from bot.models import Comment, UtcDatetime
from bot.models.comments import ReviewState

_DELETED_USER = -1  # Lower ids are the server's own accounts.


class User(BaseModel):
    """Describes an account or an organisation."""

    id: int
    login: str
    full_name: str = ""
    visibility: str = "private"


class Repo(Item):
    """Describes a repository."""

    full_name: str
    owner: User
    private: bool = True
    internal: bool = False
    fork: bool = False
    archived: bool = False
    has_pull_requests: bool = True
    created_at: UtcDatetime
    updated_at: UtcDatetime | None = None

    @property
    def is_marked_public(self) -> bool:
        """Tells whether neither it nor its owner is hidden. The whole server still may be."""
        return not self.private and not self.internal and self.owner.visibility == "public"


class _Written(BaseModel):
    user: User | None = None
    created_at: UtcDatetime

    def author(self, imported_before: datetime) -> User | None:
        """Returns who wrote it. What is older than its repository names whoever imported it."""
        is_known = self.user and self.user.id != _DELETED_USER
        return self.user if is_known and self.created_at >= imported_before else None


class PullRequest(_Written, Pull):
    """Describes a pull request as an issue, which the server lists far more cheaply."""

    id: int = Field(alias="number")
    description: str | None = Field(default=None, alias="body")
    repository_key: int = Field(validation_alias=AliasPath("repository", "id"))
    state: str
    is_merged: bool = Field(validation_alias=AliasPath("pull_request", "merged"))
    updated_at: UtcDatetime

    @property
    def changed_at(self) -> datetime:
        """Returns its time of update, which a new comment moves and an edit does not."""
        return self.updated_at

    @property
    def review_state(self) -> ReviewState:
        """Tells whether it is open, merged or closed."""
        if self.is_merged:
            return "merged"
        return "closed" if self.state == "closed" else "open"


class PullReview(Item):
    """Describes a review. Its `body` stays as first written, even after an edit or a deletion."""

    state: str
    body: str | None = None
    comments_count: int = 0
    html_url: str = ""  # Empty once its summary is deleted.

    @property
    def has_summary(self) -> bool:
        """Tells whether the timeline holds words for it."""
        return bool(self.html_url and self.body and self.body.strip())


class Note(_Written, Dated):
    """Describes a comment on a line, one in the discussion, or an event of the timeline."""

    body: str | None = None
    type: str | None = None
    review_id: int = 0
    path: str | None = None
    position: int = 0
    original_position: int = 0
    diff_hunk: str | None = None

    @property
    def thread(self) -> tuple[object, ...]:
        """Returns what the comments of a thread share, since no field marks a reply."""
        line = (self.diff_hunk or "").rstrip().rpartition("\n")[2]
        return self.path, self.position, self.original_position, line

    def to_comment(self, review_url: str, imported_before: datetime) -> Comment | None:
        """Converts it to a comment, unless it is blank."""
        if not self.body or not self.body.strip():
            return None
        comment = Comment(
            id=f"c{self.id}",
            review_url=review_url,
            created_at=self.created_at,
            updated_at=self.updated_at,
            path=self.path or None,
            line=self.position or self.original_position or None,
            code=self.diff_hunk or None,
            body=self.body,
            url=f"{review_url}#issuecomment-{self.id}",
        )
        if author := self.author(imported_before):
            comment.author, comment.author_name = author.login, author.full_name or None
            comment.is_bot = author.id < _DELETED_USER
        return comment
