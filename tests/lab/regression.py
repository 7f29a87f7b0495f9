"""Fits linear models over named features."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from bot.ml.weights import BIAS, LinearModel


def fit_logistic(examples, inverse_regularization):
    """Takes (features, is_positive, weight) triples, and returns their logistic regression."""
    features, labels, weights = zip(*examples, strict=True)
    names = list(features[0])
    model = LogisticRegression(C=inverse_regularization, max_iter=1000)
    model.fit([[each[name] for name in names] for each in features], labels, sample_weight=weights)
    fitted = dict(zip(names, model.coef_[0].tolist(), strict=True))
    fitted[BIAS] = model.intercept_.item()
    return LinearModel({name: round(weight, 3) for name, weight in fitted.items()})


def fit_order(lists, inverse_regularization, names, ungraded_weight):
    """Fits a score that puts the better of two candidates first, as RankNet does.

    Each list holds one question's (features, grade) pairs.
    """
    differences, weights = [], []
    for candidates in lists:
        matrix = np.array([[features[name] for name in names] for features, _ in candidates])
        better, worse, pair_weights = pairs([grade for _, grade in candidates], ungraded_weight)
        differences.append(matrix[better] - matrix[worse])
        weights.append(pair_weights)
    differences = np.concatenate(differences)
    # Every other pair is turned round, since the regression needs both labels.
    is_upright = np.arange(len(differences)) % 2 == 0
    differences[~is_upright] *= -1
    model = LogisticRegression(C=inverse_regularization, fit_intercept=False, max_iter=1000)
    model.fit(differences, is_upright, sample_weight=np.concatenate(weights))
    return LinearModel(zip(names, model.coef_[0].round(3).tolist(), strict=True))


def pairs(grades, ungraded_weight):
    """Returns the positions of the better and the worse of each pair, and weights that sum to 1.

    An ungraded candidate counts as off the topic, with `ungraded_weight`.
    """
    gains = np.array([2 ** (grade or 0) - 1 for grade in grades])
    trust = np.array([ungraded_weight if grade is None else 1 for grade in grades])
    better, worse = np.nonzero((gains[:, None] > gains) & (trust > 0))
    weights = (gains[better] - gains[worse]) * trust[worse]
    return better, worse, weights / (weights.sum() or 1)


class TermList(NamedTuple):
    """One question's terms and candidates."""

    terms: list  # Each term's features.
    matches: list  # For each candidate, how well it has each term.
    others: list  # For each candidate, its other features.
    grades: list


def fit_term_weights(lists, ungraded_weight, penalty=0.15):
    """Fits the terms' log-linear weights, so that their coverage orders the candidates best."""
    names = list(lists[0].terms[0])
    data = []
    for each in lists:
        terms = np.array([[features[name] for name in names] for features in each.terms])
        matrices = terms, np.array(each.matches, float), np.array(each.others)
        data.append((*matrices, *pairs(each.grades, ungraded_weight)))

    def loss_and_gradient(parameters):
        of_terms, of_coverage, of_others = np.split(parameters, [len(names), len(names) + 1])
        loss, gradient = penalty * parameters @ parameters, 2 * penalty * parameters
        for terms, matches, others, better, worse, pair_weights in data:
            weights = softmax(terms @ of_terms)
            coverage = matches @ weights
            scores = of_coverage * coverage + others @ of_others
            margins = scores[better] - scores[worse]
            loss += pair_weights @ np.logaddexp(0, -margins)
            pull = pair_weights * expit(-margins)
            by_score = np.bincount(worse, pull, len(scores)) - np.bincount(
                better, pull, len(scores)
            )
            by_weight = of_coverage * (by_score @ matches)
            by_term = weights * (by_weight - weights @ by_weight)
            gradient += np.concatenate([by_term @ terms, [by_score @ coverage], by_score @ others])
        return loss, gradient

    start = np.ones(len(names) + 1 + len(lists[0].others[0]))
    fitted = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x
    return LinearModel(zip(names, fitted[: len(names)].round(3).tolist(), strict=True))
