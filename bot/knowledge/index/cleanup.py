"""Removes from the index what only deleted comments had."""

from bot.knowledge.file.database import Database
from bot.knowledge.file.rows import FROM_COMMENTS
from bot.knowledge.index.words import WORD_INDEXES, prune_vocabulary


def drop_leftovers(db: Database) -> None:
    """Removes the names, paths and words that no comment has any more."""
    for table, column, source in (("people", "handle", "author"), ("paths", "path", "path")):
        db.execute(
            f"""DELETE FROM {table} WHERE project_pk || ' ' || {column} NOT IN
                (SELECT project_pk || ' ' || {source} {FROM_COMMENTS} WHERE {source} IS NOT NULL)"""
        )
    # FTS5 keeps a deleted row's terms until its segments are merged.
    for table in (*WORD_INDEXES, "change_words"):
        db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
    prune_vocabulary(db)
