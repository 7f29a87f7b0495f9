"""Comments as rows, and rows as comments."""

import sqlite3
from collections.abc import Iterable, Iterator
from datetime import datetime

from bot.knowledge.database import ANY_OF, Database, listed
from bot.models import Comment, Review

REVIEW_FIELDS = [name for name in Review.model_fields if name != "project"]
COMMENT_FIELDS = [name for name in Comment.model_fields if name not in Review.model_fields]

FROM_COMMENTS = """
    FROM comments JOIN reviews ON reviews.pk = comments.review_pk
    JOIN projects ON projects.pk = reviews.project_pk"""
_COLUMNS = "comments.pk, projects.name AS project, " + ", ".join(
    name for name in REVIEW_FIELDS + COMMENT_FIELDS if name != "review_description"
)


def to_column(value: object) -> object:
    """Moments are written at one width, so that they sort as text."""
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    return value


def _comment(row: sqlite3.Row) -> Comment:
    return Comment.model_validate(dict(row))


def comments_where(db: Database, condition: str, *parameters: object) -> dict[int, Comment]:
    """The matching comments by their keys, without their review's description."""
    rows = db.execute(f"SELECT {_COLUMNS} {FROM_COMMENTS} WHERE {condition}", *parameters)
    return {row["pk"]: _comment(row) for row in rows}


def comments_at(db: Database, pks: Iterable[int]) -> dict[int, Comment]:
    return comments_where(db, f"comments.pk {ANY_OF}", listed(pks))


def comments_with_id(
    db: Database, comment_id: str, project: str | None = None
) -> dict[int, Comment]:
    """The comments that have this id, or had it before a merge. Ids repeat across projects."""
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


def every_comment(db: Database) -> Iterator[Comment]:
    """In an order that does not depend on when dated comments arrived."""
    reviews = db.column(
        """SELECT reviews.pk FROM reviews JOIN projects ON projects.pk = project_pk
           ORDER BY projects.name, length(key), key"""
    )
    for review_pk in reviews:
        rows = db.execute(
            f"""SELECT {_COLUMNS} {FROM_COMMENTS} WHERE review_pk = ?
                ORDER BY created_at, iif(created_at IS NOT NULL AND has_source_id, id, NULL),
                         comments.pk""",
            review_pk,
        )
        description = db.value("SELECT review_description FROM reviews WHERE pk = ?", review_pk)
        for comment in map(_comment, rows):
            comment.review_description, description = description, None
            yield comment
