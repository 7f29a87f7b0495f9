"""Tells opposite advice apart, which looks alike to a sentence model."""

import re
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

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


class _Stance(NamedTuple):
    rejects: set[str]
    endorses: set[str]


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
