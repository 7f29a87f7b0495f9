"""Stores each diff hunk once and compressed, since every reply repeats its thread's.

A comment's `hunk_pk` leads to its hunk. A trigger deletes a hunk when its last comment lets go.
"""

import zlib
from collections.abc import Callable

from bot.knowledge.file.database import Database
from bot.logs import Progress

# Selects a comment's packed hunk, for `unpack`.
PACKED = "(SELECT packed FROM hunks WHERE hunks.pk = hunk_pk)"

_MOVED_AT_ONCE = 200


def store(db: Database, code: str | None) -> int | None:
    """Returns the key of the hunk with this text, and stores it if it is new."""
    if code is None:
        return None
    encoded = code.encode()
    checksum = zlib.crc32(encoded)
    query = "SELECT pk, packed FROM hunks WHERE checksum = ?"
    for pk, packed in db.execute(query, checksum).fetchall():
        if zlib.decompress(packed) == encoded:
            return int(pk)
    query = "INSERT INTO hunks (checksum, packed) VALUES (?, ?)"
    return db.execute(query, checksum, zlib.compress(encoded)).lastrowid


def unpack(packed: bytes | None) -> str | None:
    """Returns a stored hunk's text."""
    if packed is None:
        return None
    return zlib.decompress(packed).decode()


def rewrite(db: Database, change: Callable[[str], str]) -> list[int]:
    """Passes every hunk through `change`. Returns the keys of the comments whose hunk changed."""
    changed = []
    for pk in db.column("SELECT pk FROM hunks"):
        code = unpack(db.value("SELECT packed FROM hunks WHERE pk = ?", pk)) or ""
        new_code = change(code)
        if new_code != code:
            changed += db.column("SELECT pk FROM comments WHERE hunk_pk = ?", pk)
            query = "UPDATE comments SET hunk_pk = ? WHERE hunk_pk = ?"
            db.execute(query, store(db, new_code), pk)
    return changed


def replace_code_column(db: Database, progress: Progress) -> None:
    """Moves the hunks out of the column in which format 1 held them, and drops that."""
    total = db.value("SELECT count(*) FROM comments")
    query = "SELECT pk, code FROM comments WHERE pk > ? ORDER BY pk LIMIT ?"
    last = done = 0
    while rows := db.execute(query, last, _MOVED_AT_ONCE).fetchall():
        keys = [(store(db, code), pk) for pk, code in rows if code is not None]
        db.execute_many("UPDATE comments SET hunk_pk = ?, code = NULL WHERE pk = ?", keys)
        last = rows[-1]["pk"]
        done += len(rows)
        progress.step("Upgrading comments", done, total)
    db.execute("ALTER TABLE comments DROP COLUMN code")
