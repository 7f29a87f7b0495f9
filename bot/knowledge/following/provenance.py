"""Records what a repository has supplied, and when each review was last checked against it.

A comment is *missing* while its round is below its repository's: a full sync, or a reading of its
review, did not bring it again. That is a reason to look, and no proof that it is gone.

No forge reports deletions, so a *sweep* reads each review again whole, once in every period.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from bot import links
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.file.rows import to_column
from bot.knowledge.following.repositories import StoredRepository

# It leaves a day of the week for a sweep that the rate limit holds up.
SWEEP_PERIOD = timedelta(days=6)
# A review that so many passes in a row could not see is hidden, and later only the sweep asks.
MISSES_UNTIL_HIDDEN, MISSES_UNTIL_LEFT_TO_SWEEP = 3, 24
# Sorts before every time.
DUE_AT_ONCE = "0"

_MISSING = -1
_SHORTEST_FIRST_WAIT = timedelta(hours=12)
_GOLDEN_RATIO = 0.618033988749895  # Its multiples spread evenly, however many there are.


def first_check_due(review_pk: int, now: datetime) -> object:
    """Spreads the first checks over a period, so that they do not all fall due at once."""
    share = review_pk * _GOLDEN_RATIO % 1
    return to_column(now + _SHORTEST_FIRST_WAIT + share * (SWEEP_PERIOD - _SHORTEST_FIRST_WAIT))


class Provenance:
    """Keeps that record for one sync of one repository."""

    def __init__(self, db: Database, repository: StoredRepository) -> None:
        self._db = db
        self._repository = repository
        self._began = to_column(datetime.now(UTC))

    def knows_review(self, review_url: str) -> bool:
        """Tells whether the review is stored with its title."""
        query = "SELECT 1 FROM reviews WHERE key = ? AND review_title > ''"
        return bool(self._db.value(query, links.link_key(review_url)))

    def note_supplied(self, comment_pks: Iterable[int], review_keys: Iterable[str]) -> None:
        """Records that the repository has shown these comments and reviews in this round."""
        repository, now = self._repository, datetime.now(UTC)
        self._db.execute_many(
            "REPLACE INTO supplied (comment_pk, repository_pk, round) VALUES (?, ?, ?)",
            [(pk, repository.pk, repository.round) for pk in comment_pks],
        )
        pks = self._db.column(f"SELECT pk FROM reviews WHERE key {ANY_OF}", json_list(review_keys))
        self._db.execute_many(
            """UPDATE reviews SET repository_pk = ?, misses = 0,
               checked_at = coalesce(checked_at, ?), check_due_at = coalesce(check_due_at, ?)
               WHERE pk = ?""",
            [(repository.pk, to_column(now), first_check_due(pk, now), pk) for pk in pks],
        )

    def note_missing(self, comment_pks: Iterable[int]) -> None:
        """Records that the repository left these comments out where they were expected."""
        query = f"UPDATE supplied SET round = ? WHERE comment_pk {ANY_OF}"
        self._db.execute(query, _MISSING, json_list(comment_pks))

    def note_activity(self, review_urls: Iterable[str]) -> None:
        """Has these reviews checked in this pass, if earlier passes stored comments of theirs."""
        self._db.execute(
            f"""UPDATE reviews SET check_due_at = ? WHERE key {ANY_OF} AND checked_at < ?
                AND EXISTS (SELECT 1 FROM comments CROSS JOIN supplied ON comment_pk = comments.pk
                            WHERE review_pk = reviews.pk)""",
            *(DUE_AT_ONCE, json_list(map(links.link_key, review_urls)), self._began),
        )

    def note_check(self, review_url: str, *, was_read: bool) -> None:
        """Records an attempt to read a review whole. The next is due a period from now."""
        now = datetime.now(UTC)
        self._db.execute(
            "UPDATE reviews SET check_due_at = ?, checked_at = iif(?, ?, checked_at) WHERE key = ?",
            *(to_column(now + SWEEP_PERIOD), was_read, to_column(now), links.link_key(review_url)),
        )

    def note_miss(self, review_url: str) -> int:
        """Counts a pass that could not see a review, and returns how many in a row could not."""
        query = "UPDATE reviews SET misses = misses + 1 WHERE key = ? RETURNING misses"
        return max(self._db.column(query, links.link_key(review_url)), default=0)

    def note_full_sync(self) -> None:
        """Records that a full sync has checked every review that it could read."""
        unread = json_list(links.link_key(review.url) for review in self._repository.set_aside)
        query = f"UPDATE reviews SET checked_at = ? WHERE repository_pk = ? AND key NOT {ANY_OF}"
        self._db.execute(query, self._began, self._repository.pk, unread)

    def supplied_in(self, review_url: str) -> dict[int, str]:
        """Returns the key and id of each comment that the repository supplied for this review."""
        rows = self._db.execute(
            """SELECT comments.pk, id FROM reviews CROSS JOIN comments ON review_pk = reviews.pk
               CROSS JOIN supplied ON comment_pk = comments.pk
               WHERE key = ? AND supplied.repository_pk = ?""",
            *(links.link_key(review_url), self._repository.pk),
        )
        return dict(map(tuple, rows))

    def doubtful_reviews(self) -> list[str]:
        """Returns the links of the reviews that lack a comment, or have shown activity."""
        return self._db.column(
            """SELECT review_url FROM supplied CROSS JOIN comments ON comments.pk = comment_pk
               CROSS JOIN reviews ON reviews.pk = review_pk
               WHERE supplied.repository_pk = ?1 AND round < ?2 AND misses < ?3 AND review_url > ''
               UNION SELECT review_url FROM reviews
               WHERE repository_pk = ?1 AND check_due_at = ?4 AND review_url > ''""",
            *(self._repository.pk, self._repository.round, MISSES_UNTIL_LEFT_TO_SWEEP, DUE_AT_ONCE),
        )

    def due_reviews(self, limit: int) -> list[str]:
        """Returns the links of the reviews whose check has been due for longest."""
        return self._db.column(
            """SELECT review_url FROM reviews WHERE repository_pk = ? AND check_due_at <= ?
               AND review_url > '' ORDER BY check_due_at LIMIT ?""",
            *(self._repository.pk, to_column(datetime.now(UTC)), limit),
        )

    def next_check_due(self) -> str | None:
        """Returns when the most urgent check fell due, as text that sorts, if any has."""
        query = "SELECT min(check_due_at) FROM reviews WHERE repository_pk = ?"
        due: str | None = self._db.value(query, self._repository.pk)
        return due if due and due <= str(to_column(datetime.now(UTC))) else None
