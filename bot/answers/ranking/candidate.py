"""The record that passes through the ranking's stages."""

from dataclasses import dataclass, field

from bot.knowledge.index.reader import IndexedComment
from bot.ml.arrays import Floats


@dataclass(eq=False)
class Candidate:
    """A remark that may answer the question, and what the stages found out about it."""

    comment: IndexedComment
    vector: Floats | None = None
    features: dict[str, float] = field(default_factory=dict)
    score: float = 0
    coverage: float = 0
    # How far the evidence that it is on the subject exceeds the noise floor.
    margin: float = 0
