"""The one object through which the command line, the bot and other programs use Precedent."""

from bot.api.advice import AdviceMethods
from bot.api.checks import CheckMethods
from bot.api.conversations import ConversationMethods
from bot.api.curation import CurationMethods
from bot.api.examples import ExampleMethods
from bot.api.sources import SourceMethods
from bot.api.state import StateMethods
from bot.api.status import StatusMethods


class Precedent(
    AdviceMethods,
    CheckMethods,
    ConversationMethods,
    SourceMethods,
    CurationMethods,
    StateMethods,
    ExampleMethods,
    StatusMethods,
):
    """An open knowledge base. Threads may share one, and ask side by side while others write.

    docs/python.md lists its methods.
    """
