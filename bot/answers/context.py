"""What answering works with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.knowledge.read.snapshot import Snapshot
from bot.ml.arrays import Mask
from bot.ml.embedder import Embedder
from bot.ml.llm import ChatModel
from bot.ml.profile import Cosines, embedder_profile
from bot.ml.reranker import OnnxReranker
from bot.ml.weights import Weights, read_weights
from bot.models import Viewer


@dataclass
class Context(Snapshot):
    """A snapshot of the knowledge base, and the models that may be used on it."""

    embedder: Embedder | None = None
    model_problem: str | None = None  # Why there is no embedder, unless it is switched off.
    reranker: OnnxReranker | None = None
    weights: Weights = field(default_factory=read_weights)
    wordings: Sequence[str] = ()  # The caller's other wordings of the question.
    picker: ChatModel | None = None
    picker_viewer: Viewer = field(default_factory=Viewer)
    picked: Sequence[int] | None = None  # What the picker chose for an earlier page.

    @cached_property
    def sendable(self) -> Mask:
        """The comments that may be sent to the language model."""
        return self.seen_by(self.picker_viewer)

    @cached_property
    def cosines(self) -> Cosines:
        """The thresholds that suit the model which made the stored vectors."""
        return embedder_profile(self.index.model_name()).cosines
