"""Fits linear models over named features."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from bot.answers.ranking.weights import BIAS, LinearModel


def fit_logistic(examples, inverse_regularization, *, with_bias=True):
    """Takes (features, is_positive, weight) triples, and returns their logistic regression."""
    features, labels, weights = zip(*examples, strict=True)
    names = list(features[0])
    model = LogisticRegression(C=inverse_regularization, fit_intercept=with_bias, max_iter=1000)
    model.fit([[each[name] for name in names] for each in features], labels, sample_weight=weights)
    fitted = dict(zip(names, model.coef_[0].tolist(), strict=True))
    if with_bias:
        fitted[BIAS] = model.intercept_.item()
    return LinearModel({name: round(weight, 3) for name, weight in fitted.items()})


def fit_order(lists, inverse_regularization, names, ungraded_weight):
    """Fits a score that puts the better of two candidates first, as RankNet does.

    Each list holds one question's (features, grade) pairs. An ungraded candidate counts as off the
    topic, with `ungraded_weight`. Every question weighs the same.
    """
    differences, weights = [], []
    for candidates in lists:
        matrix = np.array([[features[name] for name in names] for features, _ in candidates])
        gains = np.array([2 ** (grade or 0) - 1 for _, grade in candidates])
        trust = np.array([ungraded_weight if grade is None else 1 for _, grade in candidates])
        better, worse = np.nonzero((gains[:, None] > gains) & (trust > 0))
        if len(better):
            pair_weights = (gains[better] - gains[worse]) * trust[worse]
            differences.append(matrix[better] - matrix[worse])
            weights.append(pair_weights / pair_weights.sum())
    differences = np.concatenate(differences)
    # Every other pair is turned round, since the regression needs both labels.
    is_upright = np.arange(len(differences)) % 2 == 0
    differences[~is_upright] *= -1
    model = LogisticRegression(C=inverse_regularization, fit_intercept=False, max_iter=1000)
    model.fit(differences, is_upright, sample_weight=np.concatenate(weights))
    return LinearModel(zip(names, model.coef_[0].round(3).tolist(), strict=True))
