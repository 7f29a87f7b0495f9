"""Reads Gerrit."""

from bot.sources.forges.gerrit.forge import Gerrit

__all__ = ["Gerrit"]
