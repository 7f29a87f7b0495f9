"""The second stage: computes each candidate's named features, and orders by their weighted sum."""

import math
from collections import defaultdict

import numpy as np

from bot.answers.context import Context
from bot.answers.query.terms import Query, QueryTerm
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import COSINES, FEATURES
from bot.answers.ranking.weights import Features, LinearModel
from bot.ml.arrays import Floats
from bot.ml.embedder import unit


def compute_features(candidates: list[Candidate], query: Query, context: Context) -> None:
    """Sets each candidate's features. docs/ranking.md says what each one measures."""
    centred = _centred_cosines(candidates, query, context.index.mean_vector)
    for candidate in candidates:
        comment = candidate.comment
        length = int(context.scope.columns.length[comment.pk])
        counts = {term: term.count_in(comment.terms) for term in query.terms}
        # Of "X or Y", either will do.
        absent = [term for term, count in counts.items() if not count]
        missing = [term for term in absent if not any(map(counts.get, term.alternatives))]
        features = _word_features(candidate, query, counts, missing, length)
        features |= _meaning_features(candidate, query, missing, features["coverage"])
        features["centred_meaning"] = centred.get(candidate, features["meaning"])
        features["substance"] = comment.prior
        features["length"] = math.log1p(length) / math.log1p(FEATURES.long_remark)
        features["by_review_author"] = float(comment.by_review_author)
        candidate.features = features


def order(candidates: list[Candidate], model: LinearModel) -> list[Candidate]:
    """Scores the candidates, and returns them best first."""
    for candidate in candidates:
        candidate.score = model.score(candidate.features)
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.comment.pk))


def _word_features(
    candidate: Candidate,
    query: Query,
    counts: dict[QueryTerm, int],
    missing: list[QueryTerm],
    length: int,
) -> Features:
    prose = candidate.comment.terms
    damping = FEATURES.saturation * (1 + length / FEATURES.usual_length)
    words = 0.0
    by_sentence: defaultdict[int, float] = defaultdict(float)
    for term, count in counts.items():
        if count:
            words += term.weight * count / (count + damping)
            for sentence in term.sentences_in(prose):
                by_sentence[sentence] += term.weight
    in_one_sentence = max(by_sentence.values(), default=0)
    side_by_side = in_one_sentence
    if query.bigrams:
        side_by_side = sum(bigram.weight for bigram in query.bigrams if bigram.count_in(prose))
    return {
        "words": words,
        "coverage": 1 - sum(term.weight for term in missing),
        "closeness": in_one_sentence,
        "side_by_side": side_by_side,
        "in_code": sum(t.weight for t in missing if t.count_in(candidate.comment.context)),
    }


def _meaning_features(
    candidate: Candidate,
    query: Query,
    missing: list[QueryTerm],
    coverage: float,
) -> Features:
    vector = candidate.vector
    if vector is None or query.vector is None:
        # Too short for a vector, or not embedded yet: its words have to speak for it.
        return {"meaning": COSINES.of_full_coverage * coverage, "wholeness": coverage}
    wholeness = coverage
    for term in missing:
        if term.vector is not None:
            sense = float(vector @ term.vector) / COSINES.word_in_remark
            wholeness += term.weight * min(1, max(0, sense))
    return {"meaning": float(vector @ query.vector), "wholeness": wholeness}


def _centred_cosines(
    candidates: list[Candidate], query: Query, mean: Floats | None
) -> dict[Candidate, float]:
    vectors = {each: each.vector for each in candidates if each.vector is not None}
    if not vectors or query.vector is None or mean is None:
        return {}
    cosines = unit(np.stack(list(vectors.values())) - mean) @ unit(query.vector - mean)
    return dict(zip(vectors, cosines.tolist(), strict=True))
