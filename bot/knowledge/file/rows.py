"""Turns comments into rows, and rows into comments.

Each diff hunk is stored once and compressed, since every reply repeats its thread's. A trigger
deletes a hunk when its last comment lets go.
"""

import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime

from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.models import Comment, Review

REVIEW_FIELDS = [name for name in Review.model_fields if name not in ("project", "private")]
COMMENT_FIELDS = [name for name in Comment.model_fields if name not in Review.model_fields]
# The fields that have a column of their own. `code` is in the table of hunks.
COMMENT_COLUMNS = [name for name in COMMENT_FIELDS if name != "code"]

_EXPORTED_AT_ONCE = 200

# Selects a comment's hunk, for `unpack_hunk`.
PACKED_HUNK = "(SELECT packed FROM hunks WHERE hunks.pk = hunk_pk)"
FROM_COMMENTS = """
    FROM comments JOIN reviews ON reviews.pk = comments.review_pk
    JOIN projects ON projects.pk = reviews.project_pk"""
_COLUMNS = f"comments.pk, projects.name AS project, {PACKED_HUNK} AS code, " + ", ".join(
    name for name in REVIEW_FIELDS + COMMENT_COLUMNS if name != "review_description"
)


def to_column(value: object) -> object:
    """Returns a value as it is stored. Times have one width, so that they sort as text."""
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    return value


def _comment(row: sqlite3.Row) -> Comment:
    # Zipping is several times as fast as dict(row), which looks each name up.
    fields = dict(zip(row.keys(), row, strict=True))
    fields["code"] = unpack_hunk(fields["code"])
    return Comment.model_validate(fields)


def comments_where(db: Database, condition: str, *parameters: object) -> dict[int, Comment]:
    """Returns the matching comments by their keys, without their review's description."""
    rows = db.execute(f"SELECT {_COLUMNS} {FROM_COMMENTS} WHERE {condition}", *parameters)
    return {row["pk"]: _comment(row) for row in rows}


def comments_at(db: Database, pks: Iterable[int]) -> dict[int, Comment]:
    """Returns the comments that have these keys."""
    return comments_where(db, f"comments.pk {ANY_OF}", json_list(pks))


def comments_with_id(
    db: Database, comment_id: str, project: str | None = None
) -> dict[int, Comment]:
    """Returns the comments that have this id, or had it before a merge."""
    pks = db.column(
        """SELECT found.pk FROM (
               SELECT pk, review_pk FROM comments WHERE id = ?1 UNION ALL
               SELECT pk, review_pk FROM aliases JOIN comments ON pk = comment_pk
               WHERE aliases.id = ?1
           ) AS found CROSS JOIN reviews ON reviews.pk = review_pk
           WHERE ?2 IS NULL OR project_pk = (SELECT pk FROM projects WHERE name = ?2)""",
        comment_id,
        project,
    )
    return comments_at(db, pks) if pks else {}


def delete_comments(db: Database, pks: Collection[int]) -> None:
    """Deletes comments with their aliases, provenance and marks. The caller updates the index."""
    db.execute(f"DELETE FROM comments WHERE pk {ANY_OF}", json_list(pks))
    for table in ("aliases", "supplied", "marks"):
        db.execute(f"DELETE FROM {table} WHERE comment_pk {ANY_OF}", json_list(pks))


def every_comment(db: Database) -> Iterator[Comment]:
    """Yields all comments, in an order that does not depend on when dated ones arrived.

    No transaction is open while it yields, so a caller that pauses holds nobody up.
    """
    with db.reading():
        pks = db.column(
            f"""SELECT comments.pk {FROM_COMMENTS}
                ORDER BY projects.name, length(key), key, created_at,
                         iif(created_at IS NOT NULL AND has_source_id, id, NULL), comments.pk"""
        )
    last_review = None
    for start in range(0, len(pks), _EXPORTED_AT_ONCE):
        chunk = pks[start : start + _EXPORTED_AT_ONCE]
        with db.reading():
            comments = comments_at(db, chunk)
            for pk in filter(comments.__contains__, chunk):
                query = f"SELECT review_pk, privacy {FROM_COMMENTS} WHERE comments.pk = ?"
                review_pk, privacy = db.execute(query, pk).fetchone()
                if privacy in ("private", "not found"):
                    comments[pk].private = "project"
                # Only a review's first comment carries its description.
                if review_pk != last_review:
                    query = "SELECT review_description FROM reviews WHERE pk = ?"
                    comments[pk].review_description = db.value(query, review_pk)
                    last_review = review_pk
        yield from (comments[pk] for pk in chunk if pk in comments)


def store_hunk(db: Database, code: str | None) -> int | None:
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


def unpack_hunk(packed: bytes | None) -> str | None:
    """Returns a stored hunk's text."""
    if packed is None:
        return None
    return zlib.decompress(packed).decode()


def rewrite_hunks(db: Database, change: Callable[[str], str]) -> list[int]:
    """Passes every hunk through `change`. Returns the keys of the comments whose hunk changed."""
    changed = []
    for pk in db.column("SELECT pk FROM hunks"):
        code = unpack_hunk(db.value("SELECT packed FROM hunks WHERE pk = ?", pk)) or ""
        new_code = change(code)
        if new_code != code:
            changed += db.column("SELECT pk FROM comments WHERE hunk_pk = ?", pk)
            query = "UPDATE comments SET hunk_pk = ? WHERE hunk_pk = ?"
            db.execute(query, store_hunk(db, new_code), pk)
    return changed
