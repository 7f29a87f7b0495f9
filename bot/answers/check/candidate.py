"""A rule, and a remark that is matched with a place in the change."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from bot.answers.check import code
from bot.answers.check.config import CHECK
from bot.answers.check.places import DiffPlace
from bot.answers.check.remarks import EarlierRemark, count_reviews
from bot.knowledge.read.comments import IndexedComment
from bot.text.diffs import REMOVED
from bot.text.formatting import counted
from bot.text.terms import bare_terms


@dataclass(eq=False)
class Rule:
    """A lesson, the constructs that draw it, and the remarks that make its point on such lines."""

    lead: EarlierRemark
    trigger: frozenset[code.Construct]
    members: set[EarlierRemark]  # With the lead.
    is_habit: bool = False  # Whether its trigger hardly ever draws anything else.

    @cached_property
    def tokens(self) -> set[str]:
        """The trigger's tokens that stand in a line as they are."""
        return {token for each in self.trigger for token in each if not code.is_placeholder(token)}

    @cached_property
    def names(self) -> set[str]:
        """Those tokens as a remark would write them."""
        return set(map(code.name_of, self.tokens))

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
        """For the trigger's keywords and strings, what followed when it drew the remark."""
        constructs = set().union(*(each.constructs for each in self.members))
        strings = {each[0] for each in self.trigger} & {code.STRING}
        keywords = strings.union(filter(code.is_bare_word, self.tokens))
        return {word: code.spellings_after(word, constructs) for word in keywords}

    @cached_property
    def lead_ins(self) -> dict[str, set[str]]:
        """For the trigger's keywords, what often stood before them when they drew the remark."""
        found = {}
        for word in filter(code.is_bare_word, self.tokens):
            before = (code.keywords_before(word, each.constructs) for each in self.members)
            counts = Counter(chain.from_iterable(before))
            least = CHECK.usual_share * len(self.members)
            found[word] = {token for token, count in counts.items() if count >= least}
        return found

    @cached_property
    def tags(self) -> set[str]:
        """The tags on and above the lines that drew it."""
        return code.tags_in("\n".join(line for each in self.members for line in each.lines))

    @property
    def is_about_form(self) -> bool:
        """Whether it is only about how lines, strings or comments are written."""
        return all(len(each) == 1 and code.is_placeholder(each[0]) for each in self.trigger)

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
    is_marked: bool = False  # As the rule.

    @property
    def reviews(self) -> int:
        """In how many reviews the point was made."""
        return len({each.review_pk for each in [self.remark.comment, *self.repeats]})

    @property
    def clears_bar(self) -> bool:
        """Whether it is worth an author's time. A rule needs two reviews, or a mark."""
        is_lone = self.rule and self.reviews < CHECK.fewest_reviews
        is_habit = self.rule and self.rule.is_habit and self.reviews >= CHECK.reviews_of_a_habit
        return bool(self.is_marked or is_habit or (self.score >= CHECK.bar and not is_lone))

    @property
    def reason(self) -> str:
        """Why the remark is shown."""
        if not self.rule:
            if self.place.sign == REMOVED:
                return "these lines were discussed before"
            return "a line like this was discussed in this file"
        if self.is_marked and self.reviews == 1:
            return "marked as the rule"
        return f"asked for in {counted(self.reviews, 'review')}"
