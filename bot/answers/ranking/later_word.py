"""Lets the later word lead, since a team's rules change."""

import math

from bot.answers.context import Context
from bot.answers.ranking.config import LATER_WORD, REPEATS
from bot.answers.ranking.relations import close_relations, relation
from bot.answers.ranking.repeats import Point
from bot.answers.ranking.retrieve import Candidate
from bot.knowledge.read.scope import RECENT_DAYS
from bot.ml.stance import default_model


def later_word_first(points: list[Point], matches: list[Candidate], context: Context) -> None:
    """Moves each of the first points ahead of those that it supersedes, and flags these."""
    if points and not points[0].mark:
        _bring_in_reversal(points, matches, context)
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


def _bring_in_reversal(points: list[Point], matches: list[Candidate], context: Context) -> None:
    """Adds to the first points a remark that says the best one has changed, however far down."""
    day, first, count = context.scope.columns.day, points[0], LATER_WORD.points_judged
    last_said = int(day[first.keys].max())
    judged = {pk for point in points[:count] for pk in point.keys}
    pairs = [
        (first.lead, match)
        for match in matches
        if 0 < last_said <= int(day[match.comment.pk]) - LATER_WORD.opposed_after_days
        and match.comment.pk not in judged
        and default_model().tells_of_change(match.comment.terms) >= LATER_WORD.tells_of_change
        and relation(first.lead, match).opposed >= LATER_WORD.opposed
    ]
    for (_, match), found in zip(pairs, close_relations(pairs, context), strict=True):
        if found.related >= LATER_WORD.related:
            point = next((each for each in points if match.comment.pk in each.keys), Point(match))
            points[:] = [each for each in points if each is not point]
            points.insert(count - 1, point)
            return


def _lead_with_later_repeat(point: Point, matches: list[Candidate], context: Context) -> None:
    day = context.scope.columns.day
    sure = [each for each in matches if each.comment in point.repeats and _is_sure(each, context)]
    latest = max(sure, key=lambda each: int(day[each.comment.pk]), default=point.lead)
    if int(day[latest.comment.pk]) - int(day[point.lead.comment.pk]) >= RECENT_DAYS:
        point.lead_with(latest)


def _superseding(points: list[Point], context: Context) -> set[tuple[Point, Point]]:
    """Returns each later point with an earlier one that it takes the place of."""
    day, recent = context.scope.columns.day, context.scope.recent
    found, others = set(), []
    for earlier in points:
        last_said = int(day[earlier.keys].max())
        for later in points if last_said else []:
            gap = int(day[later.lead.comment.pk]) - last_said
            is_renewal = gap > 0 and recent[later.lead.comment.pk] > recent[earlier.keys].any()
            is_rival = is_renewal and earlier is points[0] and _rivals(later.lead, earlier.lead)
            is_sure = is_rival or _is_sure(later.lead, context)
            if is_sure and (is_renewal or gap >= RECENT_DAYS):
                found.add((later, earlier))
            elif gap >= LATER_WORD.opposed_after_days:
                others.append((later, earlier))
    # Only those that seem to take sides are worth the cross-encoder's time.
    opposed = [(a, b) for a, b in others if relation(a.lead, b.lead).opposed >= LATER_WORD.opposed]
    relations = close_relations([(earlier.lead, later.lead) for later, earlier in opposed], context)
    judged = zip(opposed, relations, strict=True)
    return found | {pair for pair, each in judged if each.related >= LATER_WORD.related}


def _is_sure(remark: Candidate, context: Context) -> bool:
    """Returns whether a remark surely answers the question."""
    if context.reranker and context.embedder:
        return _logit(remark) >= LATER_WORD.sure_logit
    return remark.on_topic >= LATER_WORD.sure_on_topic


def _rivals(remark: Candidate, best: Candidate) -> bool:
    """Returns whether a remark likely answers the question, or is about as good as the best."""
    if "cross_encoder" in best.features:
        return _logit(remark) >= min(0, _logit(best) - LATER_WORD.logit_margin)
    return bool(remark.features) and remark.score >= best.score - REPEATS.nearly_as_good


def _logit(remark: Candidate) -> float:
    return remark.features.get("cross_encoder", -math.inf)
