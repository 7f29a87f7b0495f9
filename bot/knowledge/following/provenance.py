"""Records which source supplied each comment, and which comments it has since left out.

A comment is *missing* while its round is below its source's: a full sync, or a reading of its
review, did not bring it again. That is a reason to look, and no proof that it is gone.
"""

from collections.abc import Iterable

from bot import links
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.following.sources import Source

_MISSING = -1


def note_supplied(db: Database, source: Source, pks: Iterable[int]) -> None:
    """Records that the source has supplied these comments in its present round."""
    rows = [(pk, source.pk, source.round) for pk in pks]
    db.execute_many("REPLACE INTO supplied (comment_pk, source_pk, round) VALUES (?, ?, ?)", rows)


def note_missing(db: Database, pks: Iterable[int]) -> None:
    """Records that the source left these comments out where they were expected."""
    db.execute(f"UPDATE supplied SET round = ? WHERE comment_pk {ANY_OF}", _MISSING, json_list(pks))


def supplied_in_review(db: Database, source: Source, review_url: str) -> dict[int, str]:
    """Returns the key and id of each comment that the source supplied for this review."""
    rows = db.execute(
        """SELECT comments.pk, id FROM reviews CROSS JOIN comments ON review_pk = reviews.pk
           CROSS JOIN supplied ON comment_pk = comments.pk WHERE key = ? AND source_pk = ?""",
        links.link_key(review_url),
        source.pk,
    )
    return {row["pk"]: row["id"] for row in rows}


def reviews_with_missing(db: Database, source: Source) -> list[str]:
    """Returns the links of the reviews in which a comment from this source is missing."""
    return db.column(
        """SELECT DISTINCT review_url FROM supplied CROSS JOIN comments ON comments.pk = comment_pk
           CROSS JOIN reviews ON reviews.pk = review_pk
           WHERE source_pk = ? AND round < ? AND review_url IS NOT NULL""",
        source.pk,
        source.round,
    )


def knows_review(db: Database, review_url: str) -> bool:
    """Tells whether the review is stored with its title."""
    query = "SELECT 1 FROM reviews WHERE key = ? AND review_title > ''"
    return bool(db.value(query, links.link_key(review_url)))
