"""The last stage: orders the groups, so that no thread or review fills the answer."""

from collections import Counter

from bot.answers.excerpts.replies import Threads
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import GROUPING
from bot.answers.ranking.grouping import Group, group_repeats


def diversify(matches: list[Candidate], count: int, threads: Threads) -> list[Group]:
    """Groups the matches, and returns the first `count` groups to show."""
    groups = _spread(group_repeats(matches, count + GROUPING.spare_groups), count, threads)
    if len(matches) > 1:
        _promote_newest(groups, matches, threads)
    return groups[:count]


def _spread(waiting: list[Group], count: int, threads: Threads) -> list[Group]:
    """Takes the best group again and again, at a small cost for each one from the same review."""
    chosen: list[Group] = []
    per_review: Counter[int] = Counter()

    def discounted_score(group: Group) -> float:
        shown = per_review[group.lead.comment.review_pk]
        return group.lead.score - GROUPING.same_review_cost * shown

    while waiting and len(chosen) < max(count, GROUPING.spare_groups):
        group = max(waiting, key=discounted_score)
        waiting.remove(group)
        # A thread is shown once: its replies stand under the remark anyway.
        if not any(threads.share(group.lead.comment, other.lead.comment) for other in chosen):
            chosen.append(group)
            per_review[group.lead.comment.review_pk] += 1
    return chosen


def _promote_newest(groups: list[Group], matches: list[Candidate], threads: Threads) -> None:
    """Flags the newest of the matches that are about as good as the first three, and shows it."""
    last_place = min(GROUPING.newest_within, len(groups)) - 1
    least = groups[last_place].lead.score - GROUPING.nearly_as_good
    leads = [group.lead for group in groups[: last_place + 1]]
    good = leads + [match for match in matches if match.score >= least]
    newest = max(good, key=lambda match: match.comment.created_at or "")
    if not newest.comment.created_at:
        return
    group = next((g for g in groups if newest is g.lead or newest.comment in g.repeats), None)
    if group is None:
        if any(threads.share(newest.comment, lead.comment) for lead in leads):
            return
        group = Group(newest)
        groups.append(group)
    if newest.score < group.lead.score - GROUPING.nearly_as_good:
        return
    group.is_newest = True
    group.lead_with(newest)
    if groups.index(group) > last_place:
        groups.remove(group)
        groups.insert(last_place, group)
