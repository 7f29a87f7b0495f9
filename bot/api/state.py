"""The facade's methods for what the bot notes while it serves.

None waits for the knowledge base. One that runs beside an answer logs a failure and goes on.
One that stores what a user asked to store raises PrecedentError, so that they can be told.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import get_args

from bot.api.base import Base
from bot.errors import PrecedentError, UsageError
from bot.knowledge.state import notes, usage
from bot.models import QuestionOutcome, Usage
from bot.redaction import redact


class StateMethods(Base):
    """Keeps conversations, defaults and handles, and counts the bot's use."""

    def remember(self, key: str, value: str) -> None:
        """Keeps a conversation's state for a day. Then it is erased."""
        with self._tolerating_failure(), self._knowledge.state.writing() as db:
            notes.remember(db, key, _storable(value))

    def recall(self, key: str) -> str | None:
        """Returns what was remembered under this key within the last day."""
        with self._tolerating_failure(), self._knowledge.state.reading() as db:
            return notes.recall(db, key)
        return None

    def set_default_projects(self, channel: str, projects: Iterable[str]) -> None:
        """Sets the projects that a channel searches first. An empty list clears them."""
        names = [projects] if isinstance(projects, str) else projects
        with self._knowledge.state.writing() as db:
            notes.set_default_projects(db, channel, names)

    def default_projects(self, channel: str) -> list[str]:
        """Returns a channel's default projects. The caller leaves out those hidden from a user."""
        with self._tolerating_failure(), self._knowledge.state.reading() as db:
            return notes.default_projects(db, channel)
        return []

    def set_handle(self, user: str, handle: str | None) -> None:
        """Sets a Slack user's handle on the forge. None removes it."""
        with self._knowledge.state.writing() as db:
            notes.set_handle(db, user, handle)

    def handle_of(self, user: str) -> str | None:
        """Returns the handle that a Slack user gave."""
        with self._tolerating_failure(), self._knowledge.state.reading() as db:
            return notes.handle_of(db, user)
        return None

    def record_question(self, asker: str, outcome: QuestionOutcome, seconds: float) -> None:
        """Counts a question and its time to answer. The asker's ID is not kept."""
        if outcome not in get_args(QuestionOutcome):
            raise UsageError("A question's outcome is answered, unsure or unanswered.")
        with self._tolerating_failure(), self._knowledge.state.writing() as db:
            usage.record_question(db, asker, outcome, seconds)

    def record_feedback(self, helpful: bool, once: str) -> None:
        """Counts a vote on an answer. A second vote with the same `once` replaces the first."""
        with self._tolerating_failure(), self._knowledge.state.writing() as db:
            usage.record_feedback(db, helpful, once)

    def pass_on(self, question: str) -> None:
        """Keeps a question for `usage` to list, because its asker agreed to that."""
        if question.strip():
            with self._knowledge.state.writing() as db:
                usage.pass_on(db, _storable(question))

    def usage(self) -> Usage:
        """Returns how much the bot was used and how well it did, by week."""
        with self._knowledge.state.reading() as db:
            return usage.usage(db)

    @contextmanager
    def _tolerating_failure(self) -> Iterator[None]:
        try:
            yield
        except PrecedentError as error:
            self.progress.warn(f"{error} Answers go on without it.")


def _storable(text: str) -> str:
    return redact(text.encode(errors="replace").decode())
