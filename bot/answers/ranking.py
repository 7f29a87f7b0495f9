"""Finds the remarks on a subject and scores them. Every signal and weight is in this file."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from bot.answers.topic import Concept, Topic
from bot.knowledge.catalog import Floats, Keys, Mask
from bot.knowledge.view import Entry, View
from bot.text.own_words import stretches
from bot.text.terms import bare_terms

WEIGHTS = {
    "words": 1.1,  # The subject's words are there, weighted by rarity, and not lost in length.
    "closeness": 0.7,  # They stand in one sentence, or side by side.
    "wholeness": 0.4,  # No word of the subject is missing, or its sense is there instead.
    "meaning": 1.9,  # The model's cosine.
    "substance": 1.3,  # Some length, the wording of advice, a reason, and a reviewer's voice.
}
_IN_CODE = 0.2  # What a word counts for in the code, against the prose.
# Evidence is meaning, plus these shares of coverage and closeness. Unless one remark has more of
# it than chance gives, nothing was found.
_EVIDENCE_OF_COVERAGE, _EVIDENCE_OF_CLOSENESS = 0.25, 0.15
# A word that no remark has speaks against the subject, the more the larger the history.
_DOUBT_OF_UNKNOWN, _LARGE_HISTORY = 0.25, 10_000
# A remark is shown if it has such evidence and this share of the best score, or if it scores
# this much above chance.
_SHARE_OF_BEST, _WORTH_SHOWING = 0.75, 1.5
SURE_MARGIN = 0.1
_CHANCE = 0.12
_USUAL_LENGTH = 50
_SENSE_OF_A_WORD = 0.4  # The cosine of a lone word with a remark that is about it.
_BY_WORDS, _BY_SKETCH, _BY_MEANING, _BY_DATE = 150, 300, 60, 10
_PHRASE_CHECKS = 2000
_COMMON_WORD = 2000  # With so many remarks that say it, those with it only in code stand no chance.


@dataclass(eq=False)
class Match:
    entry: Entry
    vector: Floats | None = None
    signals: dict[str, float] = field(default_factory=dict)
    score: float = 0
    coverage: float = 0
    # How far the evidence that it is on the subject clears what chance gives. Below 0 it is not.
    margin: float = 0


def best_of(pks: Keys, scores: Floats, count: int) -> Keys:
    """The highest first. Of equals, the latest stored."""
    if len(pks) > 100 * count:
        # A sample gives a bar that leaves enough, and spares sorting through all the rest.
        kept = scores >= np.sort(scores[::50])[-max(10, count // 20)]
        pks, scores = (pks[kept], scores[kept]) if kept.sum() >= count else (pks, scores)
    if len(pks) > count:
        kept = scores >= np.partition(scores, -count)[-count]
        pks, scores = pks[kept], scores[kept]
    return pks[np.lexsort((-pks, -scores))[:count]]


def chance_similarity(remarks: int) -> float:
    """The cosine that the luckiest of so many unrelated remarks reaches, and a little more."""
    return _CHANCE * math.sqrt(2 * math.log(max(remarks, 30)))


def scored(topic: Topic, phrases: list[str], allowed: Mask, view: View) -> list[Match]:
    """Every candidate, best first, whether or not it is on the subject."""
    pks = _candidates(topic, phrases, allowed, view)
    vectors = view.vectors(pks) if topic.vector is not None else {}
    matches = [Match(entry, vectors.get(entry.pk)) for entry in view.entries(pks)]
    for match in matches:
        _score(match, topic, view)
        if phrases:
            match.margin = max(match.margin, 0)
    return sorted(matches, key=lambda match: (-match.score, match.entry.pk))


def matches_for(
    topic: Topic, phrases: list[str], allowed: Mask, view: View
) -> tuple[list[Match], bool]:
    """The remarks on the subject, best first, and whether more may lie beyond those weighed."""
    candidates = scored(topic, phrases, allowed, view)
    unknown = sum(concept.weight for concept in topic.concepts if not len(concept.holders))
    doubt = (
        0 if phrases else _DOUBT_OF_UNKNOWN * unknown * min(1, view.remark_count / _LARGE_HISTORY)
    )
    best = next((match for match in candidates if match.margin >= doubt), None)
    if best is None:
        return [], False
    high = WEIGHTS["meaning"] * chance_similarity(view.remark_count) + _WORTH_SHOWING
    matches = [
        match
        for match in candidates
        if phrases
        or match.score >= high
        or (match.margin >= 0 and match.score >= _SHARE_OF_BEST * best.score)
    ]
    return matches, len(matches) >= _BY_WORDS * 0.8


def are_doubtful(matches: list[Match]) -> bool:
    """Whether they only just beat chance, and none has the whole subject."""
    return all(match.margin < SURE_MARGIN and match.coverage < 0.99 for match in matches)


def _candidates(topic: Topic, phrases: list[str], allowed: Mask, view: View) -> list[int]:
    """A first, rough pass over everything allowed, which reads no comment."""
    held = np.zeros(view.cards.size, np.float32)
    for concept in topic.concepts:
        before = held[concept.holders]
        if len(concept.holders) < _COMMON_WORD:
            held[view.holding(concept.forms, in_context=True)] += concept.weight * _IN_CODE
        held[concept.holders] = before + concept.weight
    for pair in topic.pairs:
        held[pair.holders] += pair.weight * 0.3
    for phrase in phrases:
        terms, has_it = bare_terms(phrase), np.zeros_like(allowed)
        for in_context in (False, True) if terms else ():
            has_it[view.holding([terms], in_context=in_context)] = True
        allowed = allowed & has_it
    pks = np.flatnonzero(allowed if phrases else allowed & (held > 0))
    rough = held[pks] + view.cards["substance"][pks] * np.float32(0.2 / 255)
    agreement = None if topic.vector is None else view.agreement(topic.vector)
    if agreement is not None:
        rough += np.maximum(agreement[pks], 0)
    if phrases:
        checked = _with_phrases(best_of(pks, rough, _PHRASE_CHECKS).tolist(), phrases, view)
        return list(islice(checked, _BY_WORDS))
    found: list[int] = best_of(pks, rough, _BY_WORDS).tolist()
    # However many older remarks score higher, the latest with every word get their chance.
    whole = pks[held[pks] > 0.99]
    found += best_of(whole, view.cards["day"][whole], _BY_DATE).tolist()
    if agreement is not None and topic.vector is not None:
        pks = np.flatnonzero(allowed)
        near = view.vectors(best_of(pks, agreement[pks], _BY_SKETCH).tolist())
        cosines = {pk: float(vector @ topic.vector) for pk, vector in near.items()}
        found += sorted(cosines, key=cosines.__getitem__, reverse=True)[:_BY_MEANING]
    return found


def _with_phrases(pks: list[int], phrases: list[str], view: View) -> Iterator[int]:
    def as_typed(text: str) -> str:
        return " ".join(text.casefold().replace("’", "'").replace("`", "").split())

    for pk in pks:
        parts = stretches(view.comment(pk).body)
        own = as_typed(
            " ".join(part.text for part in parts if part.kind not in ("quote", "pasted"))
        )
        if all(as_typed(phrase) in own for phrase in phrases):
            yield pk


def _score(match: Match, topic: Topic, view: View) -> None:
    entry = match.entry
    prose, context = f" {entry.terms} ", f" {entry.context} "
    damping = 0.3 * (1 + int(view.cards["length"][entry.pk]) / _USUAL_LENGTH)
    words = coverage = 0.0
    present, absent = list[Concept](), list[Concept]()
    for concept in topic.concepts:
        count, in_code = concept.count_in(prose), _IN_CODE * bool(concept.count_in(context))
        coverage += concept.weight * (1 if count else in_code)
        words += concept.weight * (bool(count) + count / (count + damping) + in_code) / 2
        (present if count else absent).append(concept)
    closeness = _closeness(prose, present, topic)
    chance = chance_similarity(view.remark_count)
    if topic.vector is not None and match.vector is not None:
        meaning = float(match.vector @ topic.vector)
        senses = [float(match.vector @ c.vector) for c in absent if c.vector is not None]
        wholeness = max(0, min([1, *(sense / _SENSE_OF_A_WORD for sense in senses)]))
    else:
        # Too short for a vector, or not embedded yet: its words have to speak for it.
        meaning, wholeness = 0.7 * chance * coverage, float(not absent)
    match.signals = {
        "words": words,
        "closeness": closeness,
        "wholeness": wholeness,
        "meaning": meaning,
        "substance": 0.9 * entry.substance + 0.1 * (not entry.by_review_author),
    }
    match.score = sum(WEIGHTS[name] * value for name, value in match.signals.items())
    match.coverage = coverage
    evidence = meaning + _EVIDENCE_OF_COVERAGE * coverage**2 + _EVIDENCE_OF_CLOSENESS * closeness
    # A remark that has the very phrase is on the subject, whatever else it is mostly about.
    match.margin = max(evidence - chance, 0 if closeness > 0.99 else -1)


def _closeness(prose: str, present: list[Concept], topic: Topic) -> float:
    together: defaultdict[int, float] = defaultdict(float)
    for concept in present:
        for sentence in concept.sentences_in(prose):
            together[sentence] += concept.weight
    in_one_sentence = max(together.values(), default=0)
    side_by_side = sum(pair.weight for pair in topic.pairs if pair.count_in(prose))
    return (in_one_sentence + (side_by_side if topic.pairs else in_one_sentence)) / 2
