"""What the facade's remaining base classes share."""

from collections.abc import Callable

from bot.knowledge.base import KnowledgeBase
from bot.logs import Progress
from bot.models import Answer, Question


class Base:
    """Names what `Precedent` has."""

    _knowledge: KnowledgeBase
    progress: Progress
    ask: Callable[..., Answer]
    understand: Callable[..., Question]
