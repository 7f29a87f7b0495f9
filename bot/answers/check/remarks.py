"""An earlier remark, with the code that it was made on."""

from collections.abc import Iterable, KeysView
from dataclasses import dataclass
from functools import cached_property

from bot.answers.check import code
from bot.answers.check.places import DiffPlace
from bot.answers.check.wording import Wording
from bot.knowledge.read.comments import IndexedComment
from bot.ml import stance
from bot.models import Comment
from bot.text.diffs import ADDED, REMOVED, UNCHANGED, commented_lines
from bot.text.terms import bare_terms

_CHARACTERS_READ = 4000
_END_OF_HUNK = 1000  # A hunk may be a whole file.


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
    def terms(self) -> frozenset[str]:
        """The terms that say what it is about."""
        return stance.content_terms(self.comment.terms[:_CHARACTERS_READ])

    @cached_property
    def wording(self) -> Wording:
        """What its opening says."""
        return Wording(self.stored.body)

    @cached_property
    def line(self) -> str:
        """The line that it is about: the last that has something which it names, or the last."""
        named = self.wording.code_names
        naming = [line for line in self.lines if not named.isdisjoint(code.names_in(line))]
        return (naming or self.lines)[-1]

    @cached_property
    def constructs(self) -> KeysView[code.Construct]:
        """The constructs that this line uses."""
        return code.constructs_in(self.line, self.stored.line)

    @cached_property
    def proposed(self) -> set[str]:
        """The identifiers that it names, and that its lines lack."""
        named = code.names_in(" ".join(self.wording.code_names))
        return named - code.names_in(" ".join(self.lines))

    @property
    def corrects_a_version(self) -> bool:
        """Whether it asks for another version or year than its line has, which soon goes stale."""
        on_line = code.versions_in(self.line)
        return bool(on_line and self.wording.versions - on_line)

    def rejection_of(self, names: set[str]) -> float:
        """Returns the chance that it speaks against one of these names."""
        rejects = stance.default_model().read(self.comment.terms).rejects
        return max((rejects.get(term, 0) for term in bare_terms(" ".join(names))), default=0)

    def likeness_to(self, place: DiffPlace) -> float:
        """Returns the share of their constructs that its line and a new one both have."""
        return len(self.constructs & place.constructs) / len(self.constructs | place.constructs)


def count_reviews(remarks: Iterable[EarlierRemark]) -> int:
    """Returns how many reviews these remarks are in."""
    return len({remark.comment.review_pk for remark in remarks})
