"""Folds the remarks that say the same into one point, and keeps opposite advice apart."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from bot.answers.ranking.config import REPEATS
from bot.answers.ranking.retrieve import Candidate
from bot.knowledge.read.comments import IndexedComment
from bot.ml.profile import Cosines
from bot.text import word_lists
from bot.text.terms import BREAKS, bare_terms, without_breaks

_WHY_NOT = tuple(bare_terms("why not"))
_ORDER = set(bare_terms("before after"))
_FILLER = (
    word_lists.STOP_TERMS
    | word_lists.ADVICE
    | word_lists.DISAPPROVAL
    | word_lists.REJECTION
    | BREAKS
)
_CHARACTERS_READ = 20_000
_CLAUSE_END = re.compile(r" [.,] | but ")


@dataclass(eq=False)
class Point:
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


class _Stance(NamedTuple):
    rejects: set[str]
    endorses: set[str]


def fold_repeats(candidates: list[Candidate], most: int, cosines: Cosines) -> list[Point]:
    """Returns the first `most` points, in the order of their best remarks."""
    points: list[Point] = []
    for candidate in candidates:
        for point in points:
            if make_same_point(point.lead, candidate, cosines):
                point.repeats.append(candidate.comment)
                break
        else:
            if len(points) < most:
                points.append(Point(candidate))
    return points


def make_same_point(one: Candidate, other: Candidate, cosines: Cosines) -> bool:
    """Returns whether two remarks are alike, and on the same side."""
    return _are_alike(one, other, cosines) and not are_opposed(
        one.comment.terms, other.comment.terms
    )


def _are_alike(one: Candidate, other: Candidate, cosines: Cosines) -> bool:
    first, second = one.comment.terms, other.comment.terms
    if one.vector is None or other.vector is None:
        if not 0.5 < len(first) / (len(second) + 1) < 2:
            return False
        return _jaccard(first, second) >= REPEATS.shared_words_without_vectors
    cosine = float(one.vector @ other.vector)
    if cosine < cosines.related_point:
        return False
    if cosine >= cosines.same_point:
        return True
    return _jaccard(first, second) >= REPEATS.shared_words_if_related


def _jaccard(one: str, other: str) -> float:
    first, second = content_terms(one), content_terms(other)
    return len(first & second) / max(1, len(first | second))


@lru_cache(maxsize=512)
def content_terms(terms: str) -> frozenset[str]:
    """Returns the terms that say what a remark is about."""
    return frozenset(terms.split()) - _FILLER


def are_opposed(one: str, other: str) -> bool:
    """Takes two remarks' terms, and returns whether one rejects what the other endorses."""
    one, other = one[:_CHARACTERS_READ], other[:_CHARACTERS_READ]
    first, second = _stance(one), _stance(other)
    if first.rejects & second.endorses or first.endorses & second.rejects:
        return True
    return _differ_by_a_swap(one, other)


def _differ_by_a_swap(one: str, other: str) -> bool:
    """Catches "use tabs" and "use spaces", and "a before b" and "b before a"."""
    if abs(one.count(" ") - other.count(" ")) > 2:
        return False
    swapped: set[str] = set()
    for first, second in zip_longest(without_breaks(one), without_breaks(other), fillvalue=""):
        if first != second:
            swapped.update((first, second))
    if len(swapped) != 2:
        return False
    return swapped == _ORDER or swapped <= content_terms(one) | content_terms(other)


@lru_cache(maxsize=512)
def _stance(terms: str) -> _Stance:
    """Sorts a remark's terms into rejected and endorsed ones, by where its negations stand."""
    rejected: set[str] = set()
    endorsed: set[str] = set()
    for clause in _CLAUSE_END.split(f" {terms} "):
        words = clause.split()
        is_against = not word_lists.DISAPPROVAL.isdisjoint(words)
        has_negation = not word_lists.REJECTION.isdisjoint(words)
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
            if word in word_lists.REJECTION and (before, word) != _WHY_NOT:
                is_against = word != "instead" or after == "of"
            elif has_negation and _turns_to_advice(before, word):
                is_against = False
            elif is_against:
                rejected.add(word)
            else:
                endorsed.add(word)
    return _Stance(rejected - endorsed - _FILLER, endorsed - rejected - _FILLER)


def _turns_to_advice(before: str, word: str) -> bool:
    return word in ("with", "prefer") or (word == "use" and before in ("and", "just"))
