"""Defines the status of a knowledge base and its sources, and the figures of its use."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from bot.models.comments import UtcDatetime

QuestionOutcome = Literal["answered", "unsure", "unanswered"]


class ProjectStatus(BaseModel):
    """What one project holds, and who may read it."""

    name: str = Field(description="The project's name.")
    comments: int = Field(description="How many comments it has.")
    reviews: int = Field(description="How many reviews they are in.")
    first: date | None = Field(description="The day of its oldest comment.")
    last: date | None = Field(description="The day of its newest comment.")
    synced_at: UtcDatetime | None = Field(description="When its repository was last synced.")
    channels: list[str] = Field(
        default=[], description="The Slack channels whose members may read it."
    )
    hidden: bool = Field(
        default=False, description="Whether Slack and MCP withhold it until it has an audience."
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
    last_success: UtcDatetime | None = Field(description="When it was last read to its end.")
    last_error: str | None = Field(description="Why the last attempt failed, if it did.")
    set_aside: list[SetAsideReview] = Field(
        default=[], description="The reviews that could not be read."
    )
    warning: str | None = Field(default=None, description="What its operator should know.")
    guides_problem: str | None = Field(
        default=None, description="Why its written guides, or one of them, could not be read."
    )
    hidden: bool = Field(
        default=False, description="Whether Slack and MCP withhold its project for now."
    )
    read_from: date | None = Field(
        default=None, description="The day from which it is read, if not from its beginning."
    )
    history_pending: bool = Field(
        default=False, description="Whether older reviews are still to be read."
    )
    oldest_check: UtcDatetime | None = Field(
        default=None,
        description="When its least recently checked review was compared with the forge.",
    )


class GroupStatus(BaseModel):
    """How one followed organisation, group or Gerrit prefix fares."""

    address: str = Field(description="The pattern that its repositories' links match.")
    repositories: int = Field(description="How many of them are followed.")
    history_pending: int = Field(description="How many have older reviews still to be read.")
    waiting: list[str] = Field(description="The private ones that wait for an audience.")
    since: date | None = Field(description="The day before which nothing is read.")
    last_success: UtcDatetime | None = Field(description="When its repositories were last listed.")
    last_error: str | None = Field(description="Why the last listing failed, if it did.")


class Status(BaseModel):
    """What the knowledge base holds, and how its sources fare."""

    comments: int = Field(description="How many comments are stored.")
    reviews: int = Field(description="How many reviews they are in.")
    projects: list[ProjectStatus] = Field(description="The projects that have comments.")
    sources: list[SourceStatus] = Field(
        description="The followed repositories and the dropped files."
    )
    groups: list[GroupStatus] = Field(default=[], description="The followed groups.")
    hidden: list[str] = Field(
        default=[], description="The projects that are private, and have no audience."
    )
    future: dict[str, list[str]] = Field(
        default={}, description="The channels of patterns, and of projects that are yet to come."
    )
    oldest_check: UtcDatetime | None = Field(
        default=None, description="The earliest of the sources' oldest checks."
    )
    model: str | None = Field(description="The model that made the stored vectors.")
    awaiting_vectors: int = Field(description="How many remarks are not yet embedded.")
    index_outdated: bool = Field(
        default=False, description="Whether the index was built by an older release."
    )
    erasure_pending: bool = Field(
        default=False, description="Whether removed text is still in the file."
    )


class _Counts(BaseModel):
    questions: int = Field(description="How many questions were asked.")
    unanswered: int = Field(description="How many of them found nothing.")
    unsure: int = Field(description="How many got an answer that was not confident.")
    helpful: int = Field(description="How many votes said that an answer helped.")
    not_helpful: int = Field(description="How many said that it did not.")


class WeekUsage(_Counts):
    """One week's use."""

    week: date = Field(description="The week's Monday, in UTC.")
    askers: int = Field(description="How many people asked.")
    median_seconds: float | None = Field(description="The median time to answer.")
    p95_seconds: float | None = Field(description="The time within which 95% were answered.")


class PassedOnQuestion(BaseModel):
    """A question that its asker passed on, after an answer that did not help."""

    question: str = Field(description="Its text.")
    day: date = Field(description="When it was last passed on.")
    times: int = Field(description="How often it was passed on.")


class Usage(_Counts):
    """How much the bot was used and how well it did, in all and by week."""

    weeks: list[WeekUsage] = Field(description="The weeks with any use, the newest first.")
    routes: dict[str, int] = Field(
        default={}, description='How many came with a personal token, by route, as "mcp ask".'
    )
    passed_on: list[PassedOnQuestion] = Field(description="The questions that were passed on.")
