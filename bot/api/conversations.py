"""The facade's methods for a conversation, in which a message may build on the last one."""

from collections.abc import Collection

from bot.answers.query import follow_up
from bot.api.questions import QuestionMethods


class ConversationMethods(QuestionMethods):
    """Reads follow-ups."""

    def asks_for_more(self, text: str) -> bool:
        """Returns whether a message asks for the next page of the last answer."""
        return follow_up.asks_for_more(text)

    def follow_up(self, earlier: str, text: str, projects: Collection[str] | None = None) -> str:
        """Returns the question that `text` asks after `earlier`: both together, or `text` alone."""
        if not follow_up.may_follow_up(text):
            return text
        parsed = [self.understand(each, projects) for each in (earlier, text)]
        return follow_up.narrowed(*parsed) or text
