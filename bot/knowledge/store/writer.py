"""Stores comments: one transaction for a batch, with all that is derived from it."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Literal

from bot import links
from bot.identity import is_derived_id
from bot.knowledge.access.moves import move_review, reindex_comments
from bot.knowledge.file import hunks
from bot.knowledge.file.database import Database
from bot.knowledge.file.marks import clear_rule_if_edited, move_mark
from bot.knowledge.file.rows import (
    COMMENT_COLUMNS,
    COMMENT_FIELDS,
    comments_at,
    comments_where,
    comments_with_id,
    delete_comments,
    to_column,
)
from bot.knowledge.index.ahead import NOTHING_AHEAD
from bot.knowledge.store.dedupe import Copy, merged, same_as
from bot.knowledge.store.exclusions import Exclusions, add_tombstone
from bot.knowledge.store.neighbours import Neighbours
from bot.knowledge.store.placement import Placement
from bot.knowledge.store.reviews import ReviewRows
from bot.models import Comment, Review

Outcome = Literal["new", "updated", "unchanged", "kept out", "removed"]

_COLUMNS = ["review_pk", "hunk_pk", "has_source_id", *COMMENT_COLUMNS]
_INSERT = f"INSERT INTO comments ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_UPDATE = f"UPDATE comments SET {', '.join(f'{name} = ?' for name in _COLUMNS)} WHERE pk = ?"
_values_of = attrgetter(*COMMENT_COLUMNS)


@contextmanager
def storing(
    db: Database, *, is_live: bool = False, after: "Batch | None" = None
) -> Iterator["Batch"]:
    """Opens a transaction, and yields the batch that stores and removes comments in it.

    `is_live` says that the records come from their forge just now. `after` is the same job's last
    batch: if nothing was written since, a large review need not be read again.
    """
    with db.writing():
        batch = Batch(db, is_live, after)
        yield batch
        batch.finish()
    batch.note_commit()


class Batch:
    """Writes the records of one transaction, and counts what became of them."""

    def __init__(self, db: Database, is_live: bool, after: "Batch | None" = None) -> None:
        self.outcomes: Counter[Outcome] = Counter()
        self.refiled: Counter[str] = Counter()  # By the project that took them from another.
        self.analyses = NOTHING_AHEAD  # A caller may have worked them out ahead.
        self._db = db
        self._is_live = is_live
        self.exclusions = Exclusions(db)
        self.placement = Placement(db, self.exclusions)
        self._reviews = ReviewRows(db, self.exclusions, is_live)
        self._touched: set[int] = set()
        # By review key, and by whether they hold only the comments with derived ids.
        self._neighbours: dict[tuple[str, bool], Neighbours] = {}
        self._review_keys: set[str] = set()
        # Other connections' writes change the first number, and this one's the second.
        self._state_of_file = (db.version(), db.connection.total_changes)
        if after and after._state_of_file == self._state_of_file:
            self._neighbours = after._neighbours

    def add(self, record: Review) -> int | None:
        """Stores a comment, or what is known of a review. Returns the comment's key."""
        arriving = self.placement.repositories.with_current_links(record.redacted())
        if isinstance(arriving, Comment) and isinstance(record, Comment):
            return self._add_comment(arriving, record.body)
        if not self.exclusions.bars_review(arriving) and self._place(arriving):
            self._reviews.note(arriving)
        return None

    def remove(self, pks: Collection[int], *, buried_as: str | None = None) -> None:
        """Deletes comments. `buried_as`, "deleted" or "forgotten", keeps their copies out too."""
        if buried_as:
            for pk, comment in self._stored(comments_at(self._db, pks)).items():
                aliases = self._db.column("SELECT id FROM aliases WHERE comment_pk = ?", pk)
                ids = [comment.id or "", *aliases]
                add_tombstone(self._db, comment, ids, forgotten=buried_as == "forgotten")
        self._delete(pks)
        self.outcomes["removed"] += len(pks)

    def finish(self) -> None:
        """Writes the reviews' rows, and brings the index up to date."""
        self._reviews.flush(self.analyses)
        reindex_comments(self._db, self._touched, self.analyses)
        for key, derived_only in list(self._neighbours):
            if key not in self._review_keys:
                del self._neighbours[key, derived_only]

    def note_commit(self) -> None:
        """Notes the state in which this batch left the file, for the next batch to compare."""
        self._state_of_file = (self._state_of_file[0], self._db.connection.total_changes)

    def clear_cache(self) -> None:
        """Drops what is known of stored comments, after something else has moved them."""
        self._neighbours.clear()

    def _stored(self, comments: dict[int, Comment]) -> dict[int, Comment]:
        """Updates the links of stored comments, which lag behind a rename until the next sync."""
        relink = self.placement.repositories.with_current_links
        return {pk: relink(comment) for pk, comment in comments.items()}

    def _place(self, record: Review) -> bool:
        """Sets the record's project to its review's. Returns False if that is forgotten."""
        home = self.placement.home_of(record)
        if home is None:
            return False
        record.project = home.project
        key = record.review_key()
        self._review_keys.add(key)
        for review_pk in home.rows_to_move:
            self._reviews.flush()
            move_review(self._db, review_pk, home.project, key)
            self._neighbours.pop((key, True), None)
            self._neighbours.pop((key, False), None)
        return True

    def _add_comment(self, comment: Comment, unredacted: str) -> int | None:
        comment.id = comment.id or comment.derived_id()
        named = self.placement.projects.get(comment.project or "").name
        if not self._place(comment) or self.exclusions.bars_comment(
            comment, is_live=self._is_live, unredacted=unredacted
        ):
            self.outcomes["kept out"] += 1
            return None
        if comment.project != named:
            self.refiled[comment.project or ""] += 1
        if comment.reply_to and is_derived_id(comment.reply_to):
            for parent in comments_with_id(self._db, comment.reply_to).values():
                comment.reply_to = parent.id
        copies = self._with_same_id(comment) or self._with_same_words(comment)
        if copies:
            return self._merge(copies, comment)
        row = _row(self._db, comment, self._reviews.note(comment))
        pk = self._db.execute(_INSERT, *row).lastrowid or 0
        self._changed(pk, comment)
        self.outcomes["new"] += 1
        return pk

    def _with_same_id(self, comment: Comment) -> dict[int, Comment]:
        if not comment.has_source_id:
            found = self._stored(comments_with_id(self._db, comment.id or ""))
            return {pk: other for pk, other in found.items() if _in_same_review(comment, other)}
        found = self._stored(comments_with_id(self._db, comment.id or "", comment.project))
        return {pk: other for pk, other in found.items() if _on_same_host(comment, other)}

    def _with_same_words(self, comment: Comment) -> dict[int, Comment]:
        # Two comments with ids from their source are never one, so those need no comparing.
        key, derived_only = comment.review_key(), comment.has_source_id
        if (key, derived_only) not in self._neighbours:
            condition = "key = ? AND has_source_id = 0" if derived_only else "key = ?"
            found = self._stored(comments_where(self._db, condition, key))
            self._neighbours[key, derived_only] = Neighbours(found)
        if not self._neighbours[key, derived_only]:
            return {}
        copy = Copy(comment)
        near = self._neighbours[key, derived_only].near(copy)
        stored = {
            pk: other for pk, other in near.items() if _in_same_review(comment, other.comment)
        }
        pks = same_as(copy, stored)
        return self._read_afresh(pks, stored)

    def _read_afresh(self, pks: list[int], copies: dict[int, Copy]) -> dict[int, Comment]:
        """Returns these copies' comments. A merge may have changed what they reply to."""
        query = "SELECT reply_to FROM comments WHERE pk = ?"
        return {
            pk: copies[pk].comment.model_copy(update={"reply_to": self._db.value(query, pk)})
            for pk in pks
        }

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
        best.project = self._narrowest_project([stored, *copies.values(), arriving])
        # The arriving copy may know more of the review, even where its words give way.
        if arriving.review_key() == best.review_key():
            self._reviews.note(arriving.model_copy(update={"project": best.project}))
        for copy_pk, copy in copies.items():
            clear_rule_if_edited(self._db, copy_pk, copy, best)
        self._absorb(pk, absorbed)
        self._redirect_ids(pk, best, [*copies.values(), arriving])
        if _is_unchanged(stored, best) and not self._has_outdated_link(pk, best):
            self.outcomes["unchanged"] += 1
            return pk
        self._db.execute(_UPDATE, *_row(self._db, best, self._reviews.key_of(best)), pk)
        self._changed(pk, best)
        self.outcomes["updated"] += 1
        return pk

    def _has_outdated_link(self, pk: int, best: Comment) -> bool:
        return bool(self._db.value("SELECT url != ? FROM comments WHERE pk = ?", best.url, pk))

    def _narrowest_project(self, copies: list[Comment]) -> str:
        """Returns the first copy's project, unless fewer may read another's."""
        projects = [self.placement.projects.get(copy.project or "") for copy in copies]
        narrowest = projects[0]
        for project in projects:
            if project.is_narrower_than(narrowest):
                narrowest = project
        return narrowest.name

    def _absorb(self, pk: int, others: list[int]) -> None:
        for other_pk in others:
            query = "UPDATE OR IGNORE aliases SET comment_pk = ? WHERE comment_pk = ?"
            self._db.execute(query, pk, other_pk)
            move_mark(self._db, other_pk, pk)
        if others:
            self._delete(others)

    def _redirect_ids(self, pk: int, best: Comment, copies: list[Comment]) -> None:
        """Lets the ids that gave way lead to the merged comment, also from its replies."""
        for old_id in {copy.id for copy in copies} - {best.id}:
            query = "INSERT OR IGNORE INTO aliases (id, comment_pk) VALUES (?, ?)"
            self._db.execute(query, old_id, pk)
            self._db.execute(
                """UPDATE comments SET reply_to = nullif(?, id) WHERE reply_to = ?
                   AND review_pk IN (SELECT pk FROM reviews WHERE key = ?)""",
                best.id,
                old_id,
                best.review_key(),
            )

    def _delete(self, pks: Collection[int]) -> None:
        delete_comments(self._db, pks)
        self._touched.update(pks)
        for neighbours in self._neighbours.values():
            for pk in pks:
                neighbours.drop(pk)

    def _changed(self, pk: int, comment: Comment) -> None:
        self._touched.add(pk)
        key = comment.review_key()
        for derived_only in (False, True):
            neighbours = self._neighbours.get((key, derived_only))
            if neighbours is not None:
                neighbours.drop(pk)
                if not (derived_only and comment.has_source_id):
                    neighbours.put(pk, comment)


def _row(db: Database, comment: Comment, review_pk: int) -> list[object]:
    """Stores a comment's hunk, and returns the values of its own row."""
    values = map(to_column, _values_of(comment))
    return [review_pk, hunks.store(db, comment.code), comment.has_source_id, *values]


def _is_unchanged(stored: Comment, best: Comment) -> bool:
    names = ["project", *COMMENT_FIELDS]
    has_same_fields = all(getattr(best, name) == getattr(stored, name) for name in names)
    return has_same_fields and best.review_key() == stored.review_key()


def _on_same_host(one: Comment, other: Comment) -> bool:
    return links.host_of(one.url) == links.host_of(other.url)


def _in_same_review(one: Comment, other: Comment) -> bool:
    # A bare number is no proof across projects. A title is, as of one mail on two lists.
    is_bare = one.review and not one.review_url
    return one.review_key() == other.review_key() and (not is_bare or one.project == other.project)
