"""Defines a parsed question, and an answer with its parts."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from bot.models.comments import ReviewState, UtcDatetime
from bot.models.guides import GuideSection
from bot.models.status import QuestionOutcome


class Question(BaseModel):
    """A parsed question: its subject, and the filters that were typed with it."""

    intent: Literal["search", "who", "recurring"] = Field(
        default="search", description="Remarks, people to ask, or recurring advice."
    )
    topic: str = Field(default="", description="The subject, without question words and filters.")
    phrases: list[str] = Field(default=[], description="Phrases that must appear as typed.")
    authors: list[str] = Field(default=[], description="Only remarks by these people.")
    recipients: list[str] = Field(
        default=[], description="Only what others said on these people's changes."
    )
    paths: list[str] = Field(default=[], description="Only remarks on these files or folders.")
    projects: list[str] = Field(default=[], description="Only remarks in these projects.")
    reviews: list[str] = Field(default=[], description="Only remarks in these reviews.")
    since: date | None = Field(default=None, description="Only remarks from this day on.")
    before: date | None = Field(default=None, description="Only remarks before this day.")
    limit: int | None = Field(default=None, ge=1, description='How many, as in "top 10".')
    order: Literal["best", "latest", "examples"] = Field(
        default="best", description="Which remarks on the subject come first."
    )


class Citation(BaseModel):
    """A reference to a comment: who wrote it, when and where."""

    id: str = Field(description="The comment's id, unique within its project.")
    project: str = Field(description="The project, such as a repository's OWNER/NAME.")
    review: str | None = Field(default=None, description="The review's short name, such as #512.")
    url: str = Field(description="The comment's link.")
    author: str | None = Field(default=None, description="The handle of the comment's author.")
    created_at: UtcDatetime | None = Field(default=None, description="When it was written.")


class Reply(Citation):
    """Another comment in an excerpt's thread."""

    text: str = Field(description="A slice of its body, in Markdown.")
    by_review_author: bool = Field(
        default=False, description="Whether its author also wrote the change."
    )


class Match(BaseModel):
    """The place in a new change that an earlier remark bears on."""

    path: str = Field(description="The file in the new change.")
    line: int = Field(description="The line in the new change.")
    code: str = Field(description="The new change's lines that were matched.")
    reason: str = Field(description="Why the remark is shown.")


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
    earlier: bool = Field(
        default=False, description="Whether a later word on the subject is shown before it."
    )
    stale: bool = Field(
        default=False,
        description="Whether it and its repeats are older than the project's last two years.",
    )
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
        default=None, description="In recurring advice, a few words that name it."
    )
    match: Match | None = Field(
        default=None, description="In a check, the place in the new change that it bears on."
    )
    standing: Literal["rule", "outdated"] | None = Field(
        default=None, description="What a maintainer has marked it as."
    )
    marked_by: str | None = Field(default=None, description="The maintainer who marked it.")
    marked_at: UtcDatetime | None = Field(default=None, description="When it was marked.")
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
    closed_at: UtcDatetime | None = Field(description="When the change was merged or closed.")


class Person(BaseModel):
    """A reviewer who spoke on the subject."""

    author: str = Field(description="The reviewer's handle.")
    reviews: int = Field(description="In how many reviews they spoke on the subject.")
    last_seen: date | None = Field(description="When they last did.")
    url: str = Field(description="The link of one of those remarks.")


class Answer(BaseModel):
    """Everything that the terminal, the JSON and Slack show for one question."""

    question: str = Field(description="The question as it was typed.")
    kind: Literal[
        "search", "author", "path", "review", "who", "recurring", "thread", "check", "chat", "marks"
    ] = Field(default="search", description="How the question was understood.")
    subject: str = Field(default="", description="What was searched for.")
    summary: str = Field(
        default="", description="The opening line. It says so if nothing was found."
    )
    excerpts: list[Excerpt] = Field(default=[], description="The remarks found, best first.")
    documents: list[GuideSection] = Field(
        default=[], description="The section of a written guide that answers, if one surely does."
    )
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
    synced_at: UtcDatetime | None = Field(
        default=None, description="When the stalest of those projects was synced."
    )
    confident: bool = Field(
        default=True, description="False when the excerpts may well not answer the question."
    )
    stale: bool = Field(
        default=False,
        description="Whether its advice was last given over two years before the latest review.",
    )
    last_given: date | None = Field(default=None, description="If it is stale, since when.")
    more: bool = Field(default=False, description="Whether more excerpts follow.")
    focus: str | None = Field(default=None, description="In a thread, the id that was asked for.")
    # For the views: the terms to highlight, and what it takes to give the same answer again.
    highlights: list[str] = Field(default=[], exclude=True, description="The terms to highlight.")
    picked: list[int] | None = Field(
        default=None, exclude=True, description="Pass it back to keep a language model's picks."
    )
    as_of: int = Field(
        default=0, exclude=True, description="Pass it back to leave out newer comments."
    )

    @property
    def outcome(self) -> QuestionOutcome:
        """Returns how the question went, as `usage` counts it."""
        if self.choices or self.documents:
            return "answered"
        if not self.excerpts:
            return "unanswered"
        return "answered" if self.confident else "unsure"
