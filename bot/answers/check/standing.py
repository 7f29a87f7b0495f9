"""Tells whether a remark that a check has found still stands."""

import math

import numpy as np

from bot.answers.check.candidate import CheckCandidate
from bot.answers.check.config import CHECK
from bot.answers.context import Context
from bot.answers.ranking.marks import is_in_reach, marks_of, outdated_keys, without_outdated
from bot.answers.ranking.relations import relation, with_vectors
from bot.knowledge.read.comments import IndexedComment
from bot.ml.arrays import Mask


def is_retired(candidate: CheckCandidate, context: Context) -> bool:
    """Says whether the remark, or a repeat that is no older, is marked as outdated or covered."""
    lead = candidate.remark.comment
    marks = marks_of([lead, *candidate.repeats], context)
    if lead.pk in marks:
        return marks[lead.pk].standing == "outdated"
    return any(is_in_reach(lead.pk, marks[pk], context) for pk in outdated_keys(marks))


def support_for(candidate: CheckCandidate, context: Context) -> list[IndexedComment]:
    """Returns the repeats that are neither outdated nor on the other side."""
    current = without_outdated(candidate.repeats, context)
    lead, *repeats = with_vectors([candidate.remark.comment, *current], context)
    return [each.comment for each in repeats if not relation(lead, each).is_opposed]


def is_reversed(candidate: CheckCandidate, allowed: Mask, context: Context) -> bool:
    """Says whether a reviewer laid down the opposite after the point was last made."""
    remark, scope, columns = candidate.remark, context.scope, context.scope.columns
    pk = remark.comment.pk
    if scope.rules[pk] or not remark.terms:
        return False
    members = [pk, *(each.pk for each in candidate.repeats)]
    found = [context.index.matching([[term]]) for term in sorted(remark.terms)]
    pks, shared_terms = np.unique(np.concatenate(found), return_counts=True)
    is_later = allowed[pks] & (columns.day[pks] > columns.day[members].max())
    is_later &= columns.project[pks] == columns.project[pk]
    is_later &= ~np.isin(columns.review[pks], columns.review[members])
    # An exception for one change is no new rule.
    is_lesson = scope.rules[pks] | (columns.prior(pks) >= CHECK.reversing_lesson)
    may_reverse = is_later & is_lesson & ~scope.outdated[pks]
    nearest = pks[may_reverse][np.argsort(shared_terms[may_reverse], kind="stable")]
    later = context.index.comments(nearest[-CHECK.later_remarks_read :].tolist())
    lead, *others = with_vectors([remark.comment, *later], context)
    # Among so many, some will look opposed by chance.
    return any(math.prod(relation(lead, each)) >= CHECK.surely_opposed for each in others)
