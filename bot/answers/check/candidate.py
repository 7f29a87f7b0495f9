"""The records that pass through a check's stages."""

from collections import Counter
from collections.abc import Iterable, KeysView
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, takewhile

from bot.answers.check import code
from bot.answers.check.config import CHECK
from bot.answers.check.wording import Wording
from bot.knowledge.read.comments import IndexedComment
from bot.ml import stance
from bot.models import Comment
from bot.text.diffs import ADDED, REMOVED, UNCHANGED, DiffLine, FileDiff, commented_lines
from bot.text.terms import bare_terms

_LINES_SHOWN = 3
_LINES_OF_A_STATEMENT = 20
_DOCUMENTED_WITHIN = 2
_LONGEST_SUBJECT = 40
_END_OF_HUNK = 1000  # A hunk may be a whole file.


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
        following = "".join(line.text for line in self.hunk[self.index + 1 : self.index + 2])
        return code.constructs_in(self.line.text, self.line.number, following)

    @cached_property
    def statement(self) -> str:
        """The line with the comments and tags above it, and up to its last bracket."""
        above = reversed(self.hunk[max(0, self.index - _LINES_OF_A_STATEMENT) : self.index])
        lines = list(takewhile(lambda line: code.is_comment_or_tag(line.text), above))
        depth = 0
        for line in self.hunk[self.index : self.index + _LINES_OF_A_STATEMENT]:
            if line.sign != REMOVED:
                lines.append(line)
                depth += line.text.count("(") - line.text.count(")")
            if depth <= 0:
                break
        return "\n".join(line.text for line in lines)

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
        """Whether a comment stands beside the line."""
        return any(code.is_comment(line.text) for line in self.around(_DOCUMENTED_WITHIN))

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
        return stance.content_terms(self.comment.terms)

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
        return code.names_in(" ".join(self.wording.code_names)) - code.names_in(
            " ".join(self.lines)
        )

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


@dataclass(eq=False)
class Rule:
    """A lesson, the constructs that draw it, and the remarks that make its point on such lines."""

    lead: EarlierRemark
    trigger: frozenset[code.Construct]
    members: set[EarlierRemark]  # With the lead.

    @cached_property
    def tokens(self) -> set[str]:
        """The trigger's tokens that stand in a line as they are."""
        return {token for each in self.trigger for token in each if not code.is_placeholder(token)}

    @cached_property
    def names(self) -> set[str]:
        """Those tokens as a remark would write them."""
        return set(map(code.name_of, self.tokens))

    @property
    def subject(self) -> str:
        """The piece of the lead's line that holds the trigger's tokens."""
        line = self.lead.line
        spans = [(line.find(name), line.find(name) + len(name)) for name in self.names]
        starts, ends = zip(*spans or [(0, len(line))], strict=True)
        return line[min(starts) : max(ends)].strip()[:_LONGEST_SUBJECT]

    @cached_property
    def remedy(self) -> set[str]:
        """The terms that most of several reviews use, and that none of their lines has."""
        if count_reviews(self.members) < CHECK.fewest_reviews:
            return set()
        counts = Counter(term for each in self.members for term in each.terms)
        common = {term for term, count in counts.items() if count > len(self.members) / 2}
        return common.difference(*(bare_terms(each.line) for each in self.members))

    @cached_property
    def proposes_one_thing(self) -> bool:
        """Whether several reviews name the same identifier to use."""
        alike = [each for each in self.members if each.proposed & self.lead.proposed]
        return count_reviews(alike) >= CHECK.fewest_reviews

    @cached_property
    def in_tests(self) -> set[bool]:
        """Whether it was asked for in tests, in other files, or in both."""
        return {code.is_test(each.stored.path) for each in self.members}

    @cached_property
    def spellings(self) -> dict[str, set[str]]:
        """For each of the trigger's keywords, the kinds of name after it that drew the remark."""
        constructs = set().union(*(each.constructs for each in self.members))
        keywords = filter(code.is_bare_word, self.tokens)
        return {word: code.spellings_after(word, constructs) for word in keywords}

    @cached_property
    def asks_for_documentation(self) -> bool:
        """Whether its lead, and most of the others, want a comment on a line of code."""
        asking = [each for each in self.members if each.wording.speaks_of_documentation]
        is_on_code = not code.is_comment(self.lead.line)
        return is_on_code and self.lead in asking and len(asking) > len(self.members) / 2


@dataclass(eq=False)
class CheckCandidate:
    """An earlier remark that may bear on a place in the change."""

    remark: EarlierRemark
    place: DiffPlace
    features: dict[str, float]
    score: float  # The chance that it is worth showing.
    rule: Rule | None = None  # Without one, the remark was made on this very line.
    repeats: list[IndexedComment] = field(default_factory=list)

    @property
    def reason(self) -> str:
        """Why the remark is shown."""
        if not self.rule:
            if self.place.sign == REMOVED:
                return "these lines were discussed before"
            return "a line like this was discussed in this file"
        reviews = len({each.review_pk for each in [self.remark.comment, *self.repeats]})
        if reviews > 1:
            return f"asked for in {reviews} reviews"
        return f"said of {self.rule.subject} before"
