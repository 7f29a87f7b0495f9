"""The record that passes through a check's stages."""

from dataclasses import dataclass, field

from bot.knowledge.index.reader import IndexedComment
from bot.text.diffs import DiffLine


@dataclass(frozen=True)
class Place:
    """A line of the change, in its file and its hunk."""

    path: str
    hunk: list[DiffLine]
    index: int

    @property
    def line(self) -> DiffLine:
        """The line itself."""
        return self.hunk[self.index]

    def code(self) -> str:
        """Returns the line with the two before it, as a diff has them."""
        lines = self.hunk[max(0, self.index - 2) : self.index + 1]
        return "\n".join(line.sign + line.text for line in lines)


@dataclass(eq=False)
class CheckCandidate:
    """An earlier remark that may bear on a place in the change."""

    comment: IndexedComment
    place: Place
    reason: str
    features: dict[str, float]
    repeats: list[IndexedComment] = field(default_factory=list)
    score: float = 0
