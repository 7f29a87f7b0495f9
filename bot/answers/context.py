"""What answering works with."""

from dataclasses import dataclass

from bot.knowledge.snapshots import Snapshot
from bot.ml.embedder import Embedder


@dataclass
class Context(Snapshot):
    """A snapshot of the knowledge base, and the model that may be used on it."""

    embedder: Embedder | None = None
    model_problem: str | None = None  # Why there is no embedder, unless it is switched off.
