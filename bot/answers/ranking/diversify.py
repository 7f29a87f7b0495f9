"""The last stage: orders the points by marks and by date, and lets no thread fill the answer."""

from collections import Counter

from bot.answers.context import Context
from bot.answers.ranking.config import REPEATS
from bot.answers.ranking.later_word import later_word_first
from bot.answers.ranking.marks import apply_marks, marks_of
from bot.answers.ranking.repeats import Point, fold_repeats
from bot.answers.ranking.retrieve import Candidate
from bot.answers.threads import Threads


def diversify(
    matches: list[Candidate], count: int, threads: Threads, context: Context
) -> list[Point]:
    """Folds the repeats among the matches, and returns the first `count` points to show."""
    marks = marks_of([match.comment for match in matches], context)
    matches = apply_marks(matches, marks)
    folded = fold_repeats(matches, count + REPEATS.spare_points, marks)
    points = _spread(folded, count, threads)
    if len(matches) > 1:
        unmarked = [match for match in matches if match.comment.pk not in marks]
        _promote_newest(points, unmarked, threads)
        later_word_first(points, unmarked, context)
    return points[:count]


def _spread(waiting: list[Point], count: int, threads: Threads) -> list[Point]:
    """Takes the best point again and again, at a small cost for each one from the same review."""
    chosen: list[Point] = []
    per_review: Counter[int] = Counter()

    def discounted_score(point: Point) -> float:
        shown = per_review[point.lead.comment.review_pk]
        return point.lead.score - REPEATS.same_review_cost * shown

    while waiting and len(chosen) < max(count, REPEATS.spare_points):
        point = max(waiting, key=discounted_score)
        waiting.remove(point)
        # A thread is shown once: its replies stand under the remark anyway.
        if not any(threads.share(point.lead.comment, other.lead.comment) for other in chosen):
            chosen.append(point)
            per_review[point.lead.comment.review_pk] += 1
    return chosen


def _promote_newest(points: list[Point], matches: list[Candidate], threads: Threads) -> None:
    """Flags the newest of the matches that are about as good as the first three, and shows it."""
    last_place = min(REPEATS.newest_within, len(points)) - 1
    least = points[last_place].lead.score - REPEATS.nearly_as_good
    leads = [point.lead for point in points[: last_place + 1]]
    good = [match for match in matches if match.score >= least or match in leads]
    newest = max(good, key=lambda match: match.comment.created_at or "", default=None)
    if not newest or not newest.comment.created_at:
        return
    point = next((p for p in points if newest is p.lead or newest.comment in p.repeats), None)
    if point is None:
        if any(threads.share(newest.comment, lead.comment) for lead in leads):
            return
        point = Point(newest)
        points.append(point)
    if point.mark or newest.score < point.lead.score - REPEATS.nearly_as_good:
        return
    point.is_newest = True
    point.lead_with(newest)
    if points.index(point) > last_place:
        points.remove(point)
        points.insert(last_place, point)
