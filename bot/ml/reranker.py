"""Scores how well passages answer a question, with a cross-encoder that reads both together."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

import numpy as np

from bot.errors import PrecedentError
from bot.ml.arrays import Floats
from bot.ml.conversion import open_converted
from bot.ml.hub import ONNX_FILES, find_file, loading
from bot.ml.profile import RerankerProfile, reranker_profile
from bot.ml.runtime import OnnxSession, Tokenizer, on_each_core
from bot.settings import DEFAULT_RERANKER

_SAFETENSORS = "model.safetensors"


class Reranker(Protocol):
    """Scores passages against a question."""

    name: str

    def score(self, question: str, passages: Sequence[str]) -> Floats:
        """Returns a logit for each passage: the higher, the better it answers."""


class OnnxReranker:
    """Scores passages with a cross-encoder in ONNX form, or a BERT one in safetensors."""

    def __init__(self, name: str = DEFAULT_RERANKER) -> None:
        """Loads a model from the hub or a folder, or raises ModelUnavailableError."""
        self.name = name
        profile = reranker_profile(name)
        with loading(name):
            self._session = _open_session(name, profile)
            vocabulary = find_file(name, ["tokenizer.json"], profile.revision)
            self._tokenizer = Tokenizer(vocabulary, profile.max_tokens)
            # A model of another kind fails here, and not in the middle of a question.
            self._score_pair("", "")

    def score(self, question: str, passages: Sequence[str]) -> Floats:
        """Returns a logit for each passage, which does not depend on the other passages."""
        # An 8-bit model scales a batch as a whole, so its pairs would sway each other's scores.
        # The longest go first, so that the cores finish together.
        distinct = sorted(dict.fromkeys(passages), key=len, reverse=True)
        logits = on_each_core(partial(self._score_pair, question), distinct)
        by_passage = dict(zip(distinct, logits, strict=True))
        return np.array([by_passage[passage] for passage in passages], np.float32)

    def _score_pair(self, question: str, passage: str) -> float:
        token_ids, type_ids = self._tokenizer.encode_pair(question, passage)
        ids = np.array([token_ids], np.int64)
        output = self._session.run(ids, np.ones_like(ids), np.array([type_ids], np.int64))
        if output.size != 1:
            raise PrecedentError("it is not a cross-encoder that gives one score")
        return float(output.item())


def _open_session(name: str, profile: RerankerProfile) -> OnnxSession:
    choices = [*ONNX_FILES, _SAFETENSORS] if profile.takes_onnx else [_SAFETENSORS]
    weights = find_file(name, choices, profile.revision)
    if weights.name == _SAFETENSORS:
        return open_converted(weights, find_file(name, ["config.json"], profile.revision))
    return OnnxSession(weights)
