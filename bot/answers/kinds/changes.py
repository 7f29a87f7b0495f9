"""Finds the changes whose own title or description is on a question's subject."""

from dataclasses import dataclass

from bot.answers.context import Context
from bot.answers.query.spelling import Variant
from bot.answers.query.terms import Query
from bot.knowledge.read.changes import IndexedChange
from bot.models import Change, Question

_ENOUGH_COVERAGE = 0.5
_NEARLY_ALL = 0.8
_DESCRIBED_COVERAGE = 0.7  # For a description with all the terms in one sentence.
_MOST_COMPARED = 6
_SHARE_OF_BEST = 0.85
_MOST_SHOWN = 2


@dataclass
class _ScoredChange:
    change: Change
    score: float


def changes_on_subject(
    query: Query, question: Question, context: Context, *, is_alone: bool
) -> list[Change]:
    """Returns the best few changes on the subject, merged and recent ones first.

    `is_alone` says that no remark was found. Only a close match is then worth naming.
    """
    if not query.terms or question.authors or question.reviews or question.paths:
        return []
    least = _NEARLY_ALL if is_alone else _ENOUGH_COVERAGE
    projects = {context.scope.projects[pk] for pk in context.names.project_keys(question.projects)}
    scored = []
    for found in _retrieve(query, context):
        coverage = _coverage(found, query)
        if coverage >= least and _passes_filters(found.change, question, projects):
            scored.append(_ScoredChange(found.change, coverage))
    scored.sort(key=lambda each: (round(each.score, 1), _sort_key(each.change)), reverse=True)
    scored = _with_title_meaning(scored[:_MOST_COMPARED], query, context)
    best = max((each.score for each in scored), default=0)
    good = [each.change for each in scored if each.score >= _SHARE_OF_BEST * best]
    return sorted(good, key=_sort_key, reverse=True)[:_MOST_SHOWN]


def _retrieve(query: Query, context: Context) -> list[IndexedChange]:
    # A title that covers enough of the subject has at least one of its heaviest terms.
    in_title: list[Variant] = []
    remaining = 1.0
    for term in sorted(query.terms, key=lambda term: -term.weight):
        if remaining >= _ENOUGH_COVERAGE:
            in_title += term.variants
        remaining -= term.weight
    if not query.bigrams:
        return context.changes.matching(in_title, [])
    return context.changes.matching(in_title, [term.variants for term in query.terms])


def _coverage(found: IndexedChange, query: Query) -> float:
    in_title = query.coverage(found.title)
    terms_in_title = sum(bool(term.count_in(found.title)) for term in query.terms)
    # One word of several is not the subject, unless the others hardly matter.
    if terms_in_title < 2 and in_title < _NEARLY_ALL:
        in_title = 0
    sentences = [term.sentences_in(found.description) for term in query.terms]
    if len(sentences) > 1 and set.intersection(*sentences):
        return max(in_title, _DESCRIBED_COVERAGE)
    return in_title


def _with_title_meaning(
    scored: list[_ScoredChange], query: Query, context: Context
) -> list[_ScoredChange]:
    """Adds each title's cosine to its score, and drops the titles that mean something else."""
    if not scored or context.embedder is None or query.vector is None:
        return scored
    cosines = context.embedder.encode([each.change.title or "" for each in scored]) @ query.vector
    return [
        _ScoredChange(each.change, each.score + cosine)
        for each, cosine in zip(scored, cosines.tolist(), strict=True)
        if cosine >= context.cosines.title_on_subject
    ]


def _sort_key(change: Change) -> tuple[bool, float]:
    closed_at = change.closed_at.timestamp() if change.closed_at else 0
    return change.state == "merged", closed_at


def _passes_filters(change: Change, question: Question, projects: set[str]) -> bool:
    if question.projects and change.project not in projects:
        return False
    if not change.closed_at:
        return not (question.since or question.before)
    day = change.closed_at.date()
    if question.since and day < question.since:
        return False
    return not question.before or day < question.before
