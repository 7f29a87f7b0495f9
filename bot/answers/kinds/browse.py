"""Answers a question with no subject: a person, a file, a folder or a review alone."""

import numpy as np

from bot import links
from bot.answers.context import Context
from bot.answers.excerpts import ExcerptBuilder
from bot.answers.kinds.experts import answer_experts, rank_experts
from bot.answers.query.filters import select
from bot.answers.ranking.marks import apply_marks, marks_of
from bot.answers.ranking.repeats import Point, fold_repeats
from bot.answers.ranking.retrieve import Candidate, top_k
from bot.answers.request import Request, say_nothing_found
from bot.knowledge.read.comments import IndexedComment
from bot.knowledge.read.scope import RECENT_DAYS
from bot.ml.arrays import Keys, Mask
from bot.text.formatting import in_words

_REMARKS_READ = 300
_WORDS_FOR_A_REASON = 20
_NEAR_LINES = 30
_EXPERTS_NAMED = 3


def answer_browse(request: Request, context: Context) -> None:
    """Fills the answer from the remarks that the filters allow."""
    question, answer, allowed = request.question, request.answer, request.selection.allowed
    answer.subject = in_words(question.reviews or question.paths or question.authors)
    if not allowed.any():
        say_nothing_found(request, context, None, lambda: _at_any_date(request, context))
        return
    request.summarize(allowed, context.scope, names_filters=not answer.subject)
    if question.intent == "who":
        answer_experts(request, context, _recent(allowed, context))
    elif question.reviews:
        _answer_review(request, context)
    elif question.paths and not question.authors:
        _answer_path(request, context)
    else:
        answer.kind = "author"
        _show(request, context, [Point(each) for each in _newest(allowed, context)])


def _at_any_date(request: Request, context: Context) -> Keys:
    undated = request.question.model_copy(update={"since": None, "before": None})
    return np.flatnonzero(select(undated, context).allowed)


def _answer_review(request: Request, context: Context) -> None:
    request.answer.kind = "review"
    comments = main_remarks(request.selection.allowed, context)
    _show(request, context, _folded(comments, request, context))


def _answer_path(request: Request, context: Context) -> None:
    answer, allowed = request.answer, request.selection.allowed
    answer.kind = "path"
    best_of_review: dict[int, IndexedComment] = {}
    comments = _near_lines_first(main_remarks(allowed, context), request.question.paths, context)
    for comment in comments:
        best_of_review.setdefault(comment.review_pk, comment)
    _show(request, context, _folded(list(best_of_review.values()), request, context))
    if not request.offset:
        experts = rank_experts(_recent(allowed, context), context, _EXPERTS_NAMED)
        answer.people = [expert.person for expert in experts]


def _near_lines_first(
    comments: list[IndexedComment], places: list[str], context: Context
) -> list[IndexedComment]:
    """Moves the remarks near a place such as `app.py:120` to the front, the nearest first."""
    distances: dict[int, int] = {}
    for path, line in map(links.split_line, places):
        if line is None:
            continue
        for pk, stored in context.index.stored_comments([each.pk for each in comments]).items():
            if stored.line and path.removeprefix("./").lower() in (stored.path or "").lower():
                distances[pk] = min(abs(stored.line - line), distances.get(pk, _NEAR_LINES))
    return sorted(comments, key=lambda each: distances.get(each.pk, _NEAR_LINES))


def _folded(comments: list[IndexedComment], request: Request, context: Context) -> list[Point]:
    vectors = context.index.vectors(comment.pk for comment in comments)
    candidates = [Candidate(each, vectors.get(each.pk), on_topic=1) for each in comments]
    marks = marks_of(comments, context)
    return fold_repeats(apply_marks(candidates, marks), request.wanted, marks)


def _show(request: Request, context: Context, points: list[Point]) -> None:
    builder = ExcerptBuilder(context)
    request.answer.excerpts = [builder.of_point(point) for point in request.page_of(points)]


def _newest(allowed: Mask, context: Context) -> list[Candidate]:
    pks = np.flatnonzero(allowed)
    newest = top_k(pks, context.scope.columns.day[pks], _REMARKS_READ)
    comments = context.index.comments(newest)
    comments.sort(key=lambda comment: comment.created_at or "", reverse=True)
    return [Candidate(comment) for comment in comments]


def _recent(allowed: Mask, context: Context) -> list[Candidate]:
    """Returns the remarks of the last two years in which there were any."""
    days = context.scope.columns.day
    first_day = max(0, int(days[allowed].max(initial=0)) - RECENT_DAYS)
    return _newest(allowed & (days >= first_day), context)


def main_remarks(allowed: Mask, context: Context) -> list[IndexedComment]:
    """Returns the remarks with which reviewers opened threads, the likeliest lessons first."""
    columns = context.scope.columns
    pks = np.flatnonzero(allowed)
    replies_last = columns.prior(pks) - 2 * columns.is_reply[pks].astype(np.float32)
    comments = context.index.comments(top_k(pks, replies_last, _REMARKS_READ))
    openers = [c for c in comments if not (c.reply_to or c.by_review_author)]

    def sort_key(comment: IndexedComment) -> tuple[bool, float, str]:
        # A few words may look like a lesson, but leave no room for a reason.
        fullness = min(1, int(columns.length[comment.pk]) / _WORDS_FOR_A_REASON)
        return not comment.quotes, round(comment.prior * fullness, 1), comment.created_at or ""

    return sorted(openers or comments, key=sort_key, reverse=True)
