"""Weighs a query's terms, so that its subject counts and the rest of the sentence does not.

A term's weight comes from a fitted log-linear model, in which rarity is one feature of several.
"""

import math

import numpy as np

from bot.answers.query.terms import Query, QueryTerm
from bot.answers.ranking.config import QUERY
from bot.answers.ranking.weights import Features, LinearModel
from bot.ml.arrays import Mask
from bot.text.word_lists import frequency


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
    nearest = nearest[: QUERY.feedback_remarks]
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
    remarks = max(remarks, QUERY.fewest_remarks)
    return math.log(1 + (remarks - matching + 0.5) / (max(matching, 1) + 0.5))


def _normalize(terms: list[QueryTerm]) -> None:
    total = sum(term.weight for term in terms)
    for term in terms:
        term.weight /= total
