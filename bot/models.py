"""Defines the records that every layer shares."""

import re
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


def check_channel(channel: str) -> None:
    """Raises UsageError unless this has the form of a Slack channel's ID."""
    if not re.fullmatch(r"[CG][A-Z0-9]{2,}", channel):
        raise UsageError(
            f"{channel} is not a channel ID. Slack shows one, such as C012AB3CD, at the foot of "
            "the channel's details."
        )


class Review(BaseModel):
    """A change under review."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    project: str | None = Field(
        default=None, description="The project, such as a repository's OWNER/NAME."
    )
    review: str | None = Field(default=None, description="The review's short name, such as #512.")
    review_url: str | None = Field(default=None, description="The review's link.")
    review_title: str | None = Field(default=None, description="The review's title.")
    review_author: str | None = Field(
        default=None, description="The handle of the change's author."
    )
    review_state: ReviewState | None = Field(
        default=None, description="Whether the change is open, merged or closed."
    )
    review_closed_at: Moment | None = Field(
        default=None, description="When the change was merged or closed."
    )
    review_description: str | None = Field(default=None, description="The change's description.")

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

    id: str | None = Field(
        default=None, description="Its source's id. Without one, an id is derived."
    )
    author: str | None = Field(default=None, description="The handle of the comment's author.")
    author_name: str | None = Field(default=None, description="The author's full name.")
    is_bot: bool = Field(default=False, description="Whether a program wrote it.")
    quoted: bool = Field(
        default=False, description="Whether it is known only from a quotation in a later mail."
    )
    created_at: Moment | None = Field(default=None, description="When it was written.")
    updated_at: Moment | None = Field(default=None, description="When it was last edited.")
    path: str | None = Field(default=None, description="The file that it is about.")
    line: Annotated[int, Field(ge=0, lt=2**31)] | None = Field(
        default=None, description="The line that it is about."
    )
    code: str | None = Field(
        default=None, description="The diff hunk that ends at the commented line."
    )
    reply_to: str | None = Field(default=None, description="The id of the comment that it answers.")
    body: str = Field(
        max_length=limits.BODY_CHARACTERS, description="The comment as written, in Markdown."
    )
    url: str = Field(description="The comment's link.")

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
    """A parsed question: its subject, and the filters that were typed with it."""

    intent: Literal["search", "who", "recurring"] = Field(
        default="search", description="Remarks, people to ask, or recurring advice."
    )
    topic: str = Field(default="", description="The subject, without question words and filters.")
    phrases: list[str] = Field(default=[], description="Phrases that must appear as typed.")
    authors: list[str] = Field(default=[], description="Only remarks by these people.")
    paths: list[str] = Field(default=[], description="Only remarks on these files or folders.")
    projects: list[str] = Field(default=[], description="Only remarks in these projects.")
    reviews: list[str] = Field(default=[], description="Only remarks in these reviews.")
    since: date | None = Field(default=None, description="Only remarks from this day on.")
    before: date | None = Field(default=None, description="Only remarks before this day.")


class Citation(BaseModel):
    """A reference to a comment: who wrote it, when and where."""

    id: str = Field(description="The comment's id, unique within its project.")
    project: str = Field(description="The project, such as a repository's OWNER/NAME.")
    review: str | None = Field(default=None, description="The review's short name, such as #512.")
    url: str = Field(description="The comment's link.")
    author: str | None = Field(default=None, description="The handle of the comment's author.")
    created_at: Moment | None = Field(default=None, description="When it was written.")


class Reply(Citation):
    """Another comment in an excerpt's thread."""

    text: str = Field(description="A slice of its body, in Markdown.")
    by_review_author: bool = Field(
        default=False, description="Whether its author also wrote the change."
    )


class Excerpt(Citation):
    """A reviewer's own words, with what the reader needs to judge them."""

    review_title: str | None = Field(default=None, description="The review's title.")
    review_url: str | None = Field(default=None, description="The review's link.")
    review_state: ReviewState | None = Field(
        default=None, description="Whether the change is open, merged or closed."
    )
    author_name: str | None = Field(default=None, description="The author's full name.")
    by_review_author: bool = Field(
        default=False, description="Whether its author also wrote the change."
    )
    quoted: bool = Field(
        default=False, description="Whether it is known only from a quotation in a later mail."
    )
    path: str | None = Field(default=None, description="The file that it is about.")
    line: int | None = Field(default=None, description="The line that it is about.")
    text: str = Field(description="Verbatim slices of the body, joined by an ellipsis.")
    code: str | None = Field(default=None, description="The commented lines.")
    newest: bool = Field(default=False, description="Whether it is the newest good match.")
    repeats: list[Citation] = Field(
        default=[], description="Other comments that make the same remark."
    )
    other_reviews: int = Field(default=0, description="How many other reviews the repeats are in.")
    repeated_by: int = Field(default=0, description="How many people wrote the repeats.")
    in_reply_to: Reply | None = Field(default=None, description="The comment that it answers.")
    reply: Reply | None = Field(
        default=None, description="The change author's reply, or else the first."
    )
    last_word: Reply | None = Field(default=None, description="The thread's last comment.")
    replies_between: int = Field(
        default=0, description="How many comments lie between reply and last word."
    )
    theme: str | None = Field(
        default=None, description="In recurring advice, the words that the remarks share."
    )
    signals: dict[str, float] | None = Field(
        default=None, description="The ranking's features for it, by name."
    )


class Change(BaseModel):
    """A change whose own title or description is on the subject."""

    project: str = Field(description="The project, such as a repository's OWNER/NAME.")
    review: str | None = Field(description="The review's short name, such as #512.")
    title: str | None = Field(description="The review's title.")
    url: str | None = Field(description="The review's link.")
    state: ReviewState | None = Field(description="Whether the change is open, merged or closed.")
    closed_at: Moment | None = Field(description="When the change was merged or closed.")


class Person(BaseModel):
    """A reviewer who spoke on the subject."""

    author: str = Field(description="The reviewer's handle.")
    reviews: int = Field(description="In how many reviews they spoke on the subject.")
    last_seen: date | None = Field(description="When they last did.")
    url: str = Field(description="The link of one of those remarks.")


class Answer(BaseModel):
    """Everything that the terminal, the JSON and Slack show for one question."""

    question: str = Field(description="The question as it was typed.")
    kind: Literal["search", "author", "path", "review", "who", "recurring", "thread"] = Field(
        default="search", description="How the question was understood."
    )
    subject: str = Field(default="", description="What was searched for.")
    summary: str = Field(
        default="", description="The opening line. It says so if nothing was found."
    )
    excerpts: list[Excerpt] = Field(default=[], description="The remarks found, best first.")
    changes: list[Change] = Field(
        default=[], description="Changes that are themselves on the subject."
    )
    people: list[Person] = Field(default=[], description="Whom to ask.")
    choices: list[str] = Field(
        default=[], description="The reviews that an ambiguous number could mean."
    )
    notice: str | None = Field(
        default=None, description="A corrected spelling, or a filter that matched nothing."
    )
    projects: list[str] = Field(default=[], description="The projects that the remarks come from.")
    synced_at: Moment | None = Field(
        default=None, description="When the stalest of those projects was synced."
    )
    more: bool = Field(default=False, description="Whether more excerpts follow.")
    focus: str | None = Field(default=None, description="In a thread, the id that was asked for.")
    # For the views: the terms to mark, and what it takes to give the same answer again.
    marks: list[str] = Field(default=[], exclude=True, description="The terms to highlight.")
    as_of: int = Field(
        default=0, exclude=True, description="Pass it back to leave out newer comments."
    )


class ProjectStatus(BaseModel):
    """What one project holds, and who may read it."""

    name: str = Field(description="The project's name.")
    comments: int = Field(description="How many comments it has.")
    reviews: int = Field(description="How many reviews they are in.")
    first: date | None = Field(description="The day of its oldest comment.")
    last: date | None = Field(description="The day of its newest comment.")
    synced_at: Moment | None = Field(description="When its repository was last synced.")
    channel: str | None = Field(description="The first of its channels, if it is restricted.")
    channels: list[str] = Field(
        default=[], description="The Slack channels whose members may read it."
    )


class SetAsideReview(BaseModel):
    """A review that its forge could not serve. Each sync tries it again."""

    url: str = Field(description="The review's link.")
    reason: str = Field(description="Why it could not be read.")


class SourceStatus(BaseModel):
    """How one followed repository or dropped file fares."""

    address: str = Field(description="A repository's link, or a dropped file's path.")
    project: str | None = Field(description="The repository's project. A file has none.")
    comments: int = Field(description="How many comments it supplied.")
    last_success: Moment | None = Field(description="When it was last read to its end.")
    last_error: str | None = Field(description="Why the last attempt failed, if it did.")
    set_aside: list[SetAsideReview] = Field(
        default=[], description="The reviews that could not be read."
    )
    warning: str | None = Field(default=None, description="What its operator should know.")


class Status(BaseModel):
    """What the knowledge base holds, and how its sources fare."""

    comments: int = Field(description="How many comments are stored.")
    reviews: int = Field(description="How many reviews they are in.")
    projects: list[ProjectStatus] = Field(description="The projects that have comments.")
    sources: list[SourceStatus] = Field(
        description="The followed repositories and the dropped files."
    )
    model: str | None = Field(description="The model that made the stored vectors.")
    awaiting_vectors: int = Field(description="How many remarks are not yet embedded.")
    erasure_pending: bool = Field(
        default=False, description="Whether removed text is still in the file."
    )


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

    label: str = Field(description="What is meant, in words.")
    comments: int = Field(description="How many comments go.")
    already_forgotten: bool = Field(default=False, description="Whether an earlier run removed it.")
