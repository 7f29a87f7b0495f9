"""The facade's method that suggests what to ask."""

import threading
from collections.abc import Callable, Collection
from functools import cached_property

from cachetools import LRUCache, cached

from bot.answers import examples
from bot.answers.context import Context
from bot.api.base import Base
from bot.models import ProjectStatus, Viewer

_CACHED_AUDIENCES = 50


class ExampleMethods(Base):
    """Suggests questions."""

    def examples(self, projects: Collection[str] | None = None) -> list[str]:
        """Returns a few questions that these projects can answer, or none if they are empty."""
        audience = None if projects is None else frozenset(projects)
        return list(self._cached_examples(audience, self._knowledge.version()))

    projects: Callable[..., list[ProjectStatus]]

    def holdings(self, projects: Collection[str]) -> list[ProjectStatus]:
        """Returns the counts of these projects alone."""
        return self.projects(Viewer.operator().within(projects))

    @cached_property
    def _cached_examples(self) -> Callable[[frozenset[str] | None, int], list[str]]:
        cache = cached(LRUCache(_CACHED_AUDIENCES), condition=threading.Condition())
        return cache(self._find_examples)

    def _find_examples(self, projects: frozenset[str] | None, version: int) -> list[str]:
        # The version is only part of the cache's key, so that nothing forgotten is suggested.
        with self._knowledge.snapshot(Viewer.operator().within(projects)) as snapshot:
            return examples.example_questions(Context(**vars(snapshot)))
