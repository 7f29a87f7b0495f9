"""Stores each remark's vector, at one byte a dimension, and keeps the queue of those to embed."""

from collections.abc import Collection, Iterable
from datetime import date

import numpy as np

from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.index.binary import binary_codes
from bot.logs import Progress
from bot.ml.arrays import Floats
from bot.ml.embedder import Embedder, unit
from bot.text.segments import prose_of, split_segments

_BATCH = 512
_LIKELY_LESSON = 0.25
# The mean is renewed as the vectors grow, until it has seen this many. Lessons are embedded first,
# so it is renewed again when the queue is empty.
_GROWTH_ON_THE_WAY, _GROWTH_AT_THE_END = 4, 1.25
_SETTLED_MEAN = 20_000


def model_fingerprint(db: Database) -> str | None:
    """Returns the fingerprint of the model that made the stored vectors."""
    return db.meta("model_fingerprint") or None


def queue_length(db: Database) -> int:
    """Returns how many remarks have yet to be embedded."""
    return int(db.value("SELECT count(*) FROM embedding_queue"))


def has_no_vectors_yet(db: Database) -> bool:
    """Returns whether remarks are queued, and none has been embedded."""
    return not db.meta("model") and bool(db.value("SELECT 1 FROM embedding_queue"))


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
    db.execute("DELETE FROM meta WHERE key IN ('model', 'model_fingerprint', 'mean', 'mean_of')")


def embed_queued(db: Database, embedder: Embedder, progress: Progress) -> None:
    """Embeds every queued remark, the most urgent first."""
    done, total = 0, queue_length(db)
    # One process at a time, so that nothing is embedded twice.
    with db.lock("embedding"):
        while model_fingerprint(db) in (None, embedder.fingerprint):
            bodies = _next_batch(db)
            if not bodies:
                with db.writing():
                    _renew_mean(db, _GROWTH_AT_THE_END)
                return
            progress.step("Embedding", done, max(total, done + len(bodies)))
            _embed_batch(db, embedder, bodies)
            done += len(bodies)
            progress.step("Embedding", done, max(total, done))


def _next_batch(db: Database) -> dict[int, str]:
    with db.reading():
        query = "SELECT comment_pk FROM embedding_queue ORDER BY urgency DESC LIMIT ?"
        return _queued_bodies(db, db.column(query, _BATCH))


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
    db.execute(f"DELETE FROM embedding_queue WHERE comment_pk {ANY_OF}", json_list(vectors))
    db.set_meta("model", embedder.name)
    db.set_meta("model_fingerprint", embedder.fingerprint)
    if not _renew_mean(db, _GROWTH_ON_THE_WAY):
        _store_codes(db, vectors)


def _renew_mean(db: Database, growth: float) -> bool:
    """Computes the mean and every code anew if the vectors have grown so much. Says if it did."""
    mean_of = db.meta("mean_of") or 0
    if mean_of >= _SETTLED_MEAN:
        return False
    if db.value("SELECT count(*) FROM vectors") < max(1, growth * mean_of):
        return False
    vectors = load_vectors(db, db.column("SELECT comment_pk FROM vectors"))
    db.set_meta("mean", np.stack(list(vectors.values())).mean(axis=0).tobytes())
    db.set_meta("mean_of", len(vectors))
    _store_codes(db, vectors)
    return True


def _store_codes(db: Database, vectors: dict[int, Floats]) -> None:
    matrix = np.stack(list(vectors.values()))
    codes = zip(vectors, binary_codes(matrix, db.meta("mean")), strict=True)
    db.execute_many(
        "REPLACE INTO binary_codes (comment_pk, code) VALUES (?, ?)",
        [(pk, pk.to_bytes(8, "little") + code.tobytes()) for pk, code in codes],
    )


def load_vectors(db: Database, pks: Iterable[int]) -> dict[int, Floats]:
    """Returns the unit vectors of those of the comments that have one."""
    query = f"SELECT comment_pk, vector FROM vectors WHERE comment_pk {ANY_OF}"
    packed = dict(map(tuple, db.execute(query, json_list(pks))))
    if not packed:
        return {}
    matrix = np.frombuffer(b"".join(packed.values()), np.int8).reshape(len(packed), -1)
    return dict(zip(packed, unit(matrix.astype(np.float32)), strict=True))
