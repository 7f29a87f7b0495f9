"""Lets a team's own language model suggest other wordings, and pick remarks by their numbers."""

from bot.ml.llm.chat_model import MOST_CANDIDATES, ChatModel

__all__ = ["MOST_CANDIDATES", "ChatModel"]
