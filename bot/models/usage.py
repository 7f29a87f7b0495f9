"""Defines the figures of the Slack bot's use."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

QuestionOutcome = Literal["answered", "unsure", "unanswered"]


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
    """How much the Slack bot was used and how well it did, in all and by week."""

    weeks: list[WeekUsage] = Field(description="The weeks with any use, the newest first.")
    passed_on: list[PassedOnQuestion] = Field(description="The questions that were passed on.")
