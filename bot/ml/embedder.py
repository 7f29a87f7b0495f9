"""Turns a text into a vector of its meaning, with a sentence model."""

import hashlib
from collections.abc import Sequence
from itertools import chain

import numpy as np

from bot.ml.arrays import Floats
from bot.ml.hub import ONNX_FILES, find_file, loading
from bot.ml.profile import embedder_profile
from bot.ml.runtime import OnnxSession, Tokenizer, on_each_core

_BATCH_TOKENS = 384  # A larger batch no longer fits the processor's cache.
_THE_IN_ENGLISH_BERT = [101, 1996, 102]  # A model with this vocabulary reads no other language.


class Embedder:
    """A transformer in ONNX form. Only vectors made under one `fingerprint` can be compared."""

    def __init__(self, name: str) -> None:
        """Loads a model from the hub or a folder, or raises ModelUnavailableError."""
        self.name = name
        self._profile = profile = embedder_profile(name)
        with loading(name):
            weights = find_file(name, ONNX_FILES, profile.revision)
            vocabulary = find_file(name, ["tokenizer.json"], profile.revision)
            self._tokenizer = Tokenizer(vocabulary, profile.max_tokens)
            self.is_english = self._tokenizer.encode(["the"]) == [_THE_IN_ENGLISH_BERT]
            self._session = OnnxSession(weights)
            with weights.open("rb") as file:
                self.fingerprint = hashlib.file_digest(file, "sha256").hexdigest()[:16]
            # A model of another kind fails here, and not in the middle of a question.
            self._dimensions = self._embed_batch(self._tokenizer.encode([""])).shape[1]

    def encode(self, texts: Sequence[str]) -> Floats:
        """Returns a unit vector for each text, as the rows of a matrix.

        An 8-bit model scales a batch as a whole, so the texts sway each other's vectors a little.
        """
        return self._embed([self._profile.passage_prefix + text for text in texts])

    def encode_queries(self, texts: Sequence[str]) -> Floats:
        """Does what `encode` does, for texts that are searched for."""
        return self._embed([self._profile.query_prefix + text for text in texts])

    def _embed(self, texts: Sequence[str]) -> Floats:
        distinct = list(dict.fromkeys(texts))
        ids = dict(zip(distinct, self._tokenizer.encode(distinct), strict=True))
        # Texts of like length share a batch, so that little of it is padding.
        distinct.sort(key=lambda text: len(ids[text]))
        rows = self._embed_batches(_batches([ids[text] for text in distinct]))
        vectors = dict(zip(distinct, rows, strict=True))
        return np.array([vectors[text] for text in texts], np.float32).reshape(-1, self._dimensions)

    def _embed_batches(self, batches: list[list[list[int]]]) -> list[Floats]:
        return list(chain.from_iterable(on_each_core(self._embed_batch, batches)))

    def _embed_batch(self, batch: list[list[int]]) -> Floats:
        ids = np.zeros((len(batch), max(map(len, batch))), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1
        states = self._session.run(ids, mask, np.zeros_like(ids))
        if self._profile.pooling == "cls":
            return unit(states[:, 0])
        sums = mask[:, None, :].astype(np.float32) @ states
        return unit(sums[:, 0])


def _batches(shortest_first: list[list[int]]) -> list[list[list[int]]]:
    """Parts texts into batches that hold about the same number of tokens."""
    batches: list[list[list[int]]] = []
    for tokens in shortest_first:
        if not batches or (len(batches[-1]) + 1) * len(tokens) > _BATCH_TOKENS:
            batches.append([])
        batches[-1].append(tokens)
    return batches


def unit(vectors: Floats) -> Floats:
    """Scales each vector to length one. A vector of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)
