"""Lets the later word lead, since a team's rules change."""

from bot.answers.context import Context
from bot.answers.ranking.config import LATER_WORD
from bot.answers.ranking.relations import close_relations
from bot.answers.ranking.repeats import Point
from bot.answers.ranking.retrieve import Candidate
from bot.knowledge.read.scope import RECENT_DAYS


def later_word_first(points: list[Point], matches: list[Candidate], context: Context) -> None:
    """Moves each of the first points ahead of those that it supersedes, and flags these."""
    judged = points[: LATER_WORD.points_judged]
    for point in judged:
        _lead_with_later_repeat(point, matches, context)
    superseding = _superseding([point for point in judged if not point.mark], context)
    ordered: list[Point] = []
    for point in judged:
        places = [at for at, other in enumerate(ordered) if (point, other) in superseding]
        ordered.insert(min(places, default=len(ordered)), point)
    for at, point in enumerate(ordered):
        point.is_earlier = any((other, point) in superseding for other in ordered[:at])
        point.is_newest &= not point.is_earlier
    points[: len(judged)] = ordered


def _lead_with_later_repeat(point: Point, matches: list[Candidate], context: Context) -> None:
    day = context.scope.columns.day
    sure = [each for each in matches if _is_sure(each) and each.comment in point.repeats]
    latest = max(sure, key=lambda each: int(day[each.comment.pk]), default=point.lead)
    if int(day[latest.comment.pk]) - int(day[point.lead.comment.pk]) >= RECENT_DAYS:
        point.lead_with(latest)


def _superseding(points: list[Point], context: Context) -> set[tuple[Point, Point]]:
    """Returns each later point with an earlier one that it takes the place of."""
    scope = context.scope
    last = {point: int(scope.columns.day[point.keys].max()) for point in points}
    found, others = set(), []
    for earlier in filter(last.get, points):
        for later in points:
            gap = last[later] - last[earlier]
            is_apart = gap >= RECENT_DAYS or (
                gap > 0 and scope.recent[later.keys].any() and not scope.recent[earlier.keys].any()
            )
            if is_apart and _is_sure(later.lead):
                found.add((later, earlier))
            elif gap >= LATER_WORD.opposed_after_days:
                others.append((later, earlier))
    pairs = [(earlier.lead, later.lead) for later, earlier in others]
    relations = close_relations(pairs, context)
    return found | {pair for pair, each in zip(others, relations, strict=True) if each.is_opposed}


def _is_sure(remark: Candidate) -> bool:
    """Returns whether a remark surely answers the question."""
    if "cross_encoder" in remark.features:
        return remark.features["cross_encoder"] >= LATER_WORD.sure_logit
    return remark.on_topic >= LATER_WORD.sure_on_topic
