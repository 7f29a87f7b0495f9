"""The second stage: weighs a query's terms, computes each candidate's features, and scores it.

A term's weight comes from a fitted log-linear model, in which rarity is one feature of several.
"""

import math
from collections import defaultdict

import numpy as np

from bot.answers.context import Context
from bot.answers.query.terms import Query, QueryTerm
from bot.answers.ranking.config import FEATURES
from bot.answers.ranking.retrieve import Candidate
from bot.ml.arrays import Mask
from bot.ml.profile import Cosines
from bot.ml.weights import Features, LinearModel
from bot.text.word_lists import frequency

_FEEDBACK_REMARKS = 20
_FEWEST_REMARKS = 200  # A smaller history says little about which words are rare.


def compute_features(candidates: list[Candidate], query: Query, context: Context) -> None:
    """Sets each candidate's features."""
    for candidate in candidates:
        comment = candidate.comment
        length = int(context.scope.columns.length[comment.pk])
        counts = {term: term.count_in(comment.terms) for term in query.terms}
        # Of "X or Y", either will do.
        absent = [term for term, count in counts.items() if not count]
        missing = [term for term in absent if not any(map(counts.get, term.alternatives))]
        features = _word_features(candidate, query, counts, missing, length)
        features |= _meaning_features(
            candidate, query, missing, features["coverage"], context.cosines
        )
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
    cosines: Cosines,
) -> Features:
    vector = candidate.vector
    if vector is None or query.vector is None:
        # Too short for a vector, or not embedded yet: its words have to speak for it.
        return {"meaning": cosines.of_full_coverage * coverage, "wholeness": coverage}
    wholeness = coverage
    for term in missing:
        if term.vector is not None:
            sense = float(vector @ term.vector) / cosines.word_in_remark
            wholeness += term.weight * min(1, max(0, sense))
    return {"meaning": float(vector @ query.vector), "wholeness": wholeness}


def weigh_terms(query: Query, nearest: list[int], allowed: Mask, model: LinearModel) -> None:
    """Sets the weights of the terms and bigrams. `nearest` are the remarks nearest in meaning."""
    described = term_features(query, nearest, allowed)
    for term, features in zip(query.terms, described, strict=True):
        term.weight = math.exp(model.score(features))
    _normalize(query.terms)
    for bigram in query.bigrams:
        bigram.weight = math.prod(part.weight for part in bigram.parts)
    _normalize(query.bigrams)


def term_features(query: Query, nearest: list[int], allowed: Mask) -> list[Features]:
    """Returns, for each term, what hints at how much it matters."""
    remarks = int(np.count_nonzero(allowed))
    has_question = any(sentence.is_question for sentence in query.sentences)
    nearest = nearest[:_FEEDBACK_REMARKS]
    is_nearest = np.zeros(len(allowed), bool)
    is_nearest[nearest] = True
    described = []
    for term in query.terms:
        features = {
            "rarity": math.log(_idf(int(np.count_nonzero(allowed[term.postings])), remarks)),
            "everyday": frequency(term.text),
            "identifier": float(term.word.is_identifier),
            "in_backticks": float(term.word.is_in_backticks),
            "background": float(has_question and not term.word.is_in_question),
        }
        if query.vector is not None:
            share = np.count_nonzero(is_nearest[term.postings]) / max(1, len(nearest))
            features["in_nearest"] = math.sqrt(share)
        described.append(features)
    return described


def _idf(matching: int, remarks: int) -> float:
    """Returns BM25's inverse document frequency."""
    remarks = max(remarks, _FEWEST_REMARKS)
    return math.log(1 + (remarks - matching + 0.5) / (max(matching, 1) + 0.5))


def _normalize(terms: list[QueryTerm]) -> None:
    total = sum(term.weight for term in terms)
    for term in terms:
        term.weight /= total
