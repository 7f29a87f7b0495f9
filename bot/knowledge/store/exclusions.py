"""Keeps out what must not come back: all that was forgotten, and comments deleted at the source."""

import itertools
import re
from collections.abc import Iterable

from bot import links
from bot.identity import (
    DERIVED_ID_PREFIX,
    digest,
    fold,
    is_phabricators,
    normalized_body,
    own_words,
    person_key,
    shared_words,
    speaker_digest,
)
from bot.knowledge.access.projects import HIDDEN_REVIEWS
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
    return digest(re.sub(r"^https?://(www\.)?", "", url.partition("#")[0].lower()).rstrip("/"))


def person_rules(signature: str | None, full_name: str | None = None) -> list[tuple[str, str]]:
    """Returns the rules that would keep a person out, beginning with the one that `forget` adds.

    Only hashes are kept, so the looser rules of formats 1 and 2 could not be converted.
    """
    names = list(filter(None, [signature, full_name]))
    rules = [("author", digest(person_key(name))) for name in names[:1]]
    return rules + [("author in any order", speaker_digest(name)) for name in names]


def add_tombstone(db: Database, comment: Comment, ids: Iterable[str], *, forgotten: bool) -> None:
    """Keeps enough of a comment to recognise its copies, under each of its ids."""
    facts = (
        comment.review_key(),
        comment.project,
        comment.url,
        speaker_digest(comment.author or comment.author_name),
        digest(shared_words(comment.body, comment.review_url)),
        _shared_path(comment),
        comment.line or None,
        forgotten,
    )
    db.execute_many(
        """INSERT INTO tombstones
           (id, review_key, project, url, speaker, wording, path, line, forgotten)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [(comment_id, *facts) for comment_id in ids],
    )


def _shared_path(comment: Comment) -> str | None:
    """Returns as much of the path as every copy has. Phabricator's mail may give only the name."""
    path = comment.path or ""
    return (path.rpartition("/")[2] if is_phabricators(comment.review_url) else path) or None


class Exclusions:
    """Says which records must stay out. It is good for one transaction."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._rules = {(kind, fold(value)) for kind, value in db.execute(_RULES)}
        self._has_tombstones = bool(db.value("SELECT 1 FROM tombstones"))

    def bars_project(self, name: str | None) -> bool:
        """Says whether the project is forgotten, or the one whose hidden reviews it has."""
        names = (name or "", (name or "").removesuffix(HIDDEN_REVIEWS))
        return bool(self._rules) and any(("project", fold(each)) in self._rules for each in names)

    def bars_person(self, signature: str | None, full_name: str | None = None) -> bool:
        """Says whether the person who signs so is forgotten. A namesake with a handle is not."""
        return bool(self._rules) and not self._rules.isdisjoint(person_rules(signature, full_name))

    def bars_review(self, review: Review, key: str | None = None) -> bool:
        """Says whether the review or its project is forgotten. `key` is a stored review's."""
        if not self._rules:
            return False
        key = key or review.review_key()
        rules = {("review", fold(each)) for each in (key, f"{review.project or ''} {key}")}
        rules.add(("page", page_digest(review.any_link())))
        return self.bars_project(review.project) or not self._rules.isdisjoint(rules)

    def bars_comment(self, comment: Comment, *, is_live: bool, unredacted: str = "") -> bool:
        """Says whether the comment is forgotten or deleted.

        One that its forge serves right now (`is_live`) is not deleted, and loses that tombstone.
        `unredacted` is the body as it arrived, by which tombstones of formats 1 and 2 know it.
        """
        if self.bars_review(comment):
            return True
        if self.bars_person(comment.author, comment.author_name):
            return True
        if not self._has_tombstones:
            return False
        if self._has_removed_id(comment, is_live) or self._has_removed_link(comment):
            return True
        arrived = unredacted or comment.body
        wordings = {normalized_body(comment.body), normalized_body(arrived), own_words(arrived)}
        wordings.add(shared_words(comment.body, comment.review_url))
        return any(self._has_removed_words(comment, wording, is_live) for wording in wordings)

    def _has_removed_id(self, comment: Comment, is_live: bool) -> bool:
        query = "SELECT rowid, review_key, project, forgotten FROM tombstones WHERE id = ?"
        for rowid, key, project, forgotten in self._db.execute(query, comment.id).fetchall():
            if key != comment.review_key() and fold(project) != fold(comment.project or ""):
                continue
            if forgotten or not is_live:
                return True
            self._db.execute("DELETE FROM tombstones WHERE rowid = ?", rowid)
        return False

    def _has_removed_link(self, comment: Comment) -> bool:
        """Knows a copy without an id by a link that leads to it alone, whatever its words were."""
        anchor = None if comment.has_source_id or comment.quoted else links.own_anchor(comment.url)
        if not anchor:
            return False
        query = "SELECT url FROM tombstones WHERE review_key = ? AND instr(url, ?)"
        return anchor in map(links.own_anchor, self._db.column(query, comment.review_key(), anchor))

    def _has_removed_words(self, comment: Comment, wording: str, is_live: bool) -> bool:
        speakers = {speaker_digest(comment.author)}
        if comment.author_name:
            speakers.add(speaker_digest(comment.author_name))
        # Each column with the values that fit. Every combination is one look-up in an index.
        fitting: dict[str, Iterable[object]] = {
            "review_key": [comment.review_key()],
            "speaker": speakers,
        }
        # The words are gone, so a quotation of a part of them cannot be told from another.
        if not comment.quoted:
            fitting["wording"] = [digest(wording)]
        if comment.path:
            fitting["path"] = {comment.path, _shared_path(comment), None}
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
