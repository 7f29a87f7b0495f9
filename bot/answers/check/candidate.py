"""The records that pass through a check's stages."""

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from bot.answers.check import code
from bot.knowledge.read.comments import IndexedComment
from bot.models import Comment
from bot.text.diffs import ADDED, REMOVED, UNCHANGED, DiffLine, FileDiff, commented_lines
from bot.text.terms import bare_terms

_LINES_SHOWN = 3
_END_OF_HUNK = 1000  # A hunk may be a whole file.


@dataclass(eq=False)
class DiffPlace:
    """A line of the change, in its file and its hunk."""

    path: str
    hunk: list[DiffLine]
    index: int

    @property
    def line(self) -> DiffLine:
        """The line itself."""
        return self.hunk[self.index]

    @cached_property
    def constructs(self) -> set[str]:
        """The identifiers that the line uses."""
        return code.constructs_in(self.line.text)

    @cached_property
    def terms(self) -> list[str]:
        """The line's search terms."""
        return bare_terms(self.line.text)

    def around(self, distance: int) -> list[DiffLine]:
        """Returns the line with those before and after it."""
        return self.hunk[max(0, self.index - distance) : self.index + distance + 1]

    def code(self) -> str:
        """Returns the line with those before it, as a diff has them."""
        lines = self.hunk[max(0, self.index + 1 - _LINES_SHOWN) : self.index + 1]
        return "\n".join(line.sign + line.text for line in lines)


def places_in(file: FileDiff) -> list[DiffPlace]:
    """Returns every line of a file's hunks."""
    places = []
    for hunk in file.hunks:
        places += [DiffPlace(file.path, hunk, index) for index in range(len(hunk))]
    return places


@dataclass(eq=False)
class EarlierRemark:
    """A remark on code, with the lines that it was made on."""

    comment: IndexedComment
    stored: Comment

    @property
    def has_forge_hunk(self) -> bool:
        """Whether its code ends at the commented line. Mail does not say which line is meant."""
        return (self.stored.code or "").startswith("@@")

    @cached_property
    def lines(self) -> list[str]:
        """The commented lines, without a diff's signs. The last is the one that was pointed at."""
        hunk = self.stored.code or ""
        if self.has_forge_hunk and len(hunk) > _END_OF_HUNK:
            hunk = "@@" + hunk[-_END_OF_HUNK:]
        lines = (commented_lines(hunk, self.stored.line) or "").split("\n")
        if all(line[:1] in (ADDED, REMOVED, UNCHANGED, "") for line in lines):
            return [line[1:] for line in lines]
        return lines

    @cached_property
    def constructs(self) -> set[str]:
        """The identifiers that the last of those lines uses."""
        return code.constructs_in(self.lines[-1])


class Route(Enum):
    """How a remark was found."""

    SAME_LINES = "same lines"
    RECURRING = "recurring"
    NAMED = "named"


@dataclass(eq=False)
class CheckCandidate:
    """An earlier remark that may bear on a place in the change. Each feature runs from 0 to 1."""

    remark: EarlierRemark
    place: DiffPlace
    route: Route
    reason: str
    features: dict[str, float]
    construct: str = ""  # What a lesson's lines share with the new line.
    repeats: list[IndexedComment] = field(default_factory=list)
    score: float = 0
