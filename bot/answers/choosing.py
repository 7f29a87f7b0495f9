"""Which points an answer shows, and in which order."""

from collections import Counter

from bot.answers.folding import Point, folded, make_same_point
from bot.answers.ranking import SURE_MARGIN, Match
from bot.answers.threads import Conversations

# The newest remark is promoted only from among those that are plainly on the subject.
_GOOD_SHARE = 0.8
_SAME_REVIEW_COST = 0.1
_NEWEST_WITHIN = 3
_SPARE_POINTS = 8  # To stand in for those that share a thread or a review.


def chosen(matches: list[Match], count: int, conversations: Conversations) -> list[Point]:
    """The first `count` points."""
    waiting = folded(matches, count + _SPARE_POINTS)
    newest = _newest(matches, waiting)
    points: list[Point] = []
    per_review: Counter[int] = Counter()

    def thread_of(point: Point) -> int:
        return conversations.of(point.lead.entry).opener(point.lead.entry).pk

    def is_rival(point: Point, other: Point) -> bool:
        same_review = point.lead.entry.review_pk == other.lead.entry.review_pk
        return same_review and thread_of(point) == thread_of(other)

    while waiting and len(points) < count:
        point = max(
            waiting,
            key=lambda p: p.lead.score - _SAME_REVIEW_COST * per_review[p.lead.entry.review_pk],
        )
        if newest in waiting and len(points) == _NEWEST_WITHIN - 1:
            point = newest or point
        waiting.remove(point)
        # A thread is shown once: its replies stand under the remark anyway.
        if point is newest or not any(is_rival(point, other) for other in points):
            points.append(point)
            per_review[point.lead.entry.review_pk] += 1
    return points


def _newest(matches: list[Match], points: list[Point]) -> Point | None:
    """Marks the point with the newest good match, and puts that match at its head."""

    def is_good(match: Match) -> bool:
        best = matches[0]
        return (
            match.score >= _GOOD_SHARE * best.score
            and match.coverage >= _GOOD_SHARE * best.coverage
            and match.margin >= SURE_MARGIN
        )

    good = [
        m
        for rank, m in enumerate(matches)
        if m.entry.created_at and (rank < _NEWEST_WITHIN or is_good(m))
    ]
    if not good or len(matches) < 2:
        return None
    newest = max(good, key=lambda match: match.entry.created_at or "")
    point = next((p for p in points if p.lead is newest or newest.entry in p.repeats), None)
    if point is None:
        point = Point(
            newest, [m.entry for m in matches if m is not newest and make_same_point(newest, m)]
        )
        points.append(point)
    elif point.lead is not newest:
        point.repeats = [point.lead.entry, *(e for e in point.repeats if e is not newest.entry)]
        newest.score, point.lead = point.lead.score, newest
    point.is_newest = True
    return point
