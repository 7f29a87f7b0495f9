"""Answers with the advice that recurs across reviews, which is kept until the remarks change."""

import hashlib
import threading
from collections import Counter
from collections.abc import Hashable, Sequence
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache

from bot.answers.advice.clusters import Cluster, Clustering
from bot.answers.advice.config import RECURRING
from bot.answers.advice.entries import Advice, Entries
from bot.answers.advice.pool import Pool
from bot.answers.advice.rules import Rule, rules_in, whole_rule
from bot.answers.context import Context
from bot.answers.excerpts import ExcerptBuilder
from bot.answers.query.subject import split_questions
from bot.answers.query.terms import Query, build_query, heading_of
from bot.answers.ranking.features import weigh_terms
from bot.answers.ranking.repeats import Point
from bot.answers.ranking.retrieve import Candidate, top_k
from bot.answers.request import Request, say_nothing_found
from bot.knowledge.index.columns import Columns
from bot.knowledge.read.comments import IndexedComment
from bot.ml.arrays import Mask
from bot.models import Excerpt, Question
from bot.text.formatting import in_words
from bot.text.terms import bare_terms

_RESULTS_KEPT = 16
# Each open knowledge base has its own columns, and new ones after any change to a comment.
# So a cache serves one file, and forgotten text leaves memory with the old columns.
_caches: WeakKeyDictionary[Columns, LRUCache[Hashable, list[Advice]]] = WeakKeyDictionary()
_caches_lock = threading.Lock()


def answer_recurring(request: Request, context: Context) -> None:
    """Fills the answer with an excerpt for each piece of advice, on the subject if one is named."""
    question, answer = request.question, request.answer
    allowed = request.selection.allowed & ~context.scope.outdated
    on_subject, subject = allowed, ""
    if question.topic:
        query = build_query(split_questions(question.topic)[0], question.phrases, context)
        weigh_terms(query, [], allowed, context.weights["words"].term)
        on_subject, subject = _narrow(query, allowed, context), heading_of(query)
        answer.highlights = query.highlights()
        request.notify_corrections(query.corrections)
    answer.kind, answer.subject = "recurring", _heading(question, subject)
    advice = _cached_advice(allowed, on_subject, answer.highlights, context)
    if not advice:
        say_nothing_found(request, context)
        return
    request.summarize(on_subject, context.scope)
    answer.summary = f"Drawn from {answer.summary}"
    builder = ExcerptBuilder(context)
    answer.excerpts = [_excerpt(each, builder) for each in request.page_of(advice)]


def _heading(question: Question, subject: str) -> str:
    heading = "What reviewers keep saying"
    if len(question.authors) == 1:
        heading = f"What {question.authors[0]} keeps saying"
    elif question.authors:
        heading = f"What {in_words(question.authors)} keep saying"
    if subject:
        heading += f" about {subject}"
    return heading


def _narrow(query: Query, allowed: Mask, context: Context) -> Mask:
    """Returns the allowed remarks that have the subject's words, or are near it in meaning."""
    coverage = np.zeros(len(allowed), np.float32)
    for term in query.terms:
        coverage[term.postings] += term.weight
    on_subject = coverage >= RECURRING.subject_coverage
    if query.vector is not None:
        pks = np.flatnonzero(allowed)
        estimates = context.index.approximate_cosines(query.vector)[pks]
        nearest = context.index.vectors(top_k(pks, estimates, RECURRING.leads_read))
        for pk, vector in nearest.items():
            on_subject[pk] |= vector @ query.vector >= context.cosines.remark_on_subject
    for phrase in filter(None, map(bare_terms, query.phrases)):
        has_phrase = np.zeros_like(on_subject)
        has_phrase[context.index.matching([phrase])] = True
        on_subject &= has_phrase
    return allowed & on_subject


def _excerpt(advice: Advice, builder: ExcerptBuilder) -> Excerpt:
    excerpt = builder.of_point(Point(Candidate(advice.lead), advice.repeats, theme=advice.theme))
    excerpt.text = advice.text
    return excerpt


def _cached_advice(
    allowed: Mask, on_subject: Mask, highlights: Sequence[str], context: Context
) -> list[Advice]:
    """Returns the advice that recurs among the allowed remarks: marked, recent, and then old.

    Only a remark in `on_subject` can state it. `highlights` are the subject's terms.
    """
    # The masks hold all that differs between askers: visible projects, filters and marks.
    masks = np.packbits([allowed, on_subject, context.scope.recent, context.scope.outdated])
    models = context.embedder is None, context.reranker is None
    key = (context.index.version(), hashlib.sha256(masks.tobytes()).digest(), *highlights, models)
    with _caches_lock:
        cache = _caches.setdefault(context.scope.columns, LRUCache(_RESULTS_KEPT))
        advice = cache.get(key)
    if advice is None:
        clustering, clusters = find_clusters(allowed, on_subject, highlights, context)
        advice = Entries(clustering, context).choose(clusters)
        with _caches_lock:
            cache[key] = advice
    return advice


def find_clusters(
    allowed: Mask, on_subject: Mask, highlights: Sequence[str], context: Context
) -> tuple[Clustering, list[Cluster]]:
    """Reads the likeliest lessons, and returns each rule on the subject that others repeat."""
    columns, marked = context.scope.columns, on_subject & context.scope.rules
    marked_pks = _likeliest_lessons(marked, columns, RECURRING.most_entries)
    is_short = columns.length <= RECURRING.longest_remark
    pks = _likeliest_lessons(allowed & is_short, columns, RECURRING.remarks_read)
    # Recent remarks have a share of their own, or a long history would crowd them out.
    ages = [on_subject & ~marked & each for each in (context.scope.recent, ~context.scope.recent)]
    for of_age in ages:
        pks |= _likeliest_lessons(of_age & is_short, columns, RECURRING.leads_read)
    pks |= marked_pks
    remarks = context.index.comments(pks)
    # What authors say of their own change is an explanation or a report.
    remarks = [each for each in remarks if each.pk in marked_pks or not each.by_review_author]
    rules = {pk: [whole_rule(context.index.stored_comment(pk).body)] for pk in marked_pks}
    for of_age in ages:
        leads = _leads([each for each in remarks if of_age[each.pk]])
        stored = context.index.stored_comments(each.pk for each in leads)
        for remark in leads:
            rules[remark.pk] = _rules_of(remark, stored[remark.pk].body, highlights)
    vectors = context.index.vectors(pks) if context.embedder else {}
    clustering = Clustering(Pool(remarks, vectors), context.scope, on_subject)
    return clustering, clustering.clusters(rules, marked_pks)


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


def _rules_of(remark: IndexedComment, body: str, highlights: Sequence[str]) -> list[Rule]:
    """Returns a remark's rules. If it names the subject, only those that do."""
    if remark.prior < RECURRING.least_prior or len(remark.terms) > RECURRING.longest_lead:
        return []
    rules = rules_in(body)
    if any(map(remark.terms.occurrences, highlights)):
        return [rule for rule in rules if any(map(rule.terms.occurrences, highlights))]
    return rules
