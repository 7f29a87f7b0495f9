"""Picks the remarks to read for recurring advice, and keeps the result until they change."""

import hashlib
import threading
from collections import Counter
from collections.abc import Hashable, Sequence
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache

from bot.answers.advice.clusters import Advice, Clustering
from bot.answers.advice.pool import Pool
from bot.answers.advice.rules import Rule, rules_in, whole_rule
from bot.answers.context import Context
from bot.answers.ranking.config import RECURRING
from bot.answers.ranking.retrieve import top_k
from bot.knowledge.index.columns import Columns
from bot.knowledge.read.comments import IndexedComment
from bot.ml.arrays import Mask

_RESULTS_KEPT = 16
# Each open knowledge base has its own columns, and new ones after any change to a comment.
# So a cache serves one file, and forgotten text leaves memory with the old columns.
_caches: WeakKeyDictionary[Columns, LRUCache[Hashable, list[Advice]]] = WeakKeyDictionary()
_caches_lock = threading.Lock()


def find_advice(
    allowed: Mask, on_subject: Mask, phrases: Sequence[str], context: Context
) -> list[Advice]:
    """Returns the advice that recurs among the allowed remarks: marked rules, then the best.

    Only a remark in `on_subject` can state it. `phrases` are the subject's terms.
    """
    marked = on_subject & context.scope.rules
    # The masks hold all that differs between askers: visible projects, filters and marks.
    masks = hashlib.sha256(np.packbits([allowed, on_subject, marked]).tobytes()).digest()
    key = (context.index.version(), masks, tuple(phrases), context.embedder is None)
    with _caches_lock:
        cache = _caches.setdefault(context.scope.columns, LRUCache(_RESULTS_KEPT))
        advice = cache.get(key)
    if advice is None:
        advice = _find(allowed, on_subject, marked, phrases, context)
        with _caches_lock:
            cache[key] = advice
    return advice


def _find(
    allowed: Mask, on_subject: Mask, marked: Mask, phrases: Sequence[str], context: Context
) -> list[Advice]:
    columns = context.scope.columns
    marked_pks = _likeliest_lessons(marked, columns, RECURRING.most_entries)
    is_short = columns.length <= RECURRING.longest_remark
    pks = _likeliest_lessons(allowed & is_short, columns, RECURRING.remarks_read)
    pks |= marked_pks | _likeliest_lessons(on_subject & is_short, columns, RECURRING.leads_read)
    remarks = context.index.comments(pks)
    # What authors say of their own change is an explanation or a report.
    remarks = [each for each in remarks if each.pk in marked_pks or not each.by_review_author]
    if not remarks:
        return []
    rules = {pk: [whole_rule(context.index.stored_comment(pk).body)] for pk in marked_pks}
    for remark in _leads([each for each in remarks if on_subject[each.pk] and not marked[each.pk]]):
        rules[remark.pk] = _rules_of(remark, phrases, context)
    vectors = context.index.vectors(pks) if context.embedder else {}
    return Clustering(Pool(remarks, vectors), columns, on_subject).advice(rules, marked_pks)


def _likeliest_lessons(mask: Mask, columns: Columns, count: int) -> set[int]:
    pks = np.flatnonzero(mask)
    return set(top_k(pks, columns.prior(pks), count))


def _leads(remarks: list[IndexedComment]) -> list[IndexedComment]:
    """Returns the likeliest lessons, but few that open alike, or one request could be all."""
    leads = []
    openings: Counter[str] = Counter()
    for remark in sorted(remarks, key=lambda each: (each.prior, each.pk), reverse=True):
        opening = remark.terms.partition(" . ")[0]
        openings[opening] += 1
        if openings[opening] <= RECURRING.leads_an_opening:
            leads.append(remark)
    return leads[: RECURRING.leads_read]


def _rules_of(remark: IndexedComment, phrases: Sequence[str], context: Context) -> list[Rule]:
    """Returns a remark's rules. If it names the subject, only those that do."""
    if remark.prior < RECURRING.least_prior or len(remark.terms) > RECURRING.longest_lead:
        return []
    rules = rules_in(context.index.stored_comment(remark.pk).body)
    if any(map(remark.terms.occurrences, phrases)):
        return [rule for rule in rules if any(map(rule.terms.occurrences, phrases))]
    return rules
