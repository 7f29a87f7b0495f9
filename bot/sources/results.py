"""Defines what reading a file yields, beside comments and reviews."""

from dataclasses import dataclass
from typing import Any

from bot.models import Review

JsonObject = dict[str, Any]


@dataclass(frozen=True)
class Skipped:
    """Input that was understood, and has no review comment."""

    reason: str


@dataclass(frozen=True)
class Unreadable:
    """A file, message or line that could not be read, and the reason."""

    where: str
    reason: str


ReadResult = Review | Skipped | Unreadable


class UnreadableError(Exception):
    """Input that cannot be read. Its message is worded to follow a file's name."""
