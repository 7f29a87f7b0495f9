"""Helps to score a history with models that never saw it, and to do so more than once."""

import json
from unittest import mock

import numpy as np

from bot.identity import digest
from tests.lab import fit_kinds


def kinds_without(history):
    """Returns a context manager in which remarks are classified by a model fitted without it."""
    model = fit_kinds.fit_without(history)
    return mock.patch("bot.knowledge.index.analyze.default_model", lambda: model)


class RememberingReranker:
    """Keeps a cross-encoder's scores in a file, since they are most of a fit's time."""

    def __init__(self, reranker, path):
        self.name = reranker.name
        self.reranker = reranker
        self.path = path
        self.scores = json.loads(path.read_text()) if path.exists() else {}

    def score(self, question, passages):
        keys = [digest(self.name, question, passage) for passage in passages]
        new = {
            key: text for key, text in zip(keys, passages, strict=True) if key not in self.scores
        }
        scores = self.reranker.score(question, list(new.values())).tolist()
        self.scores.update(zip(new, scores, strict=True))
        return np.array([self.scores[key] for key in keys])

    def close(self):
        self.path.write_text(json.dumps(self.scores))
