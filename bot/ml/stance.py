"""Tells whether two remarks make the same point, are opposed, or are unrelated.

Logistic regressions first read each remark: what it asks for, what it rejects, and whether it says
that a rule has changed. Two more compare the readings. `tests/lab/fit_stance.py` fits them all.
"""

import json
import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import chain, pairwise, repeat, zip_longest
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from bot.ml.weights import BIAS, Features, LinearModel
from bot.text import word_lists
from bot.text.terms import BREAKS, bare_terms

WEIGHTS_FILE = Path(__file__).with_name("data") / "stance.json"

_NEGATIVE = word_lists.DISAPPROVAL | word_lists.REJECTION
_FILLER = word_lists.STOP_TERMS | word_lists.ADVICE | _NEGATIVE | BREAKS
_BEFORE, _AFTER = bare_terms("before after")
_LIKELY, _DOUBT = 0.5, 0.25
_SURE_CHANGE, _NEVER_THE_SAME = 0.7, 0.45
# On real histories, no reading made a pair with a lower score sure enough to fold.
_LEAST_SURFACE_SCORE = -3
_NEARLY_ALL = 0.8  # Length lowers the score, even of a long remark that was pasted again.
_CHARACTERS_READ = 20_000
_WORDS_AROUND = 8
_LONGEST_SWAP = 2
_READINGS_KEPT, _SIDES_KEPT = 2048, 30_000
_SUBJECT = "_"  # Stands for a run of words that are no wording.

Side = tuple[str, ...]  # Where words stand to a term, and those words, the nearest first.


class Relation(NamedTuple):
    """The chance that two remarks are on one point, and that they then take opposite sides."""

    related: float = 0
    opposed: float = 0

    @property
    def is_same(self) -> bool:
        """Whether they make the same point. A small doubt about their sides rules it out."""
        return self.related >= _LIKELY and self.opposed < _DOUBT

    @property
    def is_opposed(self) -> bool:
        """Whether one rejects, replaces or moves what the other asks for."""
        return self.related >= _LIKELY and self.opposed >= _LIKELY


@dataclass
class Reading:
    """What one remark says. The chances go by its content terms."""

    terms: list[str]
    sentences: list[frozenset[str]] = field(default_factory=list)
    asks_for: dict[str, float] = field(default_factory=dict)
    rejects: dict[str, float] = field(default_factory=dict)
    tells_of_change: float = 0


class StanceModel:
    """Reads and compares remarks, given as their terms."""

    def __init__(self, weights: dict[str, dict[str, float]]) -> None:
        self.weights = {name: LinearModel(each) for name, each in weights.items()}
        self._wording = weights["change"].keys() - {_SUBJECT}  # It lists every word of wording.
        self.read = lru_cache(_READINGS_KEPT)(self._read)
        self.tells_of_change = lru_cache(_READINGS_KEPT)(self._tells_of_change)
        self._usual_odds = self._odds_of_sides([BIAS])
        # The same few words of wording stand beside most terms.
        self._factors = lru_cache(_SIDES_KEPT)(
            lambda side: self._odds_of_sides(side_features(side))
        )

    def relation(
        self, one: str, other: str, cosine: float | None = None, logit: float | None = None
    ) -> Relation:
        """Compares two remarks, with their vectors' cosine and a cross-encoder's logit if known."""
        if one == other and one:
            return Relation(related=1)
        features = pair_features(self.read(one), self.read(other), cosine)
        of_relation = self.weights["related by words" if cosine is None else "related by meaning"]
        if logit is not None:
            features |= {"first score": of_relation.score(features), "cross-encoder": logit}
            of_relation = self.weights["related by cross-encoder"]
        opposed = self.weights["opposed"].probability(features)
        if features["one part swapped"] or features["one tells of a change"] > _SURE_CHANGE:
            opposed = max(opposed, _NEVER_THE_SAME)  # However much else they share.
        return Relation(of_relation.probability(features), opposed)

    def may_surely_agree(self, one: str, other: str, cosine: float) -> bool:
        """Tells, without reading them, whether two remarks could prove surely on one point."""
        first, second = content_terms(one), content_terms(other)
        fewer, more = sorted([len(first), len(second)])
        surface = _surface_features(len(first & second), fewer, more, cosine)
        model = self.weights["related by meaning"]
        score = model[BIAS] + sum(model[name] * value for name, value in surface.items())
        return score >= _LEAST_SURFACE_SCORE or surface["share of the longer"] >= _NEARLY_ALL

    def _tells_of_change(self, terms: str) -> float:
        """Returns the chance that a remark says a rule has changed. It takes no whole reading."""
        sentences = terms[:_CHARACTERS_READ].split(" . ")
        odds = max(
            self._odds("change", [BIAS, *change_features(each, self._wording)])
            for each in sentences
        )
        return odds / (1 + odds)

    def _read(self, terms: str) -> Reading:
        terms = terms[:_CHARACTERS_READ]
        reading = Reading(
            terms=[term for term in terms.split() if term not in BREAKS],
            sentences=list(map(content_terms, terms.split(" . "))),
            tells_of_change=self.tells_of_change(terms),
        )
        asked: dict[str, float] = defaultdict(float)
        rejected: dict[str, float] = defaultdict(float)
        for term, sides in term_surroundings(terms, self._wording):
            for_it, against = self._usual_odds
            for factor_for, factor_against in map(self._factors, sides):
                for_it, against = for_it * factor_for, against * factor_against
            asked[term] = max(asked[term], for_it / (1 + for_it + against))
            rejected[term] = max(rejected[term], against / (1 + for_it + against))
        # In "single quotes, not double quotes", the quotes are on neither side.
        for term in asked:
            reading.asks_for[term] = max(0, asked[term] - rejected[term])
            reading.rejects[term] = max(0, rejected[term] - asked[term])
        return reading

    def _odds(self, name: str, features: Iterable[str]) -> float:
        return math.exp(sum(map(self.weights[name].get, features, repeat(0.0))))

    def _odds_of_sides(self, features: list[str]) -> tuple[float, float]:
        return self._odds("asks for", features), self._odds("rejects", features)


@cache
def default_model() -> StanceModel:
    """Returns the model that ships with Precedent, which is read on first use."""
    return StanceModel(json.loads(WEIGHTS_FILE.read_text(encoding="utf-8")))


@lru_cache(_READINGS_KEPT)
def content_terms(terms: str) -> frozenset[str]:
    """Returns the terms that say what a remark is about."""
    return frozenset(terms.split()) - _FILLER


def change_features(sentence: str, wording: Container[str]) -> list[str]:
    """Returns a sentence's words of wording, and each pair of neighbours."""
    masked = (word if word in wording else _SUBJECT for word in sentence.split())
    words = [word for last, word in pairwise(["", *masked]) if not last == word == _SUBJECT]
    return list(dict.fromkeys([*words, *map(" ".join, pairwise(words))]))


def term_surroundings(terms: str, wording: Container[str]) -> Iterator[tuple[str, list[Side]]]:
    """Yields each content term, with the wording that stands around it in its clause."""
    clauses = [clause.split() for clause in terms.replace(" . ", " , ").split(" , ")]
    for clause, following in zip(clauses, [*clauses[1:], []], strict=True):
        # Each run of subject words is one token, and `places` leads from a word to its token.
        tokens: list[str] = []
        places = []
        for word in clause:
            if word in wording or not tokens or tokens[-1] != _SUBJECT:
                tokens.append(word if word in wording else _SUBJECT)
            places.append(len(tokens) - 1)
        for at, term in enumerate(clause):
            if term in _FILLER:
                continue
            place = places[at]
            before = tokens[places[max(0, at - _WORDS_AROUND)] : place][::-1]
            after = tokens[place + 1 : places[min(at + _WORDS_AROUND, len(clause) - 1)] + 1]
            before, after = (each[each[:1] == [_SUBJECT] :] for each in (before, after))
            sides = [("is", tokens[place]), ("after", *before), ("before", *after)]
            if not before and not after:
                sides.append(("then", *following[:_WORDS_AROUND]))
            yield term, sides


def side_features(side: Side) -> list[str]:
    """Names the wording on one side of a term. What lies beyond another subject counts apart."""
    name, *nearest_first = side
    if name in ("is", "then"):
        return [f"{name} {word}" for word in dict.fromkeys(nearest_first)]
    features = [f"right {name} {' '.join(nearest_first[:count])}".strip() for count in (1, 2)]
    for word, following in zip_longest(nearest_first, nearest_first[1:]):
        features += [f"{name} {word}", f"{name} {word} {following}" if following else ""]
        if word in _NEGATIVE:
            features.append(f"{name} any negative")
        if word == _SUBJECT:
            name = f"far {side[0]}"
    return list(filter(None, dict.fromkeys(features)))


def pair_features(one: Reading, other: Reading, cosine: float | None) -> Features:
    """Returns what two readings share, and where they clash. Their order does not matter."""
    first, second = one.asks_for.keys(), other.asks_for.keys()
    shared = first & second
    fewer, more = sorted([len(first), len(second)])
    sides = [(one, other), (other, one)]

    def of_both(ours: dict[str, float], theirs: dict[str, float]) -> float:
        return max(
            map(min, map(ours.__getitem__, shared), map(theirs.__getitem__, shared)), default=0
        )

    def of_its_own(chances: dict[str, float]) -> float:
        return max(map(chances.__getitem__, chances.keys() - shared), default=0)

    both_ask, both_reject = (
        of_both(one.asks_for, other.asks_for),
        of_both(one.rejects, other.rejects),
    )
    clash = max(of_both(ours.asks_for, theirs.rejects) for ours, theirs in sides)
    changes = abs(one.tells_of_change - other.tells_of_change)
    phrases = set(pairwise(one.terms)) & set(pairwise(other.terms))
    numbers = [set(filter(str.isdigit, terms - shared)) for terms in (first, second)]
    own_words = [set(ours.terms).difference(theirs.terms) for ours, theirs in sides]
    is_one_negated = _NEGATIVE.isdisjoint(one.terms) != _NEGATIVE.isdisjoint(other.terms)
    return _surface_features(len(shared), fewer, more, cosine) | {
        "share of a sentence": _nearest_sentences(one, other, shared),
        "shared phrase": any(map(shared.issuperset, phrases)),
        "both ask for it": both_ask * (1 - clash) ** 2,
        "both reject it": both_reject * (1 - clash) ** 2,
        "one asks, one rejects": clash,
        "only one rejects it": max(
            (abs(one.rejects[term] - other.rejects[term]) for term in shared), default=0
        ),
        "the same, negated": is_one_negated * (len(shared) / max(1, more)) ** 2,
        "each asks for its own": min(of_its_own(one.asks_for), of_its_own(other.asks_for)),
        "one tells of a change": changes,
        "a change to something else": changes * (1 - max(both_ask, both_reject)),
        "a change, to its own": changes * min(map(of_its_own, (one.asks_for, other.asks_for))),
        "other numbers": all(numbers),
        "other order": any(_BEFORE in a and _AFTER in b for a, b in (own_words, own_words[::-1])),
        "one part swapped": _differ_by_a_swap(one, other),
        "other term in a phrase": _has_rival_phrases(one, other, shared),
    }


def _surface_features(shared: int, fewer: int, more: int, cosine: float | None) -> Features:
    """Returns the features that take no reading, from the counts of two remarks' terms."""
    return {
        "cosine": cosine or 0,
        "shared terms": math.log1p(shared),
        "share of the shorter": shared / (fewer + 1),
        "share of the longer": shared / (more + 1),
        "length": math.log1p(fewer),
    }


def _nearest_sentences(one: Reading, other: Reading, shared: set[str]) -> float:
    """Returns how much of its nearest sentence each remark shares with the other, at least."""
    return min(
        max(len(sentence & shared) / (len(sentence) + 1) for sentence in reading.sentences)
        for reading in (one, other)
    )


def _differ_by_a_swap(one: Reading, other: Reading) -> bool:
    """Catches "indent with tabs" and "…with spaces", "a over b" and "b over a", or a "not"."""
    start = Prefix.similarity(one.terms, other.terms)
    end = Postfix.similarity(one.terms[start:], other.terms[start:])
    parts = [each.terms[start : len(each.terms) - end] for each in (one, other)]
    named = [[term for term in part if term not in _FILLER] for part in parts]
    if sorted(parts[0]) == sorted(parts[1]):
        return named[0] != named[1]
    if max(map(len, named)) > min(_LONGEST_SWAP, start + end):
        return False
    if _NEGATIVE.isdisjoint(parts[0]) != _NEGATIVE.isdisjoint(parts[1]) and not all(named):
        return max(map(len, parts)) <= _LONGEST_SWAP
    # What is swapped for small words may be mere wording, unless it is what is asked for.
    asked = [each.asks_for.get(term, 0) for each in (one, other) for term in chain(*named)]
    is_rival = all(named) or max(asked, default=0) > _DOUBT
    return is_rival and all(parts) and set(named[0]).isdisjoint(named[1])


def _has_rival_phrases(one: Reading, other: Reading, shared: set[str]) -> float:
    """Returns the chance that each asks for another kind of one thing, as "single quotes"."""

    def kinds(reading: Reading) -> dict[str, float]:
        return {
            thing: reading.asks_for[kind]
            for kind, thing in pairwise(reading.terms)
            if thing in shared and kind in reading.asks_for and kind not in shared
        }

    ours, theirs = kinds(one), kinds(other)
    return max((min(ours[thing], theirs[thing]) for thing in ours.keys() & theirs), default=0)
