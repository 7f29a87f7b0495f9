"""The lines of a change, each with what stands around it."""

from collections.abc import KeysView
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, takewhile

from bot.answers.check import code
from bot.text.diffs import ADDED, REMOVED, UNCHANGED, DiffLine, FileDiff
from bot.text.terms import bare_terms

_LINES_SHOWN = 3
_LINES_OF_A_STATEMENT = 20
_DOCUMENTED_WITHIN = 2


@dataclass(eq=False)
class DiffPlace:
    """A line of the change, in its file and its hunk."""

    path: str
    hunk: list[DiffLine]
    index: int
    is_moved: bool = False

    @property
    def line(self) -> DiffLine:
        """The line itself."""
        return self.hunk[self.index]

    @property
    def sign(self) -> str:
        """What the change does to the line. One that is only moved or indented is unchanged."""
        return UNCHANGED if self.is_moved else self.line.sign

    @cached_property
    def constructs(self) -> KeysView[code.Construct]:
        """The constructs that the line uses."""
        following = "".join(_in_new_file(self.hunk[self.index + 1 : self.index + 2]))
        return code.constructs_in(self.line.text, self.line.number, following)

    @cached_property
    def statement(self) -> str:
        """The line with the comments and tags above it, and up to its last bracket."""
        return "\n".join([*self._above, *self._onwards[: self._length]])

    @cached_property
    def names(self) -> set[str]:
        """The names in that statement."""
        return code.names_in(self.statement)

    @cached_property
    def terms(self) -> set[str]:
        """The search terms of that statement, without its variables."""
        return set(bare_terms(code.without_variables(self.statement)))

    @cached_property
    def is_documented(self) -> bool:
        """Whether a comment stands above the statement or right below, or may be out of sight."""
        if self._length is None and len(self._onwards) > 1:
            return True
        end = (self._length or 1) + _DOCUMENTED_WITHIN
        beside = [line.text for line in self.around(_DOCUMENTED_WITHIN)]
        return any(map(code.is_comment, [*self._above, *beside, *self._onwards[:end]]))

    @cached_property
    def _above(self) -> list[str]:
        before = self.hunk[max(0, self.index - _LINES_OF_A_STATEMENT) : self.index]
        return list(takewhile(code.is_comment_or_tag, _in_new_file(before[::-1])))

    @cached_property
    def _onwards(self) -> list[str]:
        return _in_new_file(self.hunk[self.index : self.index + _LINES_OF_A_STATEMENT])

    @cached_property
    def _length(self) -> int | None:
        """How many lines it takes to close the line's brackets, if the hunk shows that."""
        depths = accumulate(line.count("(") - line.count(")") for line in self._onwards)
        return next((count for count, depth in enumerate(depths, 1) if depth <= 0), None)

    def around(self, distance: int) -> list[DiffLine]:
        """Returns the line with those before and after it."""
        return self.hunk[max(0, self.index - distance) : self.index + distance + 1]

    def code(self) -> str:
        """Returns the line with those before it, as a diff has them."""
        lines = self.hunk[max(0, self.index + 1 - _LINES_SHOWN) : self.index + 1]
        return "\n".join(line.sign + line.text for line in lines)


def places_in(files: list[FileDiff]) -> list[list[DiffPlace]]:
    """Returns, for each file, every line of its hunks."""
    places = [
        [DiffPlace(file.path, hunk, index) for hunk in file.hunks for index in range(len(hunk))]
        for file in files
    ]
    by_text: dict[str, dict[str, list[DiffPlace]]] = {ADDED: {}, REMOVED: {}, UNCHANGED: {}}
    for place in chain.from_iterable(places):
        by_text[place.line.sign].setdefault(place.line.text.strip(), []).append(place)
    for text, removed in by_text[REMOVED].items():
        for old, new in zip(removed, by_text[ADDED].get(text, []), strict=False):
            old.is_moved = new.is_moved = True
    return places


def _in_new_file(lines: list[DiffLine]) -> list[str]:
    return [line.text for line in lines if line.sign != REMOVED]
