"""Weighs a query's terms, so that its subject counts and the rest of the sentence does not.

A term's weight is its rarity, times the chance that a useful remark has it.
"""

import math

import numpy as np

from bot.answers.query.terms import Query, QueryTerm
from bot.answers.ranking.config import QUERY
from bot.answers.ranking.weights import Features, LinearModel
from bot.ml.arrays import Mask
from bot.text.dictionary import frequency


def weigh_terms(query: Query, nearest: list[int], allowed: Mask, model: LinearModel) -> None:
    """Sets the weights of the terms and bigrams. `nearest` are the remarks nearest in meaning."""
    remarks = int(np.count_nonzero(allowed))
    for term in query.terms:
        necessity = model.probability(term_features(term, query, nearest))
        matching = int(np.count_nonzero(allowed[term.postings]))
        term.weight = necessity**QUERY.necessity_power * _idf(matching, remarks)
    _normalize(query.terms)
    for bigram in query.bigrams:
        bigram.weight = math.prod(part.weight for part in bigram.parts)
    _normalize(query.bigrams)


def term_features(term: QueryTerm, query: Query, nearest: list[int]) -> Features:
    """Returns what hints at whether a useful remark has this term."""
    has_question = any(sentence.is_question for sentence in query.sentences)
    features = {
        "few_terms": 1 / math.sqrt(len(query.terms)),
        "everyday": frequency(term.text),
        "identifier": float(term.word.is_identifier),
        "in_backticks": float(term.word.is_in_backticks),
        "background": float(has_question and not term.word.is_in_question),
        "in_known_bigram": float(any(term in b.parts and len(b.postings) for b in query.bigrams)),
    }
    if term.vector is not None and query.vector is not None:
        features["centrality"] = float(term.vector @ query.vector)
        nearest = nearest[: QUERY.feedback_remarks]
        share = np.count_nonzero(np.isin(term.postings, nearest)) / max(1, len(nearest))
        features["in_nearest"] = math.sqrt(share)
    return features


def _idf(matching: int, remarks: int) -> float:
    """Returns BM25's inverse document frequency."""
    remarks = max(remarks, QUERY.fewest_remarks)
    return math.log(1 + (remarks - matching + 0.5) / (max(matching, 1) + 0.5))


def _normalize(terms: list[QueryTerm]) -> None:
    total = sum(term.weight for term in terms)
    for term in terms:
        term.weight /= total
