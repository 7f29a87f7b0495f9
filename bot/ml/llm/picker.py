"""Defines what the ranking needs of a language model. Any method may raise LanguageModelError."""

from collections.abc import Sequence
from typing import Literal, Protocol

Task = Literal["question", "change"]


class Session(Protocol):
    """Makes the calls for one question, which share one deadline."""

    def phrases(self, question: str) -> list[str]:
        """Returns up to three phrases to search for. They must never be shown, stored or logged."""

    def picks(
        self, question: str, candidates: Sequence[str], *, task: Task = "question"
    ) -> list[int]:
        """Returns the positions, from 0, of up to five candidates that help, the best first.

        For a change, each candidate holds the new lines that were matched and the earlier remark.
        """


class Picker(Protocol):
    """Widens a search, and picks among what it finds. Threads may share one."""

    def start(self) -> Session:
        """Starts the clock for one question."""
