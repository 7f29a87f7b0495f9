"""Applies maintainers' marks. One that says "outdated" also covers the same point in other words.

What it covers is worked out when it is needed, so it holds for remarks that are stored later too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bot.answers.context import Context
from bot.answers.ranking.config import MARKS
from bot.answers.ranking.relations import close_relations, relation, with_vectors
from bot.answers.ranking.retrieve import Candidate, top_k
from bot.knowledge.index.columns import day_number
from bot.knowledge.read.comments import IndexedComment
from bot.ml.stance import content_terms, default_model
from bot.models.marks import Mark


def marks_of(remarks: Sequence[IndexedComment], context: Context) -> dict[int, Mark]:
    """Returns the mark that each remark has, or is covered by. Pass the weightiest ones first."""
    marks = context.scope.marks
    outdated = [mark for mark in marks.values() if mark.standing == "outdated"]
    found = {remark.pk: marks[remark.pk] for remark in remarks if remark.pk in marks}
    in_reach = [
        (mark.pk, remark.pk)
        for remark in remarks
        for mark in outdated
        if remark.pk not in marks and is_in_reach(remark.pk, mark, context)
    ]
    if in_reach:
        compared = [*remarks, *context.index.comments({marked for marked, _ in in_reach})]
        ready = {each.comment.pk: each for each in with_vectors(compared, context)}
        pairs = [(ready[marked], ready[pk]) for marked, pk in in_reach if marked in ready]
        for marked, remark in _making_one_point(pairs, context):
            found[remark.comment.pk] = marks[marked.comment.pk]
    return found


def without_outdated(remarks: Sequence[IndexedComment], context: Context) -> list[IndexedComment]:
    """Returns the remarks that are neither marked as outdated nor covered by such a mark."""
    outdated = outdated_keys(marks_of(remarks, context))
    return [remark for remark in remarks if remark.pk not in outdated]


def was_ever_retired(remark: IndexedComment, context: Context) -> bool:
    """Returns whether a remark makes the point of an outdated one of its project, of any date."""
    scope = context.scope
    marked = scope.filter(scope.outdated, projects=[int(scope.columns.project[remark.pk])])
    own, *others = with_vectors(
        [remark, *context.index.comments(np.flatnonzero(marked).tolist())], context
    )
    return bool(_making_one_point([(other, own) for other in others], context))


def outdated_keys(marks: Mapping[int, Mark]) -> set[int]:
    """Returns the keys whose mark says "outdated"."""
    return {pk for pk, mark in marks.items() if mark.standing == "outdated"}


def is_in_reach(pk: int, mark: Mark, context: Context) -> bool:
    """Returns whether a remark is of a mark's project, and not too late to be covered."""
    columns = context.scope.columns
    end = day_number(mark.covers_before) or (int(columns.day[mark.pk]) or day_number(mark.at)) + 1
    return bool(columns.project[pk] == columns.project[mark.pk] and columns.day[pk] < end)


def reach_of(mark: Mark, context: Context) -> tuple[list[IndexedComment], list[IndexedComment]]:
    """Returns the remarks that a mark covers, and those that make its point too late for that."""
    covered: list[IndexedComment] = []
    later: list[IndexedComment] = []
    if mark.standing == "outdated" and context.scope.human[mark.pk]:
        for remark in _same_point_as(mark.pk, context):
            (covered if is_in_reach(remark.pk, mark, context) else later).append(remark)
    return covered, later


def _same_point_as(marked: int, context: Context) -> list[IndexedComment]:
    """Returns the unmarked remarks of its project that make a remark's point, of any date."""
    scope, index = context.scope, context.index
    (remark,) = with_vectors(index.comments([marked]), context)
    nearness = np.zeros(scope.columns.size, np.float32)
    terms = sorted(_terms(remark))[: MARKS.terms_searched]
    for term in terms:
        nearness[index.matching([[term]])] += 1 / len(terms)
    if remark.vector is not None:
        nearness += np.maximum(index.approximate_cosines(remark.vector), 0)
    allowed = scope.filter(scope.remarks, projects=[int(scope.columns.project[marked])])
    pks = np.flatnonzero(allowed & ~scope.outdated & ~scope.rules)
    near = index.comments(top_k(pks, nearness[pks], MARKS.remarks_compared))
    near.sort(key=lambda each: -nearness[each.pk])
    pairs = [(remark, other) for other in with_vectors(near, context)]
    return [other.comment for _, other in _making_one_point(pairs, context)]


def _making_one_point(
    pairs: list[tuple[Candidate, Candidate]], context: Context
) -> list[tuple[Candidate, Candidate]]:
    day = context.scope.columns.day
    same = []
    for (marked, remark), found in zip(pairs, close_relations(pairs, context), strict=True):
        is_earlier = day[remark.comment.pk] < day[marked.comment.pk]
        agrees = found.is_same or (is_earlier and found.opposed < MARKS.opposed_if_earlier)
        has_words = len(_terms(marked) & _terms(remark)) > 1
        if agrees and found.related >= (MARKS.related if has_words else MARKS.related_by_one_word):
            same.append((marked, remark))
    # The marked remark may be wordy. Its point in fewer words is nearer to other wordings.
    cores = {marked: remark for marked, remark in same if _is_core_of(marked, remark)}
    settled = set(same)
    for marked, remark in pairs:
        core = cores.get(marked)
        has_core = core and (marked, remark) not in settled and _terms(core) <= _terms(remark)
        if core and has_core and relation(core, remark).is_same:
            same.append((marked, remark))
    return same


def _is_core_of(marked: Candidate, remark: Candidate) -> bool:
    """Returns whether a remark takes a side on some of a marked one's terms, and says no more."""
    reading = default_model().read(remark.comment.terms)
    takes_side = max([0, *reading.asks_for.values(), *reading.rejects.values()]) > MARKS.takes_side
    return takes_side and len(_terms(remark)) > 1 and _terms(remark) < _terms(marked)


def _terms(remark: Candidate) -> frozenset[str]:
    return content_terms(remark.comment.terms)


def apply_marks(matches: list[Candidate], marks: Mapping[int, Mark]) -> list[Candidate]:
    """Returns the matches with the rules first, and the outdated last.

    Their scores move too, so that later stages keep this order.
    """
    if not marks:
        return matches
    matches = [replace(match) for match in matches]
    for match in matches:
        mark = marks.get(match.comment.pk)
        if mark and mark.standing == "rule":
            # A rule that only touches on the subject keeps its place.
            match.score += MARKS.step * (match.on_topic >= MARKS.rule_on_topic)
        elif mark:
            # What is only covered goes below the marked remark, which then leads their point.
            match.score -= MARKS.step * (1 if mark.pk == match.comment.pk else 2)
    return sorted(matches, key=lambda match: -match.score)
