"""The facade's method that suggests what to ask."""

import threading
from collections.abc import Callable, Collection
from functools import cached_property

from cachetools import LRUCache, cached

from bot.api.deferred import contexts, examples
from bot.api.status import StatusMethods

_CACHED_AUDIENCES = 50


class ExampleMethods(StatusMethods):
    """Suggests questions."""

    def examples(self, projects: Collection[str] | None = None) -> list[str]:
        """Returns a few questions that these projects can answer, or none if they are empty."""
        audience = None if projects is None else frozenset(projects)
        return list(self._cached_examples(audience, self.version()))

    @cached_property
    def _cached_examples(self) -> Callable[[frozenset[str] | None, int], list[str]]:
        cache = cached(LRUCache(_CACHED_AUDIENCES), condition=threading.Condition())
        return cache(self._find_examples)

    def _find_examples(self, projects: frozenset[str] | None, version: int) -> list[str]:
        # The version is only part of the cache's key, so that nothing forgotten is suggested.
        with self._snapshot(projects) as snapshot:
            return examples.example_questions(contexts.Context(**vars(snapshot)))
