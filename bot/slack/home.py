"""Gathers what App Home shows: the projects, and what reviewers keep saying."""

import threading

from cachetools import LRUCache, cached

from bot.models import Answer, ProjectStatus
from bot.precedent import Precedent
from bot.slack import blocks
from bot.slack.delivery import Message
from bot.text.formatting import ago, in_reviews, month, years

_ADVICE_SHOWN = 5
_PROJECTS_SHOWN = 20
_CACHED_AUDIENCES = 20


class Home:
    """Makes App Home for any set of visible projects."""

    def __init__(self, precedent: Precedent) -> None:
        self._precedent = precedent
        # Recurring advice takes seconds, and Home opens often.
        cache = cached(LRUCache(_CACHED_AUDIENCES), condition=threading.Condition())
        self._advice = cache(self._find_advice)

    def message(self, projects: set[str]) -> Message:
        """Returns App Home for somebody who may see these projects."""
        statuses = self._precedent.holdings(projects)
        lines = [_project_line(project) for project in statuses[:_PROJECTS_SHOWN]]
        if len(statuses) > _PROJECTS_SHOWN:
            lines.append(f"and {len(statuses) - _PROJECTS_SHOWN} more projects")
        advice = self._advice(frozenset(projects), self._precedent.version())
        return Message("App Home", blocks.home(lines or ["No reviews yet."], advice))

    def _find_advice(self, projects: frozenset[str], version: int) -> Answer:
        # The version is only part of the cache's key, so that any write makes the advice anew.
        return self._precedent.ask(
            "what do reviewers keep saying", _ADVICE_SHOWN, projects=projects
        )


def _project_line(project: ProjectStatus) -> str:
    facts = [in_reviews(project.comments, "comment", project.reviews)]
    if project.last:
        facts.append(years(project.first, project.last))
        facts.append(f"latest from {month(project.last)}")
    if project.synced_at:
        facts.append(f"synced {ago(project.synced_at)}")
    else:
        facts.append("read from files")
    return f"{project.name}: {', '.join(facts)}"
