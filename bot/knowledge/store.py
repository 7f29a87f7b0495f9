"""Storing comments: one transaction for a batch, with all that is derived from it."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from bot import links
from bot.knowledge.database import ANY_OF, Database, listed
from bot.knowledge.exclusions import Exclusions, bury
from bot.knowledge.indexing import index_comments, index_reviews
from bot.knowledge.records import (
    COMMENT_FIELDS,
    REVIEW_FIELDS,
    comments_at,
    comments_where,
    comments_with_id,
    to_column,
)
from bot.knowledge.sameness import Copy, Neighbours, merged, same_as
from bot.models import Comment, Review

Outcome = Literal["new", "updated", "unchanged", "kept out", "removed"]

_INDEXED_AT_ONCE = 2000
_COLUMNS = ["review_pk", "has_source_id", *COMMENT_FIELDS]
_INSERT = f"INSERT INTO comments ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_UPDATE = f"UPDATE comments SET {', '.join(f'{name} = ?' for name in _COLUMNS)} WHERE pk = ?"


@dataclass
class _OpenReview:
    """A review's row while a batch is at work on it."""

    pk: int
    fields: dict[str, Any]
    stamps: dict[str, str]  # How good, then how new, the copy was that gave each field.
    as_read: tuple[dict[str, Any], dict[str, str]]


def project_key(db: Database, name: str) -> int:
    db.execute("INSERT OR IGNORE INTO projects (name) VALUES (?)", name)
    return int(db.value("SELECT pk FROM projects WHERE name = ?", name))


@contextmanager
def storing(db: Database, *, is_live: bool = False) -> Iterator["Batch"]:
    """`is_live` says that the records come from their forge just now."""
    with db.writing():
        batch = Batch(db, is_live)
        yield batch
        batch.finish()


class Batch:
    def __init__(self, db: Database, is_live: bool) -> None:
        self.outcomes: Counter[Outcome] = Counter()
        self._db = db
        self._is_live = is_live
        self._exclusions = Exclusions(db)
        self._reviews: dict[tuple[str, str], _OpenReview] = {}
        self._neighbours: dict[tuple[str, bool], Neighbours] = {}
        self._touched: set[int] = set()

    def add(self, record: Review) -> int | None:
        """Stores a comment, or what is known of a review. Returns the comment's key."""
        if not isinstance(record, Comment):
            if not self._exclusions.bars_review(record):
                self._note_review(record)
            return None
        comment = record if record.id else record.model_copy(update={"id": record.derived_id()})
        if self._exclusions.bars_comment(comment, is_live=self._is_live):
            self.outcomes["kept out"] += 1
            return None
        if comment.reply_to and comment.reply_to.startswith("m-"):
            for parent in comments_with_id(self._db, comment.reply_to).values():
                comment.reply_to = parent.id
        copies = self._with_same_id(comment) or self._with_same_words(comment)
        if copies:
            return self._merge(copies, comment)
        pk = self._db.execute(_INSERT, *self._row(comment)).lastrowid or 0
        self._changed(pk, comment)
        self.outcomes["new"] += 1
        return pk

    def remove(self, pks: Collection[int], *, buried_as: str | None = None) -> None:
        """`buried_as`, "deleted" or "forgotten", keeps their other copies from coming in."""
        if buried_as:
            for pk, comment in comments_at(self._db, pks).items():
                ids = self._db.column("SELECT id FROM aliases WHERE comment_pk = ?", pk)
                bury(
                    self._db, comment, [comment.id or "", *ids], forgotten=buried_as == "forgotten"
                )
        self._delete(pks)
        self.outcomes["removed"] += len(pks)

    def finish(self) -> None:
        reworded = []
        for review in self._reviews.values():
            if (review.fields, review.stamps) != review.as_read:
                assignments = ", ".join(f"{name} = ?" for name in review.fields)
                self._db.execute(
                    f"UPDATE reviews SET {assignments}, stamps = ? WHERE pk = ?",
                    *review.fields.values(),
                    json.dumps(review.stamps),
                    review.pk,
                )
            if review.fields != review.as_read[0]:
                reworded.append(review.pk)
        index_reviews(self._db, reworded)
        touched = sorted(self._touched)
        for start in range(0, len(touched), _INDEXED_AT_ONCE):
            index_comments(self._db, touched[start : start + _INDEXED_AT_ONCE])

    def _with_same_id(self, comment: Comment) -> dict[int, Comment]:
        if not comment.has_source_id:
            found = comments_with_id(self._db, comment.id or "")
            return {pk: other for pk, other in found.items() if _in_same_review(comment, other)}
        found = comments_with_id(self._db, comment.id or "", comment.project)
        host = links.host_of(comment.url)
        return {pk: other for pk, other in found.items() if links.host_of(other.url) == host}

    def _with_same_words(self, comment: Comment) -> dict[int, Comment]:
        # Two comments with ids from their source are never one, so those need no comparing.
        key, derived_only = comment.review_key(), comment.has_source_id
        if (key, derived_only) not in self._neighbours:
            condition = "key = ?" + (" AND has_source_id = 0" if derived_only else "")
            found = comments_where(self._db, condition, key)
            self._neighbours[key, derived_only] = Neighbours(found)
        copy = Copy(comment)
        near = self._neighbours[key, derived_only].near(copy)
        stored = {
            pk: other for pk, other in near.items() if _in_same_review(comment, other.comment)
        }
        return {pk: stored[pk].comment for pk in same_as(copy, stored)}

    def _merge(self, copies: dict[int, Comment], arriving: Comment) -> int:
        pk, *absorbed = sorted(copies)
        stored = best = copies[pk]
        for other_pk in absorbed:
            best = merged(best, copies[other_pk])
        # Without dates, a copy under the same id is an edit; but no file corrects the forge.
        is_synced = self._db.value("SELECT 1 FROM supplied WHERE comment_pk = ?", pk)
        is_edit = arriving.has_source_id and (self._is_live or not is_synced)
        best = merged(best, arriving, wins_a_tie=is_edit)
        if best.reply_to == best.id:
            best.reply_to = None
        if not best.has_source_id:
            best.project = stored.project
        # The arriving copy may know more of the review, even where its words give way.
        if arriving.review_key() == best.review_key():
            self._note_review(arriving.model_copy(update={"project": best.project}))
        for other_pk in absorbed:
            self._db.execute(
                "UPDATE OR IGNORE aliases SET comment_pk = ? WHERE comment_pk = ?", pk, other_pk
            )
        if absorbed:
            self._delete(absorbed)
        for old_id in {copy.id for copy in [*copies.values(), arriving]} - {best.id}:
            self._db.execute("INSERT OR IGNORE INTO aliases VALUES (?, ?)", old_id, pk)
            self._db.execute(
                """UPDATE comments SET reply_to = nullif(?, id) WHERE reply_to = ?
                   AND review_pk IN (SELECT pk FROM reviews WHERE key = ?)""",
                best.id,
                old_id,
                best.review_key(),
            )
        is_same = best.review_key() == stored.review_key() and all(
            getattr(best, name) == getattr(stored, name) for name in COMMENT_FIELDS
        )
        if not is_same:
            self._db.execute(_UPDATE, *self._row(best, notes_review=False), pk)
            self._changed(pk, best)
        self.outcomes["unchanged" if is_same else "updated"] += 1
        return pk

    def _delete(self, pks: Collection[int]) -> None:
        self._db.execute(f"DELETE FROM comments WHERE pk {ANY_OF}", listed(pks))
        for table in ("aliases", "supplied"):
            self._db.execute(f"DELETE FROM {table} WHERE comment_pk {ANY_OF}", listed(pks))
        self._touched.update(pks)
        for neighbours in self._neighbours.values():
            for pk in pks:
                neighbours.drop(pk)

    def _changed(self, pk: int, comment: Comment) -> None:
        self._touched.add(pk)
        for derived_only in (False, True):
            neighbours = self._neighbours.get((comment.review_key(), derived_only))
            if neighbours is not None:
                neighbours.drop(pk)
                if not (derived_only and comment.has_source_id):
                    neighbours.put(pk, comment)

    def _row(self, comment: Comment, *, notes_review: bool = True) -> list[object]:
        review = self._note_review(comment) if notes_review else self._open_review(comment)
        values = [to_column(getattr(comment, name)) for name in COMMENT_FIELDS]
        return [review.pk, comment.has_source_id, *values]

    def _open_review(self, record: Review) -> _OpenReview:
        project, key = record.project or "", record.review_key()
        if (project.casefold(), key) not in self._reviews:
            place = (key, project_key(self._db, project))
            query = "SELECT * FROM reviews WHERE key = ? AND project_pk = ?"
            if not self._db.value(query, *place):
                self._db.execute("INSERT INTO reviews (key, project_pk) VALUES (?, ?)", *place)
            row = self._db.execute(query, *place).fetchone()
            fields = {name: row[name] for name in REVIEW_FIELDS}
            stamps = json.loads(row["stamps"] or "{}")
            review = _OpenReview(row["pk"], fields, stamps, (dict(fields), dict(stamps)))
            self._reviews[project.casefold(), key] = review
        return self._reviews[project.casefold(), key]

    def _note_review(self, record: Review) -> _OpenReview:
        review = self._open_review(record)
        given = {name: to_column(getattr(record, name)) for name in REVIEW_FIELDS}
        is_whole = self._is_live and not isinstance(record, Comment)
        stamp = "2" if is_whole else _stamp(record)
        for name, value in given.items():
            held = review.stamps.get(name, "")
            # Of two mails that disagree the first stands, so reading both again changes nothing.
            if (value is not None or is_whole) and (stamp > held or stamp == held > "1"):
                review.fields[name], review.stamps[name] = value, stamp
        if self._exclusions.bars_person(review.fields["review_author"]) or (
            self._exclusions.bars_person(record.review_author)
        ):
            review.fields.update(review_author=None, review_description=None)
        return review


def _in_same_review(one: Comment, other: Comment) -> bool:
    # A bare number is no proof across projects. A title is, as of one mail on two lists.
    is_bare = one.review and not one.review_url
    return one.review_key() == other.review_key() and (not is_bare or one.project == other.project)


def _stamp(record: Review) -> str:
    if not isinstance(record, Comment):
        return "0"
    moments = [record.created_at, record.updated_at, record.review_closed_at]
    latest = max(filter(None, moments), default=None)
    return f"{int(record.has_source_id)} {to_column(latest) or ''}"
