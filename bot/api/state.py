"""The facade's methods for what the bot notes while it serves."""

from collections.abc import Iterable

from bot.api.base import Base
from bot.models import QuestionOutcome, Usage


class StateMethods(Base):
    """Keeps conversations, defaults and handles, and counts the bot's use."""

    def remember(self, key: str, value: str) -> None:
        """Keeps a conversation's state for a day. Then it is erased."""
        self._knowledge.state.remember(key, value)

    def recall(self, key: str) -> str | None:
        """Returns what was remembered under this key within the last day."""
        return self._knowledge.state.recall(key)

    def set_default_projects(self, channel: str, projects: Iterable[str]) -> None:
        """Sets the projects that a channel searches first. An empty list clears them."""
        self._knowledge.state.set_default_projects(channel, projects)

    def default_projects(self, channel: str) -> list[str]:
        """Returns a channel's default projects. The caller leaves out those hidden from a user."""
        return self._knowledge.state.default_projects(channel)

    def set_handle(self, user: str, handle: str | None) -> None:
        """Sets a Slack user's handle on the forge. None removes it."""
        self._knowledge.state.set_handle(user, handle)

    def handle_of(self, user: str) -> str | None:
        """Returns the handle that a Slack user gave."""
        return self._knowledge.state.handle_of(user)

    def record_question(self, asker: str, outcome: QuestionOutcome, seconds: float) -> None:
        """Counts a question and its time to answer. The asker's ID is not kept."""
        self._knowledge.state.record_question(asker, outcome, seconds)

    def record_feedback(self, helpful: bool, once: str) -> None:
        """Counts a vote on an answer. A second vote with the same `once` replaces the first."""
        self._knowledge.state.record_feedback(helpful, once)

    def pass_on(self, question: str) -> None:
        """Keeps a question for `usage` to list, because its asker agreed to that."""
        self._knowledge.state.pass_on(question)

    def usage(self) -> Usage:
        """Returns how much the bot was used and how well it did, by week."""
        return self._knowledge.state.usage()
