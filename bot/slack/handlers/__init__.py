"""Answers each kind of request, once it is acknowledged and its asker is let in.

Each handler returns a few words for the log, which never hold the question. It raises UsageError
with what to tell the asker instead of an answer.
"""

from bot.precedent import Precedent
from bot.slack.access import Access
from bot.slack.answering import Answering
from bot.slack.handlers.feedback import Feedback
from bot.slack.handlers.home import Home
from bot.slack.handlers.questions import Questions
from bot.slack.handlers.remarks import Remarks
from bot.slack.handlers.sharing import Sharing
from bot.slack.visibility import Visibility


class Handlers:
    """Holds the handlers of one knowledge base, by job."""

    def __init__(self, precedent: Precedent, access: Access) -> None:
        visibility = Visibility(precedent, access)
        answering = Answering(precedent, visibility)
        self.remarks = Remarks(precedent, access, visibility)
        self.questions = Questions(precedent, access, visibility, answering, self.remarks)
        self.sharing = Sharing(visibility, answering, self.remarks)
        self.feedback = Feedback(precedent)
        self.home = Home(precedent, visibility)
