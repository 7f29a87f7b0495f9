"""Folds the remarks that make one point into one, and keeps opposite advice apart."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest

from bot.answers.ranking import Match
from bot.knowledge.view import Entry
from bot.text import english
from bot.text.terms import BREAKS, bare_terms, without_breaks

_SAME_MEANING = 0.84
_NEAR_MEANING, _SHARED_WORDS = 0.70, 0.5
_SAME_WORDS = 0.8
_WHY_NOT = tuple(bare_terms("why not"))
_ORDER = set(bare_terms("before after"))
_FILLER = english.GRAMMAR | english.ADVICE | english.DISAPPROVAL | english.REJECTION | BREAKS
_CLAUSE_END = re.compile(r" [.,] | but ")


@dataclass(eq=False)
class Point:
    """A remark, and the others that repeat it."""

    lead: Match
    repeats: list[Entry] = field(default_factory=list)
    is_newest: bool = False
    theme: str | None = None


@lru_cache(maxsize=512)
def _subject(terms: str) -> frozenset[str]:
    return frozenset(terms.split()) - _FILLER


@lru_cache(maxsize=512)
def _sides(terms: str) -> tuple[set[str], set[str]]:
    """What a remark is against, and what it is for, by where its negations stand."""
    sides: dict[bool, set[str]] = {False: set(), True: set()}
    for clause in _CLAUSE_END.split(f" {terms} "):
        words = clause.split()
        is_against = not english.DISAPPROVAL.isdisjoint(words)
        if english.REJECTION.isdisjoint(words):
            sides[is_against].update(words)
            continue
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
            if word in english.REJECTION and (before, word) != _WHY_NOT:
                is_against = word != "instead" or after == "of"
            elif word in ("with", "prefer") or (word == "use" and before in ("and", "just")):
                is_against = False
            else:
                sides[is_against].add(word)
    return sides[True] - sides[False] - _FILLER, sides[False] - sides[True] - _FILLER


def are_opposed(one: str, other: str) -> bool:
    """For two remarks' terms."""
    (rejects, endorses), (other_rejects, other_endorses) = _sides(one), _sides(other)
    if rejects & other_endorses or endorses & other_rejects:
        return True
    if abs(one.count(" ") - other.count(" ")) > 2:
        return False
    # "Use tabs" and "use spaces", or "a before b" and "b before a", look alike to the model.
    pairs = zip_longest(without_breaks(one), without_breaks(other), fillvalue="")
    swapped = {word for pair in pairs if pair[0] != pair[1] for word in pair}
    return len(swapped) == 2 and (swapped <= _subject(one) | _subject(other) or swapped == _ORDER)


def make_same_point(one: Match, other: Match) -> bool:
    cosine = None
    if one.vector is not None and other.vector is not None:
        cosine = float(one.vector @ other.vector)
        if cosine < _NEAR_MEANING:
            return False
    elif not 0.5 < len(one.entry.terms) / (len(other.entry.terms) + 1) < 2:
        return False
    first, second = _subject(one.entry.terms), _subject(other.entry.terms)
    shared = len(first & second) / max(1, len(first | second))
    if cosine is None:
        is_alike = shared >= _SAME_WORDS
    else:
        is_alike = cosine >= _SAME_MEANING or shared >= _SHARED_WORDS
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
