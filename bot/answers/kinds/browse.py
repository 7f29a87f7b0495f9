"""Answers a question with no subject: a person, a file, a folder or a review alone."""

import numpy as np

from bot import links
from bot.answers.context import Context
from bot.answers.excerpts.build import ExcerptBuilder
from bot.answers.kinds.experts import answer_experts, rank_experts
from bot.answers.kinds.nothing import say_nothing_found
from bot.answers.query.filters import select
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import BROWSING, EXPERTS
from bot.answers.ranking.grouping import Group, group_repeats
from bot.answers.ranking.marks import apply_marks
from bot.answers.ranking.retrieve import top_k
from bot.answers.request import Request
from bot.knowledge.read.comments import IndexedComment
from bot.ml.arrays import Keys, Mask
from bot.text.formatting import in_words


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
        _show(request, context, [Group(each) for each in _newest(allowed, context)])


def _at_any_date(request: Request, context: Context) -> Keys:
    undated = request.question.model_copy(update={"since": None, "before": None})
    return np.flatnonzero(select(undated, context).allowed)


def _answer_review(request: Request, context: Context) -> None:
    request.answer.kind = "review"
    comments = weightiest(request.selection.allowed, context)
    _show(request, context, _grouped(comments, request, context))


def _answer_path(request: Request, context: Context) -> None:
    answer, allowed = request.answer, request.selection.allowed
    answer.kind = "path"
    best_of_review: dict[int, IndexedComment] = {}
    comments = _near_lines_first(weightiest(allowed, context), request.question.paths, context)
    for comment in comments:
        best_of_review.setdefault(comment.review_pk, comment)
    _show(request, context, _grouped(list(best_of_review.values()), request, context))
    if not request.offset:
        experts = rank_experts(_recent(allowed, context), context, EXPERTS.named_under_a_path)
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
                distances[pk] = min(abs(stored.line - line), distances.get(pk, BROWSING.near_lines))
    return sorted(comments, key=lambda each: distances.get(each.pk, BROWSING.near_lines))


def _grouped(comments: list[IndexedComment], request: Request, context: Context) -> list[Group]:
    vectors = context.index.vectors(comment.pk for comment in comments)
    candidates = [Candidate(each, vectors.get(each.pk), on_topic=1) for each in comments]
    return group_repeats(apply_marks(candidates, context.scope), request.wanted)


def _show(request: Request, context: Context, groups: list[Group]) -> None:
    builder = ExcerptBuilder(context)
    request.answer.excerpts = [builder.of_group(group) for group in request.page_of(groups)]


def _newest(allowed: Mask, context: Context) -> list[Candidate]:
    pks = np.flatnonzero(allowed)
    newest = top_k(pks, context.scope.columns.day[pks], BROWSING.remarks_read)
    comments = context.index.comments(newest)
    comments.sort(key=lambda comment: comment.created_at or "", reverse=True)
    return [Candidate(comment) for comment in comments]


def _recent(allowed: Mask, context: Context) -> list[Candidate]:
    """Returns the remarks of the last two years in which there were any."""
    days = context.scope.columns.day
    first_day = max(0, int(days[allowed].max(initial=0)) - BROWSING.recent_days)
    return _newest(allowed & (days >= first_day), context)


def weightiest(allowed: Mask, context: Context) -> list[IndexedComment]:
    """Returns the remarks with which reviewers opened threads, the weightiest first."""
    columns = context.scope.columns
    pks = np.flatnonzero(allowed)
    replies_last = columns.prior(pks) - 2 * columns.is_reply[pks].astype(np.float32)
    comments = context.index.comments(top_k(pks, replies_last, BROWSING.remarks_read))
    openers = [c for c in comments if not (c.reply_to or c.by_review_author)]

    def sort_key(comment: IndexedComment) -> tuple[bool, float, str]:
        # A few words may look like a lesson, but leave no room for a reason.
        fullness = min(1, int(columns.length[comment.pk]) / BROWSING.words_for_a_reason)
        return not comment.quotes, round(comment.prior * fullness, 1), comment.created_at or ""

    return sorted(openers or comments, key=sort_key, reverse=True)
