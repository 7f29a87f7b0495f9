"""Finds, for each remark, those that say much the same."""

import math
from collections import Counter

import numpy as np

from bot.answers.check.config import CHECK
from bot.answers.check.remarks import EarlierRemark
from bot.answers.context import Context
from bot.ml.arrays import Floats


def agreeing(
    remarks: list[EarlierRemark], context: Context
) -> dict[EarlierRemark, dict[EarlierRemark, float]]:
    """Returns, for each remark, itself and those that agree with it, each with its likeness."""
    found = {}
    for remark, row in zip(remarks, _likenesses(remarks, context), strict=True):
        near = np.flatnonzero(row >= 1)
        near = near[np.argsort(-row[near], kind="stable")][: CHECK.most_agreeing]
        found[remark] = {remark: 1.0} | {remarks[at]: float(row[at]) for at in near}
    return found


def _likenesses(remarks: list[EarlierRemark], context: Context) -> Floats:
    """Returns each pair's likeness by words or by meaning. From 1 up, they say the same."""
    likeness = _by_words(remarks) / CHECK.same_words
    vectors = context.index.vectors(remark.comment.pk for remark in remarks)
    rows = [row for row, remark in enumerate(remarks) if remark.comment.pk in vectors]
    if rows:
        matrix = np.stack([vectors[remarks[row].comment.pk] for row in rows])
        pairs = np.ix_(rows, rows)
        by_meaning = matrix @ matrix.T / context.cosines.same_lesson
        likeness[pairs] = np.maximum(likeness[pairs], by_meaning)
    return likeness


def _by_words(remarks: list[EarlierRemark]) -> Floats:
    """Returns cosines by shared terms. The shortest remarks have no vector."""
    terms = [remark.terms for remark in remarks]
    counts = Counter(term for each in terms for term in each)
    total = len(remarks) + CHECK.small_history
    weights = {term: math.log(total / count) for term, count in counts.items()}
    shared = sorted(term for term, count in counts.items() if count > 1)
    columns = {term: column for column, term in enumerate(shared)}
    matrix = np.zeros((len(remarks), len(columns)), np.float32)
    for row, each in enumerate(terms):
        length = math.hypot(*(weights[term] for term in each))
        for term in each & columns.keys():
            matrix[row, columns[term]] = weights[term] / length
    return matrix @ matrix.T
