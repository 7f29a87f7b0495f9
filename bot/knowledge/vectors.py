"""The index of meaning.

Each remark has a vector of one byte a dimension, and a sketch of one bit a dimension: whether it
lies above the mean vector. Sketches are scanned in memory; the nearest are then compared exactly.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from bot.knowledge.catalog import Floats, log_after, widened
from bot.knowledge.database import ANY_OF, Database, listed
from bot.knowledge.encoder import Encoder, unit
from bot.progress import Progress
from bot.text.own_words import prose_of, stretches

_BATCH = 512
# The mean is renewed each time the vectors have grown fourfold, until it has seen this many.
_SETTLED_MEAN = 20_000
_SCAN_CHUNK = 32_768


def is_other_model(db: Database, encoder: Encoder) -> bool:
    return db.meta("model_fingerprint") not in (None, encoder.fingerprint)


def clear_vectors(db: Database) -> None:
    for table in ("vectors", "sketches"):
        db.execute(f"DELETE FROM {table}")
    db.execute("DELETE FROM meta WHERE key IN ('model', 'model_fingerprint', 'mean', 'mean_of')")


def awaiting(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM awaiting_vectors"))


def are_all_awaited(db: Database) -> bool:
    return not db.meta("model") and bool(db.value("SELECT 1 FROM awaiting_vectors"))


def embed_awaiting(db: Database, encoder: Encoder, progress: Progress) -> None:
    """Gives a vector to each remark that lacks one, the newest first."""
    done, total = 0, awaiting(db)
    # One process at a time, so that nothing is embedded twice.
    with db.lock("embedding"):
        while (batch := _next_bodies(db)) and not is_other_model(db, encoder):
            progress.step("Learning meanings", done, max(total, done + len(batch)))
            vectors = encoder.encode([prose_of(stretches(body)) for body in batch.values()])
            with db.writing():
                # A comment may have been edited or removed while the model ran.
                now = _bodies(db, batch)
                pairs = zip(batch, vectors, strict=True)
                store_vectors(db, encoder, {pk: v for pk, v in pairs if now.get(pk) == batch[pk]})
            done += len(batch)
            progress.step("Learning meanings", done, max(total, done))


def _next_bodies(db: Database) -> dict[int, str]:
    with db.reading():
        query = "SELECT comment_pk FROM awaiting_vectors ORDER BY day DESC LIMIT ?"
        return _bodies(db, db.column(query, _BATCH))


def _bodies(db: Database, pks: Iterable[int]) -> dict[int, str]:
    rows = db.execute(
        f"""SELECT pk, body FROM comments JOIN awaiting_vectors ON comment_pk = pk
            WHERE pk {ANY_OF}""",
        listed(pks),
    )
    return dict(map(tuple, rows))


def store_vectors(db: Database, encoder: Encoder, vectors: dict[int, Floats]) -> None:
    if not vectors:
        return
    vectors = dict(sorted(vectors.items()))
    matrix = np.stack(list(vectors.values()))
    rounded = np.round(matrix * (127 / np.abs(matrix).max(axis=1, keepdims=True))).astype(np.int8)
    db.execute_many(
        "REPLACE INTO vectors VALUES (?, ?)", zip(vectors, map(bytes, rounded), strict=True)
    )
    db.execute(f"DELETE FROM awaiting_vectors WHERE comment_pk {ANY_OF}", listed(vectors))
    db.set_meta("model", encoder.name)
    db.set_meta("model_fingerprint", encoder.fingerprint)
    mean_of = db.meta("mean_of") or 0
    if mean_of < _SETTLED_MEAN and db.value("SELECT count(*) FROM vectors") >= 4 * mean_of:
        vectors = load_vectors(db, db.column("SELECT comment_pk FROM vectors"))
        matrix = np.stack(list(vectors.values()))
        db.set_meta("mean", matrix.mean(axis=0).tobytes())
        db.set_meta("mean_of", len(vectors))
    sketches = _sketched(matrix, db.meta("mean"))
    db.execute_many(
        "REPLACE INTO sketches (comment_pk, sketch) VALUES (?, ?)",
        [
            (pk, pk.to_bytes(8, "little") + sketch.tobytes())
            for pk, sketch in zip(vectors, sketches, strict=True)
        ],
    )


def load_vectors(db: Database, pks: Iterable[int]) -> dict[int, Floats]:
    rows = db.execute(f"SELECT * FROM vectors WHERE comment_pk {ANY_OF}", listed(pks)).fetchall()
    if not rows:
        return {}
    packed = np.frombuffer(b"".join(row[1] for row in rows), np.int8).reshape(len(rows), -1)
    return dict(zip([row[0] for row in rows], unit(packed.astype(np.float32)), strict=True))


def _sketched(vectors: Floats, mean: bytes) -> NDArray[np.uint64]:
    bits = vectors > np.frombuffer(mean, np.float32)
    padded = np.pad(bits, ((0, 0), (0, -bits.shape[1] % 64)))
    return np.packbits(padded, axis=1).view("<u8")


class Sketches:
    def __init__(self) -> None:
        self._start_over(None)

    def _start_over(self, mean: bytes | None) -> None:
        self._mean = mean
        self._seq = 0
        words = -(-len(mean or b"") // (4 * 64))
        self._planes = np.zeros((words, 1), np.uint64)
        self._present = np.zeros(1, bool)

    def catch_up(self, db: Database, size: int) -> None:
        if (mean := db.meta("mean")) != self._mean:
            self._start_over(mean)
        self._planes, self._present = widened(self._planes, size), widened(self._present, size)
        for seq, entries in log_after(db, "sketches", "sketch", self._seq):
            rows = np.frombuffer(entries, "<u8").reshape(-1, 1 + len(self._planes))
            self._planes[:, rows[:, 0]] = rows[:, 1:].T
            self._present[rows[:, 0]] = True
            self._seq = seq

    def agreement(self, vector: Floats, size: int) -> Floats:
        """For each comment, a rough cosine with the vector; -1 where it has no sketch."""
        if self._mean is None:
            return np.full(size, -1, np.float32)
        sketch = _sketched(vector[None], self._mean)[0]
        differing = np.zeros(size, np.uint16)
        # In chunks that stay in the processor's cache.
        for start in range(0, size, _SCAN_CHUNK):
            part = slice(start, min(start + _SCAN_CHUNK, size))
            for plane, word in zip(self._planes, sketch, strict=True):
                differing[part] += np.bitwise_count(plane[part] ^ word)
        alike = (len(vector) - differing) * self._present[:size]
        return alike * np.float32(2 / len(vector)) - np.float32(1)
