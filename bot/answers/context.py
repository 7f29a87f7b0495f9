"""What answering works with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bot.answers.ranking.weights import Weights, read_weights
from bot.knowledge.access.restrictions import restrictions
from bot.knowledge.read.snapshot import Snapshot
from bot.ml.arrays import Floats, Mask
from bot.ml.embedder import Embedder
from bot.ml.llm import Picker
from bot.ml.reranker import Reranker


@dataclass
class Context(Snapshot):
    """A snapshot of the knowledge base, and the models that may be used on it."""

    embedder: Embedder | None = None
    model_problem: str | None = None  # Why there is no embedder, unless it is switched off.
    reranker: Reranker | None = None
    weights: Weights = field(default_factory=read_weights)
    phrases: Sequence[str] = ()  # The caller's own further phrases to search for.
    picker: Picker | None = None
    picker_sees_restricted: bool = False
    picked: Sequence[int] | None = None  # What the picker chose for an earlier page.

    @cached_property
    def sendable(self) -> Mask:
        """The comments that may be sent to the language model."""
        if self.picker_sees_restricted:
            return self.scope.visible
        channels = restrictions(self.db)
        open_projects = [pk for pk, name in self.scope.projects.items() if channels.get(name) == []]
        return self.scope.in_projects(open_projects)

    def mean_vector(self) -> Floats | None:
        """Returns what all remarks' vectors have in common."""
        mean = self.db.meta("mean")
        return np.frombuffer(mean, np.float32) if mean else None
