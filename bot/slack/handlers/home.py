"""Publishes App Home: the projects, how to ask, and what reviewers keep saying."""

import threading

from cachetools import LRUCache, cached

from bot.models import Answer, ProjectStatus
from bot.precedent import Precedent
from bot.slack import blocks
from bot.slack.delivery import HomeTab, Message
from bot.slack.visibility import Visibility
from bot.text.formatting import ago, in_reviews, month, years

_ADVICE_SHOWN = 5
_PROJECTS_SHOWN = 20
_CACHED_AUDIENCES = 20


class Home:
    """Makes App Home for any set of visible projects."""

    def __init__(self, precedent: Precedent, visibility: Visibility) -> None:
        self._precedent = precedent
        self._visibility = visibility
        # Recurring advice takes seconds, and Home opens often.
        cache = cached(LRUCache(_CACHED_AUDIENCES), condition=threading.Condition())
        self._advice = cache(self._find_advice)

    def publish(self, tab: HomeTab) -> str:
        """Publishes App Home with the projects that its viewer may see, the liveliest first."""
        projects = self._visibility.projects_of(tab.user)
        statuses = self._precedent.holdings(projects)
        statuses.sort(key=lambda project: str(project.last or ""), reverse=True)
        lines = [_project_line(project) for project in statuses[:_PROJECTS_SHOWN]]
        if len(statuses) > _PROJECTS_SHOWN:
            lines.append(f"and {len(statuses) - _PROJECTS_SHOWN} more projects")
        advice = self._advice(frozenset(projects), self._precedent.version())
        examples = self._precedent.examples(projects)
        tab.send(Message("App Home", blocks.home(lines or ["No reviews yet."], advice, examples)))
        return "published"

    def _find_advice(self, projects: frozenset[str], version: int) -> Answer:
        # The version is only part of the cache's key, so that any write makes the advice anew.
        return self._precedent.ask(
            "what do reviewers keep saying", _ADVICE_SHOWN, projects=projects, llm=False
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
