"""Defines who may read something, and what to forget."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field

from bot.errors import UsageError
from bot.identity import fold
from bot.models.answers import Answer


def check_channel(channel: str) -> None:
    """Raises UsageError unless this has the form of a Slack channel's ID."""
    if not re.fullmatch(r"[CG][A-Z0-9]{2,}", channel):
        raise UsageError(
            f"{channel} is not a channel ID. Slack shows one, such as C012AB3CD, at the foot of "
            "the channel's details."
        )


@dataclass(frozen=True)
class Viewer:
    """Whoever will see an answer. `Viewer()` sees the open projects alone.

    A "member" also sees the projects that are limited to any of `channels`. An "insider" sees
    those of every channel. An "operator" has the file itself, and sees hidden projects too.
    """

    channels: frozenset[str] = frozenset()
    role: Literal["member", "insider", "operator"] = "member"
    projects: frozenset[str] | None = None  # If set, no others are seen.

    def __post_init__(self) -> None:
        object.__setattr__(self, "channels", _as_set(self.channels))
        if self.projects is not None:
            object.__setattr__(self, "projects", frozenset(map(fold, _as_set(self.projects))))

    @classmethod
    def operator(cls) -> Self:
        """Returns the viewer at the terminal."""
        return cls(role="operator")

    def within(self, projects: Iterable[str] | None) -> Self:
        """Returns a viewer who sees no projects but these. None changes nothing."""
        if projects is None:
            return self
        named = frozenset(map(fold, _as_set(projects)))
        if self.projects is not None:
            named &= self.projects
        return replace(self, projects=named)

    def in_channel(self, channel: str) -> Self:
        """Returns a viewer who sees only what both this one and every member of a channel may."""
        is_in_it = self.role != "member" or channel in self.channels
        return replace(self, role="member", channels=frozenset([channel] if is_in_it else []))


@dataclass(frozen=True)
class Caller:
    """Whoever asks from a terminal or an editor. Only a personal token's holder has a `user`."""

    viewer: Viewer
    user: str | None = None
    # Takes the route, such as "mcp ask", the answer, and the monotonic time of the question.
    count: Callable[[str, Answer, float], None] = lambda route, answer, started: None


def _as_set(names: Iterable[str]) -> frozenset[str]:
    # Taken as a collection, one string would stand for each of its letters.
    return frozenset([names] if isinstance(names, str) else names)


class Restriction(BaseModel):
    """What restricting, or opening to everyone, has done."""

    projects: list[str] = Field(default=[], description="The projects that now have this audience.")
    pattern: str | None = Field(default=None, description="The pattern, if the name was one.")
    kept: list[str] = Field(
        default=[],
        description="Projects that keep their own audience, though the pattern matches them or "
        "they have some of the named project's reviews.",
    )
    hidden: list[str] = Field(default=[], description="Those that it matches, which stay hidden.")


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
    old_copies: list[Path] = Field(
        default=[], description="Copies that an upgrade or a restore left. They are deleted too."
    )


class Restoration(BaseModel):
    """What restoring a backup did."""

    backed_up_at: datetime = Field(description="When the backup was made.")
    keeps_rules: bool = Field(
        default=False,
        description="Whether what was forgotten and restricted since still holds. If the file that "
        "knew of it was lost or damaged, the rules are the backup's.",
    )
    damaged_copy: Path | None = Field(default=None, description="Where a damaged file was put.")
