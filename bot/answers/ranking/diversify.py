"""The last stage: orders the groups, so that no thread or review fills the answer."""

from collections import Counter

from bot.answers.excerpts.replies import Threads
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import ABSTENTION, GROUPING
from bot.answers.ranking.grouping import Group, group_repeats, make_same_point


def diversify(matches: list[Candidate], count: int, threads: Threads) -> list[Group]:
    """Groups the matches, and returns the first `count` groups to show."""
    waiting = group_repeats(matches, count + GROUPING.spare_groups)
    newest = _promote_newest(matches, waiting)
    chosen: list[Group] = []
    per_review: Counter[int] = Counter()

    def discounted_score(group: Group) -> float:
        shown = per_review[group.lead.comment.review_pk]
        return group.lead.score - GROUPING.same_review_cost * shown

    while waiting and len(chosen) < count:
        group = max(waiting, key=discounted_score)
        if newest and newest in waiting and len(chosen) == GROUPING.newest_within - 1:
            group = newest
        waiting.remove(group)
        # A thread is shown once: its replies stand under the remark anyway.
        comment = group.lead.comment
        if group is newest or not any(threads.share(comment, g.lead.comment) for g in chosen):
            chosen.append(group)
            per_review[comment.review_pk] += 1
    return chosen


def _promote_newest(matches: list[Candidate], groups: list[Group]) -> Group | None:
    """Makes the newest good match the lead of its group, and returns that group."""
    good = [
        match
        for rank, match in enumerate(matches)
        if match.comment.created_at
        and (rank < GROUPING.newest_within or _is_nearly_as_good(match, matches[0]))
    ]
    if not good or len(matches) < 2:
        return None
    newest = max(good, key=lambda match: match.comment.created_at or "")
    group = next((g for g in groups if g.lead is newest or newest.comment in g.repeats), None)
    if group is None:
        repeats = [m.comment for m in matches if m is not newest and make_same_point(newest, m)]
        group = Group(newest, repeats)
        groups.append(group)
    elif group.lead is not newest:
        group.repeats.remove(newest.comment)
        group.repeats.insert(0, group.lead.comment)
        newest.score = group.lead.score
        group.lead = newest
    group.is_newest = True
    return group


def _is_nearly_as_good(match: Candidate, best: Candidate) -> bool:
    return (
        match.score >= GROUPING.newest_share_of_best * best.score
        and match.coverage >= GROUPING.newest_share_of_best * best.coverage
        and match.margin >= ABSTENTION.sure_margin
    )
