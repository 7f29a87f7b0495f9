"""Reads GitHub and GitHub Enterprise."""

from bot.sources.forges.github.forge import GitHub

__all__ = ["GitHub"]
