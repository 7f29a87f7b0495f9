"""Makes a knowledge base several times as large by repeating its rows, which spares an hour."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np

from bot.knowledge.index.columns import _ROW
from bot.knowledge.index.words import WORD_INDEXES

# The table whose keys each column holds. A table's own key is in `pk`.
KEYS = {
    "project_pk": "projects",
    "review_pk": "reviews",
    "comment_pk": "comments",
    "hunk_pk": "hunks",
}
PACKED_KEYS = {
    "comment": "comments",
    "project": "projects",
    "review": "reviews",
    "person": "people",
    "path": "paths",
}
KEYED_TABLES = ["projects", "reviews", "hunks", "comments", "people", "paths"]
LINKS = ("key", "url", "review_url", "repository_key")


def repeat(source, target, times):
    """Writes the source's rows so many times, each time in projects of their own."""
    shutil.copy(source, target)
    with closing(sqlite3.connect(target, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -1000000")
        db.execute("ATTACH ? AS one", [f"{source}"])
        last = {t: db.execute(f"SELECT max(pk) FROM {t}").fetchone()[0] for t in KEYED_TABLES}
        db.execute("BEGIN")
        for copy in range(1, times):
            shifts = {table: copy * key for table, key in last.items()}
            for table in (*KEYED_TABLES, "remarks", "vectors"):
                copy_rows(db, table, shifts, copy)
            copy_packed_rows(db, shifts)
            copy_words(db, shifts)
        db.executescript("DETACH one; PRAGMA journal_mode = WAL")


def copy_rows(db, table, shifts, copy):
    values = []
    for _, column, *_ in db.execute(f"PRAGMA table_info({table})").fetchall():
        if column == "pk" or column in KEYS:
            values.append(f"{column} + {shifts[KEYS.get(column, table)]}")
        elif table == "projects" and column.endswith("name"):
            values.append(f"'again{copy}-' || {column}")
        elif column in LINKS:
            values.append(f"replace({column}, '.', '{copy}.')")
        else:
            values.append(column)
    db.execute(f"INSERT INTO {table} SELECT {', '.join(values)} FROM one.{table}")


def copy_packed_rows(db, shifts):
    packed = b"".join(row for (row,) in db.execute("SELECT packed FROM one.comment_columns"))
    rows = np.frombuffer(packed, _ROW).copy()
    for name, table in PACKED_KEYS.items():
        rows[name][rows[name] > 0] += shifts[table]
    insert = "INSERT INTO comment_columns (comment_pk, packed) VALUES (?, ?)"
    db.executemany(insert, zip(rows["comment"].tolist(), map(bytes, rows), strict=True))
    codes = db.execute("SELECT comment_pk + ?, code FROM one.binary_codes", [shifts["comments"]])
    db.executemany(
        "INSERT INTO binary_codes (comment_pk, code) VALUES (?, ?)",
        [(pk, pk.to_bytes(8, "little") + code[8:]) for pk, code in codes],
    )


def copy_words(db, shifts):
    for table, column in WORD_INDEXES.items():
        db.execute(
            f"""INSERT INTO {table} (rowid, {column})
                SELECT comment_pk + ?, {column} FROM one.remarks""",
            [shifts["comments"]],
        )
    db.execute(
        """INSERT INTO change_words (rowid, title, description)
           SELECT rowid + ?, title, description FROM one.change_words""",
        [shifts["reviews"]],
    )
