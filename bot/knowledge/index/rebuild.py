"""Indexes everything again, a batch at a time, so that answers go on meanwhile."""

from collections.abc import Callable, Collection

from bot.knowledge.file.database import Database
from bot.knowledge.index import vectors
from bot.knowledge.index.update import drop_leftovers, index_comments, index_reviews
from bot.knowledge.index.words import WORD_INDEXES
from bot.logs import Progress

# Raise this after any change to how comments are analyzed. A file that names no version has 1.
INDEX_VERSION = 3
_BATCH = 500


def is_outdated(db: Database) -> bool:
    """Returns whether the index was built under other rules than this release's."""
    return bool(db.meta("index_version") != INDEX_VERSION)


def mark_current(db: Database) -> None:
    """Records that the index follows this release's rules."""
    db.set_meta("index_version", INDEX_VERSION)


def update_index(db: Database, progress: Progress) -> None:
    """Rebuilds an outdated index, going on from wherever an earlier run was interrupted."""
    if not is_outdated(db):
        return
    with db.lock("indexing"):
        if not is_outdated(db):
            return  # Another process did it meanwhile.
        _index_table(db, "reviews", index_reviews, progress)
        _index_table(db, "comments", index_comments, progress)
        with db.writing():
            drop_leftovers(db)
            db.execute("DELETE FROM meta WHERE key GLOB 'indexed_*'")
            mark_current(db)


def rebuild(db: Database, progress: Progress, *, with_vectors: bool) -> None:
    """Rebuilds the index whatever its version. `with_vectors` also queues all for embedding."""
    with db.lock("embedding"), db.writing():
        for table in WORD_INDEXES:
            db.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
        if with_vectors:
            vectors.requeue_all(db)
        db.execute("DELETE FROM meta WHERE key = 'index_version' OR key GLOB 'indexed_*'")
    update_index(db, progress)


def _index_table(
    db: Database,
    table: str,
    index: Callable[[Database, Collection[int]], None],
    progress: Progress,
) -> None:
    bookmark = f"indexed_{table}_at_version_{INDEX_VERSION}"
    last = db.meta(bookmark) or 0
    total = db.value(f"SELECT count(*) FROM {table}")
    done = db.value(f"SELECT count(*) FROM {table} WHERE pk <= ?", last)
    while pks := db.column(f"SELECT pk FROM {table} WHERE pk > ? ORDER BY 1 LIMIT ?", last, _BATCH):
        last = pks[-1]
        with db.writing():
            index(db, pks)
            db.set_meta(bookmark, last)
        done += len(pks)
        progress.step(f"Indexing {table}", done, max(done, total))
