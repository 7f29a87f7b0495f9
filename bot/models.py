"""The records that every layer shares."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from bot import identity, limits, links
from bot.errors import UsageError
from bot.identity import digest as digest
from bot.identity import person_key as person_key
from bot.identity import wording as wording
from bot.redaction import redact, redact_link

Moment = Annotated[
    datetime,
    AfterValidator(lambda at: at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)),
]
ReviewState = Annotated[
    Literal["open", "merged", "closed"],
    BeforeValidator(lambda state: state.strip().lower() if isinstance(state, str) else state),
]


class Review(BaseModel):
    """A change under review."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    project: str | None = None
    review: str | None = None
    review_url: str | None = None
    review_title: str | None = None
    review_author: str | None = None
    review_state: ReviewState | None = None
    review_closed_at: Moment | None = None
    review_description: str | None = None

    def any_link(self) -> str:
        """Returns the record's own link, or an empty string."""
        return self.review_url or ""

    def with_links(self, change: Callable[[str], str]) -> Self:
        """Returns a copy in which each link has passed through `change`."""
        return self._with_changed(["review_url", "url"], change)

    def redacted(self) -> Self:
        """Returns a copy without passwords and mail recipients' tokens."""
        texts = ["review_title", "review_description", "body", "code"]
        return self.with_links(redact_link)._with_changed(texts, redact)

    def _with_changed(self, names: list[str], change: Callable[[str], str]) -> Self:
        fields = vars(self)
        return self.model_copy(
            update={name: change(fields[name]) for name in names if fields.get(name)}
        )

    def review_key(self) -> str:
        """Returns what the review is known by: its link, or else its name or title."""
        if self.review_url:
            return links.link_key(self.review_url)
        label = self.review or self.review_title
        if label:
            return "named " + " ".join(label.casefold().split())
        return links.link_key(self.any_link().partition("#")[0])

    def placed(self, project: str | None = None, mailing_list: str | None = None) -> Self:
        """Fills in the project and the review from the link, where the source gave none."""
        if self.project and self.review and self.review_url:
            return self
        link = links.review_in(self.review_url or self.any_link())
        if link:
            self.review = self.review or link.name
            self.review_url = self.review_url or link.url
        self.project = (
            self.project
            or (link.repository if link else None)
            or project
            or links.host_of(self.review_url or "")
            or mailing_list
            or links.host_of(self.any_link())
            or "mail"
        )
        return self


class Comment(Review):
    """One person's remark on a change. docs/files.md explains the fields."""

    id: str | None = None
    author: str | None = None
    author_name: str | None = None
    is_bot: bool = False
    quoted: bool = False
    created_at: Moment | None = None
    updated_at: Moment | None = None
    path: str | None = None
    line: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    code: str | None = None
    reply_to: str | None = None
    body: str = Field(max_length=limits.BODY_CHARACTERS)
    url: str

    @field_validator("body", "url")
    @classmethod
    def _not_blank(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("is empty")
        return text

    def any_link(self) -> str:
        """Returns the comment's own link."""
        return self.url

    @property
    def has_source_id(self) -> bool:
        """Says whether its source gave the id, so that it was not derived."""
        return self.id is not None and not identity.is_derived_id(self.id)

    def last_code_line(self) -> str:
        """Returns the line of code that the comment stands under."""
        return (self.code or "").rstrip().rpartition("\n")[2].strip()

    def derived_id(self) -> str:
        """Makes the id that the comment has if its source gives none. No secret enters it."""
        clean = self.redacted()
        place = clean.line or clean.last_code_line()
        return identity.derive_id(
            clean.review_key(), clean.author or "", clean.body, clean.path, place
        )


class Question(BaseModel):
    """What was asked, with the framing gone and the filters apart."""

    intent: Literal["search", "who", "recurring"] = "search"
    topic: str = ""
    phrases: list[str] = []
    authors: list[str] = []
    paths: list[str] = []
    projects: list[str] = []
    reviews: list[str] = []
    since: date | None = None
    before: date | None = None


class Citation(BaseModel):
    """Where a comment stands."""

    id: str
    project: str
    review: str | None = None
    url: str
    author: str | None = None
    created_at: Moment | None = None


class Reply(Citation):
    """Another voice in an excerpt's thread."""

    text: str
    by_review_author: bool = False


class Excerpt(Citation):
    """A reviewer's own words, with what the reader needs to judge them."""

    review_title: str | None = None
    review_url: str | None = None
    review_state: ReviewState | None = None
    author_name: str | None = None
    by_review_author: bool = False
    quoted: bool = False
    path: str | None = None
    line: int | None = None
    text: str
    code: str | None = None
    newest: bool = False
    repeats: list[Citation] = []
    other_reviews: int = 0
    repeated_by: int = 0
    in_reply_to: Reply | None = None
    reply: Reply | None = None
    last_word: Reply | None = None
    replies_between: int = 0
    theme: str | None = None
    signals: dict[str, float] | None = None


class Change(BaseModel):
    """A change whose own title or description is on the subject."""

    project: str
    review: str | None
    title: str | None
    url: str | None
    state: ReviewState | None
    closed_at: Moment | None


class Person(BaseModel):
    """A reviewer who spoke on the subject."""

    author: str
    reviews: int
    last_seen: date | None
    url: str


class Answer(BaseModel):
    """Everything that the terminal, the JSON and Slack show for one question."""

    question: str
    kind: Literal["search", "author", "path", "review", "who", "recurring", "thread"] = "search"
    subject: str = ""
    summary: str = ""
    excerpts: list[Excerpt] = []
    changes: list[Change] = []
    people: list[Person] = []
    choices: list[str] = []
    notice: str | None = None
    projects: list[str] = []
    synced_at: Moment | None = None
    more: bool = False
    focus: str | None = None
    # For the views: the terms to mark, and what it takes to give the same answer again.
    marks: list[str] = Field(default=[], exclude=True)
    as_of: int = Field(default=0, exclude=True)


class ProjectStatus(BaseModel):
    name: str
    comments: int
    reviews: int
    first: date | None
    last: date | None
    synced_at: Moment | None
    channel: str | None
    channels: list[str] = []


class SetAsideReview(BaseModel):
    """A review that its forge could not serve. Each sync tries it again."""

    url: str
    reason: str


class SourceStatus(BaseModel):
    address: str
    project: str | None
    comments: int
    last_success: Moment | None
    last_error: str | None
    set_aside: list[SetAsideReview] = []
    warning: str | None = None


class Status(BaseModel):
    comments: int
    reviews: int
    projects: list[ProjectStatus]
    sources: list[SourceStatus]
    model: str | None
    awaiting_vectors: int
    erasure_pending: bool = False


@dataclass(frozen=True)
class ForgetTarget:
    """Names what to forget. Beside a review or a comment, `project` only says which is meant."""

    project: str | None = None
    review: str | None = None
    comment: str | None = None
    author: str | None = None

    def __post_init__(self) -> None:
        named = [name for name in (self.review, self.comment, self.author) if name]
        if len(named) > 1 or not (named or self.project) or (self.author and self.project):
            raise UsageError("Name one thing to forget: a project, review, comment or author.")


class Removal(BaseModel):
    """What forgetting takes out."""

    label: str
    comments: int
    already_forgotten: bool = False
