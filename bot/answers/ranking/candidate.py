"""The record that passes through the ranking's stages."""

from dataclasses import dataclass, field

from bot.knowledge.read.comments import IndexedComment
from bot.ml.arrays import Floats


@dataclass(eq=False)
class Candidate:
    """A remark that may answer the question, and what the stages found out about it."""

    comment: IndexedComment
    vector: Floats | None = None
    features: dict[str, float] = field(default_factory=dict)
    score: float = 0
    on_topic: float = 0  # The chance that it is on the subject.
