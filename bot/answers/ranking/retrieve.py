"""The first stage: picks a few hundred candidates, by words and by meaning, from all remarks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.answers.context import Context
from bot.answers.query.terms import Query
from bot.answers.ranking.config import MARKS, RERANKING, RETRIEVAL
from bot.knowledge.read.comments import IndexedComment
from bot.ml.arrays import Floats, Keys, Mask
from bot.text.scripts import folded
from bot.text.segments import split_segments
from bot.text.terms import bare_terms


@dataclass(eq=False)
class Candidate:
    """A remark that may answer the question, and what the stages found out about it."""

    comment: IndexedComment
    vector: Floats | None = None
    features: dict[str, float] = field(default_factory=dict)
    score: float = 0
    on_topic: float = 0  # The chance that it is on the subject.


class NearestRemarks(NamedTuple):
    """How near the remarks are to a query in meaning."""

    approximate_cosines: Floats | None  # Of every comment.
    nearest: list[int]  # By exact cosine, the nearest first.


def find_neighbours(query: Query, allowed: Mask, context: Context) -> NearestRemarks:
    """Searches the allowed remarks by meaning, if the query has a vector."""
    if query.vector is None:
        return NearestRemarks(None, [])
    approximate = context.index.approximate_cosines(query.vector)
    pks = np.flatnonzero(allowed)
    vectors = context.index.vectors(top_k(pks, approximate[pks], RETRIEVAL.by_binary_code))
    cosines = {pk: float(vector @ query.vector) for pk, vector in vectors.items()}
    nearest = sorted(cosines, key=cosines.__getitem__, reverse=True)
    return NearestRemarks(approximate, nearest[: RETRIEVAL.by_meaning])


def retrieve(
    query: Query, neighbours: NearestRemarks, allowed: Mask, context: Context
) -> list[Candidate]:
    """Returns the candidates among the allowed remarks, in no particular order."""
    pks = _candidate_keys(query, neighbours, allowed, context)
    vectors = context.index.vectors(pks) if query.vector is not None else {}
    return [Candidate(each, vectors.get(each.pk)) for each in context.index.comments(pks)]


def top_k(pks: Keys, scores: NDArray[Any], count: int) -> list[int]:
    """Returns the keys with the highest scores, best first. Of equals, the latest stored wins."""
    if len(pks) > 100 * count:
        # A sample gives a bar that enough keys clear, and spares sorting through all the rest.
        kept = np.flatnonzero(scores >= np.sort(scores[::50])[-max(10, count // 20)])
        if len(kept) >= count:
            pks, scores = pks[kept], scores[kept]
    if len(pks) > count:
        kept = scores >= np.partition(scores, -count)[-count]
        pks, scores = pks[kept], scores[kept]
    best: list[int] = pks[np.lexsort((pks, scores))[::-1][:count]].tolist()
    return best


def _candidate_keys(
    query: Query, neighbours: NearestRemarks, allowed: Mask, context: Context
) -> list[int]:
    columns = context.scope.columns
    coverage = _rough_coverage(query, context)
    if query.phrases:
        pks = np.flatnonzero(allowed & _have_phrase_terms(query.phrases, context))
    else:
        pks = np.flatnonzero(allowed & (coverage > 0))
    scores = coverage[pks] + RETRIEVAL.prior_weight * columns.prior(pks)
    if neighbours.approximate_cosines is not None:
        scores += np.maximum(neighbours.approximate_cosines[pks], 0)
    if query.phrases:
        best = top_k(pks, scores, RETRIEVAL.checked_for_phrases)
        return list(islice(_with_exact_phrases(best, query.phrases, context), RETRIEVAL.by_words))

    found = top_k(pks, scores, RETRIEVAL.by_words)
    # However many older remarks score higher, the latest with every term get their chance.
    complete = pks[coverage[pks] > 0.99]
    found += top_k(complete, columns.day[complete], RETRIEVAL.by_date)
    if context.scope.marks:
        is_rule = context.scope.rules[pks]
        found += top_k(pks[is_rule], scores[is_rule], MARKS.rules_retrieved)
    return found + neighbours.nearest


def _rough_coverage(query: Query, context: Context) -> Floats:
    """Returns, for every comment, about how much of the query it has. It reads postings only."""
    coverage = np.zeros(context.scope.columns.size, np.float32)
    for term in query.terms:
        before = coverage[term.postings]
        if len(term.postings) < RETRIEVAL.common_term and term.weight >= RETRIEVAL.least_weight:
            in_code = context.index.matching(term.variants, in_context=True)
            coverage[in_code] += term.weight * RETRIEVAL.code_weight
        coverage[term.postings] = before + term.weight
    for bigram in query.bigrams:
        if bigram.weight >= RETRIEVAL.least_weight:
            postings = context.index.matching(bigram.variants)
            coverage[postings] += bigram.weight * RETRIEVAL.bigram_weight
    return coverage


def _have_phrase_terms(phrases: list[str], context: Context) -> Mask:
    have_all = context.scope.remarks.copy()
    for phrase in phrases:
        has_it = np.zeros_like(have_all)
        if terms := bare_terms(phrase):
            has_it[context.index.matching([terms])] = True
            has_it[context.index.matching([terms], in_context=True)] = True
        have_all &= has_it
    return have_all


def _with_exact_phrases(pks: list[int], phrases: list[str], context: Context) -> Iterator[int]:
    for pk in pks:
        body = context.index.stored_comment(pk).body
        # The index has found the phrases' terms in its own words, which must do for a huge body.
        if len(body) <= RERANKING.body_characters:
            segments = split_segments(body)
            body = " ".join(s.text for s in segments if s.kind not in ("quote", "pasted"))
        own = _normalized(body)
        if all(_normalized(phrase) in own for phrase in phrases):
            yield pk


def _normalized(text: str) -> str:
    return " ".join(folded(text).replace("’", "'").replace("`", "").split())
