"""Stores each remark's vector, queues those to embed, and finds near ones by binary quantization.

A vector is stored at one byte a dimension. Its binary code has one bit a dimension: the sign. All
codes are scanned in memory, and the caller then compares the nearest vectors exactly. Neither owes
anything to another project, so a project that a viewer may not see cannot sway their answer.
"""

import threading
from collections.abc import Collection, Iterable, Iterator
from datetime import date

import numpy as np
from numpy.typing import NDArray

from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.index.columns import read_log
from bot.logs import Progress
from bot.ml.arrays import Floats, Mask
from bot.ml.embedder import Embedder, unit
from bot.ml.runtime import on_each_core
from bot.text.segments import prose_of, split_segments

_BATCH = 512
_BATCHES_PLANNED = 100  # Then the queue is read again, since more urgent remarks may have come.
_LIKELY_LESSON = 0.25
_WORD_BITS = 64
_SCAN_CHUNK = 65_536  # So many codes stay in the processor's cache.
_SCAN_SHARE = 8 * _SCAN_CHUNK  # So many are worth a thread.


def model_fingerprint(db: Database) -> str | None:
    """Returns the fingerprint of the model that made the stored vectors."""
    return db.meta("model_fingerprint") or None


def queue_length(db: Database) -> int:
    """Returns how many remarks have yet to be embedded."""
    return int(db.value("SELECT count(*) FROM embedding_queue"))


def queued(db: Database) -> list[int]:
    """Returns the keys of the remarks that have yet to be embedded."""
    return db.column("SELECT comment_pk FROM embedding_queue")


def urgency(day: int, prior: float) -> int:
    """Returns a remark's place in the queue: likely lessons come first, and then the newest."""
    if prior >= _LIKELY_LESSON:
        return day + date.max.toordinal()
    return day


def enqueue(db: Database, urgencies: dict[int, int]) -> None:
    """Queues those of the remarks that have no vector."""
    db.execute_many(
        """REPLACE INTO embedding_queue (comment_pk, urgency) SELECT ?1, ?2
           WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE comment_pk = ?1)""",
        urgencies.items(),
    )


def drop_vectors(db: Database, pks: Collection[int]) -> None:
    """Removes these comments' vectors, and takes them off the queue."""
    for table in ("vectors", "binary_codes", "embedding_queue"):
        db.execute(f"DELETE FROM {table} WHERE comment_pk {ANY_OF}", json_list(pks))


def requeue_all(db: Database) -> None:
    """Removes every vector, and queues its remark again."""
    db.execute("INSERT OR IGNORE INTO embedding_queue SELECT comment_pk, 0 FROM vectors")
    for table in ("vectors", "binary_codes"):
        db.execute(f"DELETE FROM {table}")
    db.execute("DELETE FROM meta WHERE key IN ('model', 'model_fingerprint')")


def embed_queued(db: Database, embedder: Embedder, progress: Progress) -> None:
    """Embeds every queued remark, the most urgent first."""
    done, total = 0, queue_length(db)
    # One process at a time, so that nothing is embedded twice.
    with db.lock("embedding"):
        for batch in _batches(db):
            if model_fingerprint(db) not in (None, embedder.fingerprint):
                return
            progress.step("Embedding", done, max(total, done + len(batch)))
            _embed_batch(db, embedder, _queued_bodies(db, batch))
            done += len(batch)
            progress.step("Embedding", done, max(total, done))


def _batches(db: Database) -> Iterator[list[int]]:
    """Yields the queued keys, a project's at a time: a batch's texts sway each other's vectors."""
    query = """SELECT comment_pk, project_pk FROM embedding_queue
               CROSS JOIN comments ON comments.pk = comment_pk
               CROSS JOIN reviews ON reviews.pk = review_pk
               ORDER BY urgency DESC, comment_pk DESC"""
    while True:
        batches: list[list[int]] = []
        latest: dict[int, list[int]] = {}
        with db.reading():
            for pk, project in db.execute(query):
                if project not in latest or len(latest[project]) == _BATCH:
                    latest[project] = []
                    batches.append(latest[project])
                latest[project].append(pk)
        if not batches:
            return
        yield from batches[:_BATCHES_PLANNED]


def _queued_bodies(db: Database, pks: Iterable[int]) -> dict[int, str]:
    rows = db.execute(
        f"""SELECT pk, body FROM comments JOIN embedding_queue ON comment_pk = pk
            WHERE pk {ANY_OF}""",
        json_list(pks),
    )
    return dict(map(tuple, rows))


def _embed_batch(db: Database, embedder: Embedder, bodies: dict[int, str]) -> None:
    matrix = embedder.encode([prose_of(split_segments(body)) for body in bodies.values()])
    vectors = dict(zip(bodies, matrix, strict=True))
    with db.writing():
        # A comment may have been edited or removed while the model ran.
        current = _queued_bodies(db, bodies)
        unchanged = {pk: vectors[pk] for pk in current if current[pk] == bodies[pk]}
        store_vectors(db, embedder, unchanged)


def store_vectors(db: Database, embedder: Embedder, vectors: dict[int, Floats]) -> None:
    """Stores vectors by their comments' keys, with their binary codes."""
    if not vectors:
        return
    vectors = dict(sorted(vectors.items()))
    matrix = np.stack(list(vectors.values()))
    rounded = np.round(matrix * (127 / np.abs(matrix).max(axis=1, keepdims=True))).astype(np.int8)
    db.execute_many(
        "REPLACE INTO vectors (comment_pk, vector) VALUES (?, ?)",
        zip(vectors, map(bytes, rounded), strict=True),
    )
    codes = zip(vectors, _binary_codes(rounded), strict=True)
    db.execute_many(
        "REPLACE INTO binary_codes (comment_pk, code) VALUES (?, ?)",
        [(pk, pk.to_bytes(8, "little") + code.tobytes()) for pk, code in codes],
    )
    db.execute(f"DELETE FROM embedding_queue WHERE comment_pk {ANY_OF}", json_list(vectors))
    db.set_meta("model", embedder.name)
    db.set_meta("model_fingerprint", embedder.fingerprint)


def load_vectors(db: Database, pks: Iterable[int]) -> dict[int, Floats]:
    """Returns the unit vectors of those of the comments that have one."""
    query = f"SELECT comment_pk, vector FROM vectors WHERE comment_pk {ANY_OF}"
    packed = dict(map(tuple, db.execute(query, json_list(pks))))
    if not packed:
        return {}
    matrix = np.frombuffer(b"".join(packed.values()), np.int8).reshape(len(packed), -1)
    return dict(zip(packed, unit(matrix.astype(np.float32)), strict=True))


def _binary_codes(vectors: NDArray[np.int8] | Floats) -> NDArray[np.uint64]:
    """Returns a row of 64-bit words for each vector."""
    padded = np.pad(vectors > 0, ((0, 0), (0, -vectors.shape[1] % _WORD_BITS)))
    return np.packbits(padded, axis=1).view("<u8")


class VectorIndex:
    """Every remark's binary code, loaded from the `binary_codes` log. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reset(None, 0)

    def _reset(self, fingerprint: str | None, dimensions: int) -> None:
        self._fingerprint = fingerprint
        self._seq = 0
        self._words = np.zeros((-(-dimensions // _WORD_BITS), 1), np.uint64)
        self._has_code = np.zeros(1, bool)

    def embedded(self, db: Database, size: int) -> Mask:
        """Returns which of `size` comments have a code."""
        return self._codes(db, size)[1]

    def approximate_cosines(self, db: Database, vector: Floats, size: int) -> Floats:
        """Estimates the cosine of each of `size` comments with a vector: -1 if it has no code."""
        words, has_code = self._codes(db, size)
        if not len(words):
            return np.full(size, -1, np.float32)
        code = _binary_codes(vector[None])[0]
        cosines = np.empty(size, np.float32)

        def scan(first: int) -> None:
            for start in range(first, min(first + _SCAN_SHARE, size), _SCAN_CHUNK):
                chunk = slice(start, min(start + _SCAN_CHUNK, size))
                differing = np.bitwise_count(words[:, chunk] ^ code[:, None])
                equal_bits = (len(vector) - differing.sum(0, np.uint16)) * has_code[chunk]
                cosines[chunk] = equal_bits * np.float32(2 / len(vector)) - np.float32(1)

        on_each_core(scan, range(0, size, _SCAN_SHARE))
        return cosines

    def _codes(self, db: Database, size: int) -> tuple[NDArray[np.uint64], Mask]:
        """Returns a column of words for each comment, and which comments have one."""
        with self._lock:
            fingerprint = model_fingerprint(db)
            if fingerprint != self._fingerprint or not len(self._words):
                self._reset(fingerprint, db.value("SELECT length(vector) FROM vectors") or 0)
            if len(self._has_code) < size:
                added = size + size // 16 - len(self._has_code)  # With room to grow.
                self._words = np.pad(self._words, ((0, 0), (0, added)))
                self._has_code = np.pad(self._has_code, (0, added))
            for seq, chunk in read_log(db, "binary_codes", "code", self._seq):
                rows = np.frombuffer(chunk, "<u8").reshape(-1, 1 + len(self._words))
                self._words[:, rows[:, 0]] = rows[:, 1:].T
                self._has_code[rows[:, 0]] = True
                self._seq = seq
            return self._words, self._has_code[:size]
