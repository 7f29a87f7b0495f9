"""Groups the remarks that make the same point."""

from dataclasses import dataclass, field

from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import COSINES, GROUPING
from bot.answers.ranking.stance import are_opposed, content_terms
from bot.knowledge.read.comments import IndexedComment


@dataclass(eq=False)
class Group:
    """A remark, and the others that repeat it."""

    lead: Candidate
    repeats: list[IndexedComment] = field(default_factory=list)
    is_newest: bool = False
    theme: str | None = None

    def lead_with(self, member: Candidate) -> None:
        """Makes one of the repeats the lead."""
        if member is not self.lead:
            self.repeats.remove(member.comment)
            self.repeats.insert(0, self.lead.comment)
            self.lead = member


def group_repeats(candidates: list[Candidate], most: int) -> list[Group]:
    """Returns the first `most` groups, in the order of their best remarks."""
    groups: list[Group] = []
    for candidate in candidates:
        for group in groups:
            if make_same_point(group.lead, candidate):
                group.repeats.append(candidate.comment)
                break
        else:
            if len(groups) < most:
                groups.append(Group(candidate))
    return groups


def make_same_point(one: Candidate, other: Candidate) -> bool:
    """Returns whether two remarks are alike, and on the same side."""
    return _are_alike(one, other) and not are_opposed(one.comment.terms, other.comment.terms)


def _are_alike(one: Candidate, other: Candidate) -> bool:
    first, second = one.comment.terms, other.comment.terms
    if one.vector is None or other.vector is None:
        if not 0.5 < len(first) / (len(second) + 1) < 2:
            return False
        return _jaccard(first, second) >= GROUPING.shared_words_without_vectors
    cosine = float(one.vector @ other.vector)
    if cosine < COSINES.related_point:
        return False
    if cosine >= COSINES.same_point:
        return True
    return _jaccard(first, second) >= GROUPING.shared_words_if_related


def _jaccard(one: str, other: str) -> float:
    first, second = content_terms(one), content_terms(other)
    return len(first & second) / max(1, len(first | second))
