"""Stores comments: one transaction for a batch, with all that is derived from it."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Literal

from bot import links
from bot.errors import PrecedentError
from bot.identity import is_derived_id
from bot.knowledge import erasure
from bot.knowledge.access.moves import gather_reviews, move_review, reviews_with_key
from bot.knowledge.access.restrict import note_privacy, set_audience
from bot.knowledge.file.database import Database
from bot.knowledge.file.marks import clear_rule_if_edited, move_mark
from bot.knowledge.file.rows import (
    COMMENT_COLUMNS,
    COMMENT_FIELDS,
    comments_at,
    comments_where,
    comments_with_id,
    delete_comments,
    store_hunk,
    to_column,
)
from bot.knowledge.index.ahead import NOTHING_AHEAD
from bot.knowledge.index.update import index_comments
from bot.knowledge.store.dedupe import Copy, Neighbours, merged, same_as
from bot.knowledge.store.exclusions import Exclusions, add_tombstone
from bot.knowledge.store.placement import Placement
from bot.knowledge.store.reviews import ReviewRows, lost_words
from bot.models import Comment, Review

Outcome = Literal["new", "updated", "unchanged", "kept out", "removed"]

_COLUMNS = ["review_pk", "hunk_pk", "has_source_id", *COMMENT_COLUMNS]
_INSERT = f"INSERT INTO comments ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_UPDATE = f"UPDATE comments SET {', '.join(f'{name} = ?' for name in _COLUMNS)} WHERE pk = ?"
_ADD_ALIAS = "INSERT OR IGNORE INTO aliases (id, comment_pk) VALUES (?, ?)"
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
        self.hidden: set[str] = set()  # The projects without an audience that took a comment.
        self.analyses = NOTHING_AHEAD  # A caller may have worked them out ahead.
        self.exclusions = Exclusions(db)
        self.placement = Placement(db, self.exclusions, is_live=is_live)
        self._db = db
        self._is_live = is_live
        self._projects = self.placement.projects
        self._reviews = ReviewRows(db, self._projects, self.exclusions, is_live)
        self._touched: set[int] = set()
        self._closed: set[str] = set()  # The projects that it has restricted, or found private.
        # By review key, and by whether they hold only the comments with derived ids.
        self._neighbours: dict[tuple[str, bool], Neighbours] = {}
        self._review_keys: set[str] = set()
        # Other connections' writes change the first number, and this one's the second.
        self._state_of_file = (db.version(), db.connection.total_changes)
        if after and after._state_of_file == self._state_of_file:
            self._neighbours = after._neighbours

    def add(
        self, record: Review, wanted: str | None = None, earlier_bodies: Collection[str] = ()
    ) -> int | None:
        """Stores a comment, or what is known of a review. Returns the comment's key.

        If the project `wanted` is not open, the record goes where no more may read it than that.
        A copy without an id that has one of its `earlier_bodies` is the same comment, now or later.
        """
        arriving = self.placement.addresses.with_current_links(record.redacted())
        if arriving.private == "project":
            self._note_private(arriving)
        if isinstance(arriving, Comment) and isinstance(record, Comment):
            earlier = [arriving.model_copy(update={"body": b}).redacted() for b in earlier_bodies]
            if any(self.exclusions.bars_comment(each, is_live=self._is_live) for each in earlier):
                self.outcomes["kept out"] += 1
                return None
            pk = self._add_comment(arriving, record.body, wanted)
            for each in earlier:
                pk = pk and self._note_earlier(pk, arriving, each)
            return pk
        if not self.exclusions.bars_review(arriving) and self._place(arriving, wanted):
            self._reviews.note(arriving)
        return None

    def restrict(self, record: Review, channels: tuple[str, ...], wanted: str | None) -> str | None:
        """Limits the project that a record names to these channels, and returns its name.

        Refuses to show a project to more people, unless it is the one that is `wanted`.
        """
        project = self.placement.named_project(record)
        if self.exclusions.bars_project(project.name) or project.has_hidden_reviews:
            return None
        if set(project.channels) == set(channels):
            return project.name
        is_synced = self.placement.addresses.is_of_a_repository(project.pk)
        is_widened = project.channels and not set(channels) <= set(project.channels)
        if (is_widened or (project.is_hidden and is_synced)) and project.name != wanted:
            readers = f"for members of {' or '.join(sorted(project.channels))} only"
            raise PrecedentError(
                f"These comments belong to {project.name}, which is "
                f"{readers if project.channels else 'hidden'}. To change that, name the project."
            )
        self._closed.add(project.name)
        with self._moving():
            return set_audience(self._db, self._projects, project, channels).name

    def hide_review(self, key: str) -> None:
        """Moves a review out of sight, until its forge serves it again."""
        for review in reviews_with_key(self._db, key):
            hidden = self._projects.hidden_reviews_of(self._projects.get(review.project))
            with self._moving():
                move_review(self._db, review.pk, self._projects.key_of(hidden.name), key)

    def remove(
        self, pks: Collection[int], *, reason: Literal["deleted", "forgotten"] | None = None
    ) -> None:
        """Deletes comments. With a `reason`, their copies are kept out too."""
        if reason:
            for pk, comment in self._stored(comments_at(self._db, pks)).items():
                aliases = self._db.column("SELECT id FROM aliases WHERE comment_pk = ?", pk)
                ids = [comment.id or "", *aliases]
                add_tombstone(self._db, comment, ids, forgotten=reason == "forgotten")
        if pks and reason == "deleted":
            erasure.schedule(self._db, erasure.SOURCE)
        self._delete(pks)
        self.outcomes["removed"] += len(pks)

    def finish(self) -> None:
        """Writes the reviews' rows, and brings the index up to date."""
        self._reviews.flush(self.analyses)
        index_comments(self._db, self._touched, self.analyses)
        for name in sorted(self._closed):  # Only its reviews tell where a new one's repository is.
            with self._moving():
                gather_reviews(self._db, self._projects, self._projects.get(name))
        for key, derived_only in list(self._neighbours):
            if key not in self._review_keys:
                del self._neighbours[key, derived_only]

    def note_commit(self) -> None:
        """Notes the state in which this batch left the file, for the next batch to compare."""
        self._state_of_file = (self._state_of_file[0], self._db.connection.total_changes)

    @contextmanager
    def _moving(self) -> Iterator[None]:
        """Lets the block move reviews, by writing and then dropping what is known of them."""
        self._reviews.flush()
        yield
        self._neighbours.clear()

    def _stored(self, comments: dict[int, Comment]) -> dict[int, Comment]:
        """Updates the links of stored comments, which lag behind a rename until the next sync."""
        relink = self.placement.addresses.with_current_links
        return {pk: relink(comment) for pk, comment in comments.items()}

    def _note_private(self, record: Review) -> None:
        project = self.placement.private_project(record)
        if project.privacy != "private":
            self._closed.add(project.name)
            with self._moving():
                note_privacy(self._db, self._projects, project, "private")
        if self.placement.named_project(record).is_open:
            record.project = project.name

    def _place(self, record: Review, wanted: str | None) -> bool:
        """Sets the record's project to its review's. Returns False if that is forgotten."""
        destination = self.placement.destination_of(record, wanted)
        if destination is None:
            return False
        record.project, key = destination.project.name, record.review_key()
        self._review_keys.add(key)
        for review_pk, project in destination.moves.items():
            with self._moving():
                move_review(self._db, review_pk, self._projects.key_of(project.name), key)
        return True

    def _add_comment(self, comment: Comment, unredacted: str, wanted: str | None) -> int | None:
        comment.id = comment.id or comment.derived_id()
        named = self._projects.get(wanted) if wanted else self.placement.named_project(comment)
        if not self._place(comment, wanted) or self.exclusions.bars_comment(
            comment, is_live=self._is_live, unredacted=unredacted
        ):
            self.outcomes["kept out"] += 1
            return None
        project = self._projects.get(comment.project or "")
        if project.name != named.name:
            self.refiled[project.name] += 1
        if project.is_hidden:
            self.hidden.add(project.name)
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

    def _note_earlier(self, pk: int, comment: Comment, earlier: Comment) -> int:
        """Takes in the copies that were made before an edit, and returns the comment's key."""
        if copies := self._with_same_words(earlier):
            pk = self._merge(copies | self._stored(comments_at(self._db, [pk])), comment)
        self._db.execute(_ADD_ALIAS, earlier.derived_id(), pk)
        return pk

    def _with_same_id(self, comment: Comment) -> dict[int, Comment]:
        if not comment.has_source_id:
            found = self._stored(comments_with_id(self._db, comment.id or ""))
            return {pk: other for pk, other in found.items() if _in_same_review(comment, other)}
        found = self._stored(comments_with_id(self._db, comment.id or "", comment.project))
        found = {pk: other for pk, other in found.items() if _on_same_host(comment, other)}
        if found or not comment.review_url:
            return found
        # Its review may lie in an unrelated project too.
        in_review = comments_where(self._db, "id = ? AND key = ?", comment.id, comment.review_key())
        return self._stored(in_review)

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
        # What a copy from the source lacks may have been edited out since the stored one was made.
        if best.has_source_id and (
            lost_words(stored.body, best.body) or lost_words(stored.code, best.code)
        ):
            erasure.schedule(self._db, erasure.SOURCE)
        self._db.execute(_UPDATE, *_row(self._db, best, self._reviews.key_of(best)), pk)
        self._changed(pk, best)
        self.outcomes["updated"] += 1
        return pk

    def _has_outdated_link(self, pk: int, best: Comment) -> bool:
        return bool(self._db.value("SELECT url != ? FROM comments WHERE pk = ?", best.url, pk))

    def _narrowest_project(self, copies: list[Comment]) -> str:
        """Returns the first copy's project, unless fewer may read another's."""
        projects = [self._projects.get(copy.project or "") for copy in copies]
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
            self._db.execute(_ADD_ALIAS, old_id, pk)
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
    return [review_pk, store_hunk(db, comment.code), comment.has_source_id, *values]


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
