"""Deriving everything again, a batch at a time, so that answers go on meanwhile."""

from collections.abc import Iterator

from bot.knowledge.database import Database
from bot.knowledge.forgetting import drop_leftovers
from bot.knowledge.indexing import WORD_INDEXES, index_comments, index_reviews
from bot.knowledge.vectors import clear_vectors
from bot.progress import Progress

_BATCH = 1000


def rebuild(db: Database, progress: Progress, *, with_vectors: bool) -> None:
    """Leaves the remarks awaiting new vectors, if `with_vectors`."""
    with db.lock("embedding"), db.writing():
        for table in WORD_INDEXES:
            db.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
        if with_vectors:
            # Queued in the same transaction, so that an interruption loses none.
            db.execute("INSERT OR IGNORE INTO awaiting_vectors SELECT comment_pk, 0 FROM vectors")
            clear_vectors(db)
    for table, index in (("reviews", index_reviews), ("comments", index_comments)):
        done, total = 0, db.value(f"SELECT count(*) FROM {table}")
        for pks in _batches(db, table):
            with db.writing():
                index(db, pks)
            done += len(pks)
            progress.step(f"Indexing {table}", done, total)
    with db.writing():
        drop_leftovers(db)


def _batches(db: Database, table: str) -> Iterator[list[int]]:
    last = 0
    while pks := db.column(
        f"SELECT pk FROM {table} WHERE pk > ? ORDER BY pk LIMIT ?", last, _BATCH
    ):
        yield pks
        last = pks[-1]
