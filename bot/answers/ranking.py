"""Finds the remarks on a subject and scores them. Every signal and weight is in this file."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from bot.answers.topic import Topic
from bot.knowledge.catalog import Floats, Keys, Mask
from bot.knowledge.view import Entry, View
from bot.text.own_words import stretches
from bot.text.terms import bare_terms

WEIGHTS = {
    "words": 0.8,  # The subject's words are there, weighted by rarity, and are not lost in length.
    "closeness": 0.5,  # They stand in one sentence, or side by side.
    "meaning": 1.6,  # The model's cosine.
    "substance": 0.6,  # Some length, the wording of advice, and a reviewer's voice.
}
_IN_CODE = 0.4  # What a word counts for when only the code has it.
_USUAL_LENGTH = 50
_BY_WORDS, _BY_SKETCH, _BY_MEANING = 160, 400, 80
_PHRASE_CHECKS = 2000


@dataclass(eq=False)
class Match:
    entry: Entry
    vector: Floats | None = None
    signals: dict[str, float] = field(default_factory=dict)
    score: float = 0
    # How far the evidence that it is on the subject clears what chance gives. Below 0 it is not.
    margin: float = 0


def best_of(pks: Keys, scores: Floats, count: int) -> Keys:
    """The highest first. Of equals, the latest stored."""
    if len(pks) > count:
        kept = scores >= np.partition(scores, -count)[-count]
        pks, scores = pks[kept], scores[kept]
    return pks[np.lexsort((-pks, -scores))[:count]]


def chance_similarity(remarks: int) -> float:
    """The cosine that the luckiest of so many unrelated remarks reaches, and a little more."""
    return 0.125 * math.sqrt(2 * math.log(max(remarks, 30)))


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
    matches = [match for match in candidates if match.margin >= 0]
    return matches, len(matches) >= _BY_WORDS * 0.8


def _candidates(topic: Topic, phrases: list[str], allowed: Mask, view: View) -> list[int]:
    """A first, rough pass over everything allowed, which reads no comment."""
    held = np.zeros(view.cards.size, np.float32)
    for concept in topic.concepts:
        in_code = view.holding(concept.forms, in_context=True)
        before = held[concept.holders]
        held[in_code] += concept.weight * _IN_CODE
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
        return [pk for pk, _ in zip(checked, range(_BY_WORDS), strict=False)]
    found: list[int] = best_of(pks, rough, _BY_WORDS).tolist()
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
    damping = 0.6 * (0.5 + 0.5 * int(view.cards["length"][entry.pk]) / _USUAL_LENGTH)
    words = coverage = 0.0
    present = []
    for concept in topic.concepts:
        if count := concept.count_in(prose):
            present.append(concept)
            coverage += concept.weight
            words += concept.weight * (0.5 + 0.5 * count / (count + damping))
        elif concept.count_in(context):
            coverage += concept.weight * _IN_CODE
            words += concept.weight * _IN_CODE / 2
    in_one_sentence = present[0].weight if len(present) == 1 else 0.0
    if len(present) > 1:
        in_one_sentence = max(
            sum(concept.weight for concept in present if concept.count_in(f" {sentence} "))
            for sentence in entry.terms.split(" . ")
        )
    side_by_side = sum(pair.weight for pair in topic.pairs if pair.count_in(prose))
    closeness = (in_one_sentence + (side_by_side if topic.pairs else in_one_sentence)) / 2
    chance = chance_similarity(view.remark_count)
    if topic.vector is not None and match.vector is not None:
        meaning = float(match.vector @ topic.vector)
    else:
        # Too short for a vector, or not embedded yet: its words have to speak for it.
        meaning = 0.7 * chance * coverage
    substance = 0.7 * entry.substance + 0.3 * (not entry.by_review_author)
    match.signals = {
        "words": words,
        "closeness": closeness,
        "meaning": meaning,
        "substance": substance,
    }
    match.score = sum(WEIGHTS[name] * value for name, value in match.signals.items())
    match.signals["coverage"] = coverage
    match.margin = meaning + 0.25 * coverage**2 + 0.25 * closeness**2 - chance
