"""The second stage: computes each candidate's named features, and orders by their weighted sum."""

import math
from collections import defaultdict

from bot.answers.context import Context
from bot.answers.query.terms import Query, QueryTerm
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import COSINES, FEATURES
from bot.answers.ranking.weights import Features, LinearModel
from bot.ml.arrays import Floats
from bot.ml.embedder import unit


def compute_features(candidates: list[Candidate], query: Query, context: Context) -> None:
    """Sets each candidate's features. docs/ranking.md says what each one measures."""
    mean = context.mean_vector()
    for candidate in candidates:
        comment = candidate.comment
        length = int(context.scope.columns.length[comment.pk])
        counts = {term: term.count_in(comment.terms) for term in query.terms}
        # Of "X or Y", either will do.
        missing = [t for t in query.terms if not any(counts[each] for each in [t, *t.alternatives])]
        features = _word_features(candidate, query, counts, missing, length)
        features |= _meaning_features(candidate, query, missing, mean, features["coverage"])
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
    mean: Floats | None,
    coverage: float,
) -> Features:
    vector = candidate.vector
    if vector is None or query.vector is None or mean is None:
        # Too short for a vector, or not embedded yet: its words have to speak for it.
        guess = COSINES.of_full_coverage * coverage
        return {"meaning": guess, "centred_meaning": guess, "wholeness": coverage}
    wholeness = coverage
    for term in missing:
        if term.vector is not None:
            sense = float(vector @ term.vector) / COSINES.word_in_remark
            wholeness += term.weight * min(1, max(0, sense))
    return {
        "meaning": float(vector @ query.vector),
        "centred_meaning": float(unit(vector - mean) @ unit(query.vector - mean)),
        "wholeness": wholeness,
    }
