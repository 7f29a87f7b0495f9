"""Lets a team's own language model suggest search phrases and pick remarks by their numbers."""

from bot.errors import LanguageModelError
from bot.ml.llm.chat_model import MOST_CANDIDATES, ChatModel
from bot.ml.llm.picker import Picker, Session, Task

__all__ = ["MOST_CANDIDATES", "ChatModel", "LanguageModelError", "Picker", "Session", "Task"]
