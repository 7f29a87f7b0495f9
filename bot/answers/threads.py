"""Works out who answered whom in a review. Where nothing links two comments, they stay apart."""

import re
from bisect import bisect_right
from datetime import datetime, timedelta
from functools import cached_property
from itertools import accumulate

from bot.knowledge.index.analyze import Category
from bot.knowledge.read.comments import IndexedComment, IndexReader

_BREAK = re.compile(r" [.,](?= )")
_QUOTE_REACH = 600  # How many comments back a quotation is looked for.


class ReviewThreads:
    """The comments of one review, in order, and the threads that they form."""

    def __init__(self, comments: list[IndexedComment]) -> None:
        self.comments = _by_date(comments)
        self._position = {comment.pk: n for n, comment in enumerate(self.comments)}
        self._by_id = {comment.id: comment for comment in comments}

    def answered_by(self, comment: IndexedComment) -> IndexedComment | None:
        """Returns the other person's comment that this one answers."""
        parent = self._parents.get(comment.pk)
        while parent and parent.author == comment.author:
            parent = self._parents.get(parent.pk)
        return parent

    def opener_of(self, comment: IndexedComment) -> IndexedComment:
        """Returns the first comment of this one's thread."""
        while comment.pk in self._parents:
            comment = self._parents[comment.pk]
        return comment

    def replies_to(self, comment: IndexedComment) -> list[IndexedComment]:
        """Returns the replies to a comment, and the replies to those, in order."""
        reached, replies = {comment.pk}, []
        for other in self._later_than(comment):
            parent = self._parents.get(other.pk)
            if parent and parent.pk in reached:
                reached.add(other.pk)
                replies.append(other)
        return replies

    def dittos_of(self, comment: IndexedComment) -> list[IndexedComment]:
        """Returns the "ditto" and "same here" with which a comment's author went on."""
        dittos = []
        for other in self._later_than(comment):
            if other.author != comment.author or other.reply_to:
                continue
            if other.category != Category.DITTO or not _within_a_day(comment, other):
                break
            dittos.append(other)
        return dittos

    def neighbours_of(
        self, comment: IndexedComment, reach: int, among: set[int]
    ) -> list[IndexedComment]:
        """Returns the nearest comments on each side, of those whose keys are given."""
        before = [c for c in self.comments[: self._position[comment.pk]] if c.pk in among]
        after = [c for c in self._later_than(comment) if c.pk in among]
        return before[-reach:] + after[:reach]

    def in_order(self, comments: list[IndexedComment]) -> list[IndexedComment]:
        """Returns these comments in the review's order, each once."""
        return [self.comments[n] for n in sorted({self._position[c.pk] for c in comments})]

    def _later_than(self, comment: IndexedComment) -> list[IndexedComment]:
        return self.comments[self._position[comment.pk] + 1 :]

    @cached_property
    def _parents(self) -> dict[int, IndexedComment]:
        parents = {}
        latest_reply: dict[str, IndexedComment] = {}
        for position, comment in enumerate(self.comments):
            named = self._by_id.get(comment.reply_to or "")
            if named and self._position[named.pk] < position:
                parents[comment.pk] = named
                # Forges name a thread's first comment, whichever of it is being answered.
                if comment.has_source_id:
                    parents[comment.pk] = latest_reply.get(named.id, named)
                latest_reply[named.id] = comment
            elif comment.quotes and (quoted := self._quoted_by(comment, position)):
                parents[comment.pk] = quoted
        return parents

    def _quoted_by(self, comment: IndexedComment, position: int) -> IndexedComment | None:
        """Returns the one earlier comment that has the quoted words as its own."""
        text, starts = self._joined_terms
        begin, end = starts[max(0, position - _QUOTE_REACH)], starts[position]
        for quote in comment.quotes.split("\n"):
            first = bisect_right(starts, text.find(f" {quote} ", begin, end)) - 1
            last = bisect_right(starts, text.rfind(f" {quote} ", begin, end)) - 1
            if first == last >= 0 and self.comments[first].author != comment.author:
                return self.comments[first]
        return None

    @cached_property
    def _joined_terms(self) -> tuple[str, list[int]]:
        """Every comment's terms without breaks in one text, and where each comment starts."""
        each = [_BREAK.sub("", f" {comment.terms} |") for comment in self.comments]
        return "".join(each), [0, *accumulate(map(len, each))]


class Threads:
    """Reads each review's threads at most once for an answer."""

    def __init__(self, index: IndexReader) -> None:
        self._index = index
        self._reviews: dict[int, ReviewThreads] = {}

    def of(self, comment: IndexedComment) -> ReviewThreads:
        """Returns the threads of the review that a comment is in."""
        key = comment.review_pk
        if key not in self._reviews:
            self._reviews[key] = ReviewThreads(self._index.comments_of_review(key))
        return self._reviews[key]

    def share(self, one: IndexedComment, other: IndexedComment) -> bool:
        """Returns whether two comments are in one thread."""
        if one.review_pk != other.review_pk:
            return False
        review = self.of(one)
        return review.opener_of(one).pk == review.opener_of(other).pk


def _by_date(comments: list[IndexedComment]) -> list[IndexedComment]:
    """Sorts by date. An undated comment stays before the one that was stored after it."""
    keys, following = {}, "~"
    for comment in reversed(comments):
        following = comment.created_at or following
        keys[comment.pk] = (following, comment.pk)
    return sorted(comments, key=lambda comment: keys[comment.pk])


def _within_a_day(one: IndexedComment, other: IndexedComment) -> bool:
    if not (one.created_at and other.created_at):
        return True
    gap = datetime.fromisoformat(other.created_at) - datetime.fromisoformat(one.created_at)
    return gap < timedelta(days=1)
