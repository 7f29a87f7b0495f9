"""Reads GitLab."""

from bot.sources.forges.gitlab.forge import GitLab

__all__ = ["GitLab"]
