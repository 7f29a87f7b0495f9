"""Scores how well passages answer a question, with a cross-encoder that reads both together."""

import json
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from cachetools import TTLCache

from bot.errors import PrecedentError
from bot.ml.arrays import Floats
from bot.ml.conversion import open_converted
from bot.ml.hub import ONNX_FILES, find_file, loading
from bot.ml.profile import reranker_profile
from bot.ml.runtime import OnnxSession, Tokenizer, on_each_core
from bot.settings import DEFAULT_RERANKER

_SAFETENSORS = "model.safetensors"
_FEWEST_CANDIDATES = 6
_QUESTIONS_REMEMBERED, _SECONDS_REMEMBERED = 1000, 900


class OnnxReranker:
    """Scores passages with a cross-encoder: the default, one in ONNX form, or a BERT."""

    def __init__(self, name: str = DEFAULT_RERANKER) -> None:
        """Loads a model from the hub or a folder, or raises ModelUnavailableError."""
        self.name = name
        self._lock = threading.Lock()
        self._askers = 0
        self._counts: TTLCache[int, int] = TTLCache(_QUESTIONS_REMEMBERED, _SECONDS_REMEMBERED)
        with loading(name):
            self.profile = profile = reranker_profile(name)
            choices = [*ONNX_FILES, _SAFETENSORS] if profile.takes_onnx else [_SAFETENSORS]
            weights = find_file(name, choices, profile.revision)
            if weights.name == _SAFETENSORS:
                config = find_file(name, ["config.json"], profile.revision)
                self._session = open_converted(weights, config, *filter(None, [profile.adapter]))
            else:
                self._session = OnnxSession(weights)
            self._words = _WordTable(weights) if profile.adapter else None
            vocabulary = find_file(name, ["tokenizer.json"], profile.revision)
            self._tokenizer = Tokenizer(vocabulary, profile.max_tokens)
            # A model of another kind fails here, and not in the middle of a question.
            self._score_pair("", "")

    @contextmanager
    def turn(self, question: str) -> Iterator[int]:
        """Yields how many passages to score for a question: fewer, the more are being scored.

        A question keeps its count for a while, so that its further pages follow the same order.
        """
        with self._lock:
            self._askers += 1
            share = max(_FEWEST_CANDIDATES, self.profile.candidates // self._askers)
            count = self._counts.setdefault(hash(question), share)
        try:
            yield count
        finally:
            with self._lock:
                self._askers -= 1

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
        words = {"inputs_embeds": self._words.rows(token_ids)} if self._words else {}
        output = self._session.run(ids, np.ones_like(ids), np.array([type_ids], np.int64), **words)
        if output.size != 1:
            raise PrecedentError("it is not a cross-encoder that gives one score")
        return float(output.item())


class _WordTable:
    """Reads the default model's word embeddings from its file, so that they take no memory."""

    def __init__(self, weights: Path) -> None:
        self._file = weights.open("rb", buffering=0)
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        header = json.loads(self._file.read(int.from_bytes(self._file.read(8), "little")))
        table = header["deberta.embeddings.word_embeddings.weight"]
        self._start = self._file.tell() + table["data_offsets"][0]
        self._width = table["shape"][1]

    def rows(self, token_ids: list[int]) -> Floats:
        rows = np.empty((1, len(token_ids), self._width), "<f2")
        with self._lock:
            for row, token_id in zip(rows[0], token_ids, strict=True):
                self._file.seek(self._start + token_id * row.nbytes)
                self._file.readinto(row)
        return rows.astype(np.float32)
