"""Approximate nearest neighbours by binary quantization.

A vector's binary code has one bit a dimension: whether the vector lies above the mean there. All
codes are scanned in memory, and the caller then compares the nearest vectors exactly.
"""

import threading

import numpy as np
from numpy.typing import NDArray

from bot.knowledge.file.database import Database
from bot.knowledge.index.columns import read_log
from bot.ml.arrays import Floats

_WORD_BITS = 64
_SCAN_CHUNK = 16_384  # So many codes stay in the processor's cache.


def binary_codes(vectors: Floats, mean: bytes) -> NDArray[np.uint64]:
    """Returns a row of 64-bit words for each vector."""
    bits = vectors > np.frombuffer(mean, np.float32)
    padded = np.pad(bits, ((0, 0), (0, -bits.shape[1] % _WORD_BITS)))
    return np.packbits(padded, axis=1).view("<u8")


class BinaryIndex:
    """Every remark's binary code, loaded from the `binary_codes` log. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reset(None)

    def approximate_cosines(self, db: Database, vector: Floats, size: int) -> Floats:
        """Estimates the cosine of each of `size` comments with a vector: -1 if it has no code."""
        with self._lock:
            self._load_new_codes(db, size)
            mean, words, has_code = self._mean, self._words, self._has_code
        if mean is None:
            return np.full(size, -1, np.float32)
        code = binary_codes(vector[None], mean)[0]
        differing_bits = np.zeros(size, np.uint16)
        for start in range(0, size, _SCAN_CHUNK):
            chunk = slice(start, min(start + _SCAN_CHUNK, size))
            differing = np.bitwise_count(words[:, chunk] ^ code[:, None])
            differing_bits[chunk] = differing.sum(axis=0, dtype=np.uint16)
        equal_bits = (len(vector) - differing_bits) * has_code[:size]
        return equal_bits * np.float32(2 / len(vector)) - np.float32(1)

    def _reset(self, mean: bytes | None) -> None:
        self._mean = mean
        self._seq = 0
        dimensions = len(np.frombuffer(mean or b"", np.float32))
        self._words = np.zeros((-(-dimensions // _WORD_BITS), 1), np.uint64)
        self._has_code = np.zeros(1, bool)

    def _load_new_codes(self, db: Database, size: int) -> None:
        mean = db.meta("mean")
        if mean != self._mean:
            self._reset(mean)
        if len(self._has_code) < size:
            added = size + size // 16 - len(self._has_code)  # With room to grow.
            self._words = np.pad(self._words, ((0, 0), (0, added)))
            self._has_code = np.pad(self._has_code, (0, added))
        for seq, chunk in read_log(db, "binary_codes", "code", self._seq):
            rows = np.frombuffer(chunk, "<u8").reshape(-1, 1 + len(self._words))
            self._words[:, rows[:, 0]] = rows[:, 1:].T
            self._has_code[rows[:, 0]] = True
            self._seq = seq
