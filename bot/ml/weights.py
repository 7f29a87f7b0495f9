"""Loads the ranking's fitted models. `python -m tests.lab.fit` writes their weights."""

import json
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

WEIGHTS_FILE = Path(__file__).with_name("data") / "ranking.json"
BIAS = "bias"

Features = dict[str, float]
# Which models are at hand: none, the sentence model, or that and our cross-encoder or another.
Setup = Literal["words", "meaning", "reranker", "other_reranker"]


class LinearModel(dict[str, float]):
    """A weight for each feature, by the feature's name."""

    def score(self, features: Features) -> float:
        """Returns the weighted sum of the features."""
        weighted = [weight * features[name] for name, weight in self.items() if name != BIAS]
        return self.get(BIAS, 0) + sum(weighted)

    def probability(self, features: Features) -> float:
        """Returns the score as a probability, for a model fitted by logistic regression."""
        return (1 + math.tanh(self.score(features) / 2)) / 2


@dataclass
class FittedModels:
    """The fitted models of one setup."""

    term: LinearModel  # The logarithm of a term's weight.
    order: LinearModel  # Which of two candidates is the more useful.
    on_topic: LinearModel  # Whether a candidate is on the subject.
    answerable: LinearModel  # From 0 up, somebody spoke of the subject.
    confident: LinearModel  # Whether one of the first three is useful.


Weights = dict[Setup, FittedModels]


@cache
def read_weights(path: Path = WEIGHTS_FILE) -> Weights:
    """Returns the models of each setup, by default those that ship with Precedent."""
    weights = {}
    for setup, models in json.loads(path.read_text(encoding="utf-8")).items():
        weights[setup] = FittedModels(**{name: LinearModel(each) for name, each in models.items()})
    return weights
