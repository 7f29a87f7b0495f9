"""Defines who may read something, and what to forget."""

import re
from dataclasses import dataclass

from pydantic import BaseModel, Field

from bot.errors import UsageError


def check_channel(channel: str) -> None:
    """Raises UsageError unless this has the form of a Slack channel's ID."""
    if not re.fullmatch(r"[CG][A-Z0-9]{2,}", channel):
        raise UsageError(
            f"{channel} is not a channel ID. Slack shows one, such as C012AB3CD, at the foot of "
            "the channel's details."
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
