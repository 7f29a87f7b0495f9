"""Precedent: what reviewers said, in their own words. docs/commands.md shows how to call it."""

from bot.errors import PrecedentError
from bot.models import Answer, Comment, Excerpt
from bot.precedent import Precedent

__all__ = ["Answer", "Comment", "Excerpt", "Precedent", "PrecedentError"]
