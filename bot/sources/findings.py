"""What reading a file yields, beside comments and reviews."""

from dataclasses import dataclass

from bot.models import Review


@dataclass(frozen=True)
class Passed:
    """Something that was understood, and holds no review comment."""

    reason: str


@dataclass(frozen=True)
class Unreadable:
    where: str
    reason: str


Finding = Review | Passed | Unreadable


class UnreadableError(Exception):
    """The message is the reason, worded to follow a file's name."""
