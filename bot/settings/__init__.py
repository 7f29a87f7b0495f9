"""The settings, from code, the environment and the knowledge base's .env, in that order."""

from bot.settings.values import DEFAULT_MODEL, DEFAULT_RERANKER, Settings, load_settings

__all__ = ["DEFAULT_MODEL", "DEFAULT_RERANKER", "Settings", "load_settings"]
