"""Keeps out what must not come back: all that was forgotten, and comments deleted at the source."""

import itertools
from collections.abc import Iterable

from bot import links
from bot.identity import DERIVED_ID_PREFIX, digest, fold, normalized_body, own_words, person_digest
from bot.knowledge.file.database import Database
from bot.models import Comment, Review

_RULES = "SELECT kind, value FROM forgotten"
_HAS_DERIVED_TOMBSTONES = f"""
    SELECT 1 FROM tombstones WHERE review_key = ? AND id GLOB '{DERIVED_ID_PREFIX}*' LIMIT 1"""


def review_identity(review: Review) -> str:
    """Returns the value under which a review is forgotten. A name counts within its project."""
    if review.review_url:
        return review.review_key()
    return f"{(review.project or '').casefold()} {review.review_key()}"


def page_digest(url: str) -> str:
    """Returns a hash of the page that a comment's link leads to."""
    return digest(links.link_key(url.partition("#")[0]))


def add_tombstone(db: Database, comment: Comment, ids: Iterable[str], *, forgotten: bool) -> None:
    """Keeps enough of a comment to recognise its copies, under each of its ids."""
    facts = (
        comment.review_key(),
        comment.project,
        comment.url,
        person_digest(comment.author or comment.author_name),
        digest(normalized_body(comment.body)),
        comment.path or None,
        comment.line or None,
        forgotten,
    )
    db.execute_many(
        """INSERT INTO tombstones
           (id, review_key, project, url, speaker, wording, path, line, forgotten)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [(comment_id, *facts) for comment_id in ids],
    )


class Exclusions:
    """Says which records must stay out. It is good for one transaction."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._rules = {(kind, fold(value)) for kind, value in db.execute(_RULES)}
        self._has_tombstones = bool(db.value("SELECT 1 FROM tombstones"))

    def bars_project(self, name: str | None) -> bool:
        """Says whether the project is forgotten."""
        return ("project", fold(name or "")) in self._rules

    def bars_person(self, name: str | None) -> bool:
        """Says whether the person with this handle or full name is forgotten."""
        return bool(self._rules and name) and ("author", person_digest(name)) in self._rules

    def bars_review(self, review: Review) -> bool:
        """Says whether the review or its project is forgotten."""
        if not self._rules:
            return False
        if (
            self.bars_project(review.project)
            or ("review", fold(review_identity(review))) in self._rules
        ):
            return True
        return not review.review_url and ("page", page_digest(review.any_link())) in self._rules

    def bars_comment(self, comment: Comment, *, is_live: bool, unredacted: str = "") -> bool:
        """Says whether the comment is forgotten or deleted.

        One that its forge serves right now (`is_live`) is not deleted, and loses that tombstone.
        `unredacted` is the body as it arrived, by which tombstones of formats 1 and 2 know it.
        """
        if self.bars_review(comment):
            return True
        if self.bars_person(comment.author) or self.bars_person(comment.author_name):
            return True
        if not self._has_tombstones:
            return False
        if self._has_buried_id(comment, is_live):
            return True
        arrived = unredacted or comment.body
        wordings = {normalized_body(comment.body), normalized_body(arrived), own_words(arrived)}
        return any(self._has_buried_words(comment, wording, is_live) for wording in wordings)

    def _has_buried_id(self, comment: Comment, is_live: bool) -> bool:
        query = "SELECT rowid, review_key, project, forgotten FROM tombstones WHERE id = ?"
        for rowid, key, project, forgotten in self._db.execute(query, comment.id).fetchall():
            if key != comment.review_key() and fold(project) != fold(comment.project or ""):
                continue
            if forgotten or not is_live:
                return True
            self._db.execute("DELETE FROM tombstones WHERE rowid = ?", rowid)
        return False

    def _has_buried_words(self, comment: Comment, wording: str, is_live: bool) -> bool:
        speakers = {person_digest(comment.author)}
        if comment.author_name:
            speakers.add(person_digest(comment.author_name))
        # Each column with the values that fit. Every combination is one look-up in an index.
        fitting: dict[str, Iterable[object]] = {
            "review_key": [comment.review_key()],
            "speaker": speakers,
        }
        # The words are gone, so a quotation of a part of them cannot be told from another.
        if not comment.quoted:
            fitting["wording"] = [digest(wording)]
        if comment.path:
            fitting["path"] = [comment.path, None]
        if comment.line:
            fitting["line"] = [comment.line, None]
        conditions = [f"{column} IS ?" for column in fitting]
        if is_live:
            conditions.append("forgotten")
        # Two ids from a source are two comments; any other copy is known by its words.
        if comment.has_source_id:
            conditions.append(f"id GLOB '{DERIVED_ID_PREFIX}*'")
            if not self._db.value(_HAS_DERIVED_TOMBSTONES, comment.review_key()):
                return False
        query = f"SELECT 1 FROM tombstones WHERE {' AND '.join(conditions)} LIMIT 1"
        return any(self._db.value(query, *each) for each in itertools.product(*fitting.values()))
