"""Folds the remarks that say the same into one point, and keeps opposite advice apart."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.answers.ranking.config import STANCE
from bot.answers.ranking.relations import is_surely_same, relation
from bot.answers.ranking.retrieve import Candidate
from bot.knowledge.read.comments import IndexedComment
from bot.ml.stance import content_terms, default_model
from bot.models.marks import Mark


@dataclass(eq=False)
class Point:
    """A remark, and the others that repeat it."""

    lead: Candidate
    repeats: list[IndexedComment] = field(default_factory=list)
    mark: Mark | None = None  # The lead's own, or one that covers it.
    is_newest: bool = False
    is_earlier: bool = False  # A later word on the subject goes before it.
    theme: str | None = None

    @property
    def keys(self) -> list[int]:
        """The keys of all its remarks."""
        return [each.pk for each in [self.lead.comment, *self.repeats]]

    def lead_with(self, member: Candidate) -> None:
        """Makes one of the repeats the lead, unless a maintainer has marked the lead."""
        if member is not self.lead and not self.mark:
            self.repeats.remove(member.comment)
            self.repeats.insert(0, self.lead.comment)
            self.lead = member

    def takes(self, remark: Candidate, mark: Mark | None) -> bool:
        """Returns whether a remark with this mark is a repeat."""
        if _is_outdated(self.mark) or _is_outdated(mark):
            return self.mark == mark
        if not _are_near(self.lead, remark):
            return False
        return is_surely_same(relation(self.lead, remark))


def fold_repeats(candidates: list[Candidate], most: int, marks: Mapping[int, Mark]) -> list[Point]:
    """Returns the first `most` points, in the order of their best remarks."""
    points: list[Point] = []
    for candidate in candidates:
        mark = marks.get(candidate.comment.pk)
        point = next((each for each in points if each.takes(candidate, mark)), None)
        if point:
            point.repeats.append(candidate.comment)
        elif len(points) < most:
            points.append(Point(candidate, mark=mark))
    return points


def _are_near(one: Candidate, other: Candidate) -> bool:
    """A quick sieve, which spares the stance model most pairs."""
    first, second = content_terms(one.comment.terms), content_terms(other.comment.terms)
    shares_terms = len(first & second) >= STANCE.shared_to_fold * max(len(first), len(second))
    if one.vector is None or other.vector is None:
        return shares_terms
    cosine = float(one.vector @ other.vector)
    is_near = shares_terms or cosine >= STANCE.cosine_to_fold
    terms = one.comment.terms, other.comment.terms
    return is_near and default_model().may_surely_agree(*terms, cosine)


def _is_outdated(mark: Mark | None) -> bool:
    return mark is not None and mark.standing == "outdated"
