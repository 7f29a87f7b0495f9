"""Folds the remarks that make one point into one, and keeps opposite advice apart."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from bot.answers.ranking import Match
from bot.knowledge.view import Entry
from bot.text import english
from bot.text.terms import bare_terms, without_breaks

_SAME_MEANING = 0.84
_NEAR_MEANING, _SHARED_WORDS = 0.70, 0.5
_SAME_WORDS = 0.8
_WHY_NOT = tuple(bare_terms("why not"))
_ORDER = set(bare_terms("before after"))
_CLAUSE_END = re.compile(r" [.,] | but ")


@dataclass(eq=False)
class Point:
    """A remark, and the others that repeat it."""

    lead: Match
    repeats: list[Entry] = field(default_factory=list)
    is_newest: bool = False
    theme: str | None = None


@dataclass(frozen=True)
class _Stance:
    terms: tuple[str, ...]
    subject: frozenset[str]
    rejected: frozenset[str]
    endorsed: frozenset[str]


@lru_cache(maxsize=2048)
def _stance(terms: str) -> _Stance:
    """What a remark is against, and what it is for, by where its negations stand."""
    sides: dict[bool, set[str]] = {False: set(), True: set()}
    for clause in _CLAUSE_END.split(f" {terms} "):
        words = clause.split()
        is_against = not english.DISAPPROVAL.isdisjoint(words)
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
            is_rhetorical = (before, word) == _WHY_NOT
            if word in english.REJECTION and not is_rhetorical:
                is_against = word != "instead" or after == "of"
            elif word in ("with", "prefer") or (word == "use" and before in ("and", "just")):
                is_against = False
            else:
                sides[is_against].add(word)
    filler = english.GRAMMAR | english.ADVICE | english.DISAPPROVAL
    rejected, endorsed = sides[True] - filler, sides[False] - filler
    return _Stance(
        tuple(without_breaks(terms)),
        frozenset(rejected | endorsed),
        frozenset(rejected - endorsed),
        frozenset(endorsed - rejected),
    )


def are_opposed(one_terms: str, other_terms: str) -> bool:
    one, other = _stance(one_terms), _stance(other_terms)
    if one.rejected & other.endorsed or one.endorsed & other.rejected:
        return True
    if len(one.terms) != len(other.terms):
        return False
    # "Use tabs" and "use spaces", or "a before b" and "b before a", look alike to the model.
    swapped = {
        word
        for pair in zip(one.terms, other.terms, strict=True)
        if len(set(pair)) > 1
        for word in pair
    }
    return len(swapped) == 2 and (swapped <= one.subject | other.subject or swapped == _ORDER)


def make_same_point(one: Match, other: Match) -> bool:
    first, second = _stance(one.entry.terms), _stance(other.entry.terms)
    if first.terms == second.terms:
        # A remark's own code is part of what it says: "Like this:" may be anything.
        return len(first.subject) > 0
    has_vectors = one.vector is not None and other.vector is not None
    cosine = (
        float(one.vector @ other.vector)
        if one.vector is not None and other.vector is not None
        else 0
    )
    if has_vectors and cosine < _NEAR_MEANING:
        return False
    shared = len(first.subject & second.subject) / max(1, len(first.subject | second.subject))
    is_alike = cosine >= _SAME_MEANING or shared >= (_SHARED_WORDS if has_vectors else _SAME_WORDS)
    return is_alike and not are_opposed(one.entry.terms, other.entry.terms)


def folded(matches: list[Match], most: int) -> list[Point]:
    """The first `most` points, in the order of their best remarks."""
    points: list[Point] = []
    for match in matches:
        point = next((point for point in points if make_same_point(point.lead, match)), None)
        if point:
            point.repeats.append(match.entry)
        elif len(points) < most:
            points.append(Point(match))
    return points
