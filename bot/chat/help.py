"""Says what a viewer can ask: the help with its examples, and a home page."""

import threading
from collections.abc import Callable
from typing import TypeVar

from cachetools import LRUCache, cached

from bot.answers.context import Context
from bot.answers.examples import example_questions
from bot.knowledge.base import KnowledgeBase
from bot.layout.answer import brief_layout, help_layout
from bot.layout.elements import Layout, text_line
from bot.models import Answer, ProjectStatus, Viewer
from bot.precedent import Precedent
from bot.text.formatting import ago, in_reviews, month, years

Found = TypeVar("Found")

_ADVICE_SHOWN = 5
_PROJECTS_SHOWN = 20
_CACHED_VIEWERS = 50
_FOLLOW_UP_HINT = (
    'Go on in your own words: "more", "why?", "still true?", "an example?". Paste a diff to check '
    "it. "
    '"default PROJECT" makes a channel search that first, and "i am HANDLE" says who you are.'
)


class Help:
    """Suggests only what the viewer can find."""

    def __init__(self, precedent: Precedent, knowledge: KnowledgeBase) -> None:
        self._precedent = precedent
        self._knowledge = knowledge
        # Both take seconds, and are asked for often.
        self.examples = self._cached(self._find_examples)
        self._advice = self._cached(self._find_advice)

    def how_to_ask(self, viewer: Viewer, command: str | None) -> Layout:
        """Lays out the help, which names the chat's command if it has one."""
        ways = "Ask me, for example:"
        if command:
            ways = f"Ask with {command}, in a direct message, or by mentioning me:"
        return help_layout(ways, _FOLLOW_UP_HINT, self.examples(viewer))

    def home(self, viewer: Viewer, command: str | None) -> dict[str, Layout]:
        """Lays out the projects, the liveliest first, the help and the advice, by heading."""
        projects = self._precedent.projects(viewer)
        projects.sort(key=lambda project: str(project.last or ""), reverse=True)
        lines = [_project_line(project) for project in projects[:_PROJECTS_SHOWN]]
        if len(projects) > _PROJECTS_SHOWN:
            lines.append(f"and {len(projects) - _PROJECTS_SHOWN} more projects")
        parts = {
            "What I know": Layout("Projects", [text_line(x) for x in lines or ["No reviews yet."]]),
            "How to ask": self.how_to_ask(viewer, command),
        }
        advice = self._advice(viewer)
        if advice.excerpts:
            parts["What reviewers keep saying"] = brief_layout(advice)
        return parts

    def _cached(self, find: Callable[[Viewer], Found]) -> Callable[[Viewer], Found]:
        """Shares a result among those who see the same projects, until anything is written."""

        def key(viewer: Viewer) -> object:
            return viewer.role, viewer.projects, self._precedent.version()

        once = cached(LRUCache(_CACHED_VIEWERS), key, condition=threading.Condition())(find)
        return lambda viewer: once(viewer.within(self._precedent.visible(viewer)))

    def _find_examples(self, viewer: Viewer) -> list[str]:
        with self._knowledge.snapshot(viewer) as snapshot:
            return example_questions(Context(**vars(snapshot)))

    def _find_advice(self, viewer: Viewer) -> Answer:
        question = "what do reviewers keep saying"
        return self._precedent.ask(question, _ADVICE_SHOWN, viewer=viewer, llm=False)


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
