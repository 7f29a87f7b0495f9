"""Answers with the remarks on a subject in another order: the latest first, or examples first."""

import numpy as np

from bot.answers.context import Context
from bot.answers.excerpts import ExcerptBuilder
from bot.answers.kinds.changes import changes_on_subject
from bot.answers.kinds.search import answer_search, rank_questions
from bot.answers.query.terms import heading_of
from bot.answers.ranking.abstain import has_whole_subject
from bot.answers.ranking.repeats import Point
from bot.answers.ranking.retrieve import Candidate
from bot.answers.request import Request
from bot.models import Excerpt
from bot.text.spans import blocks_of

# Once relevance no longer orders them, a remark must be nearly as likely on the subject as any.
_SHARE_OF_BEST, _SHARE_WITHOUT_RERANKER = 0.85, 0.5
_FIRST_SEEN = 3
_MOST_EXAMPLES = 12


def answer_reordered(request: Request, context: Context) -> None:
    """Fills the answer in the question's order, or in the usual one if no remark is sure."""
    question, answer, allowed = request.question, request.answer, request.selection.allowed
    rankings = rank_questions(question, allowed, context)
    recent = allowed & context.scope.recent
    if question.order == "latest" and 0 < recent.sum() < allowed.sum():
        # Many old remarks may have kept the few recent ones from being candidates.
        rankings += rank_questions(question, recent, context)
    # Where a remark was judged twice, the verdict among all remarks stands.
    matches = {
        m.comment.pk: m for each in reversed(rankings) if each.confident for m in each.matches
    }
    best = max((each.on_topic for each in matches.values()), default=0)
    share = _SHARE_OF_BEST if context.reranker else _SHARE_WITHOUT_RERANKER
    # What the usual answer shows, in the very words, must not go missing from this one.
    seen = list(filter(has_whole_subject, rankings[0].matches[:_FIRST_SEEN]))
    sure = [each for each in matches.values() if each.on_topic >= share * best or each in seen]
    if not sure:
        answer_search(request, context)
        return
    query, builder = rankings[0].query, ExcerptBuilder(context)
    answer.subject, answer.highlights = heading_of(query), query.highlights()
    request.summarize(np.array([each.comment.pk for each in sure]), context.scope)
    if question.order == "latest":
        points = _latest_first(sure, request.wanted, builder)
        answer.excerpts = [builder.of_point(each, query) for each in request.page_of(points)]
        answer.summary = f"latest first: {answer.summary}"
        if not request.offset:
            answer.changes = changes_on_subject(query, question, context, is_alone=False)
        return
    excerpts = [builder.of_point(Point(each), query) for each in sure[:_MOST_EXAMPLES]]
    answer.excerpts = list(request.page_of(sorted(excerpts, key=_shows_code, reverse=True)))
    if not any(any(_shows_code(each)[1:]) for each in answer.excerpts):
        request.notify("I found no remark on this that shows code.")


def _latest_first(matches: list[Candidate], count: int, builder: ExcerptBuilder) -> list[Point]:
    """Returns the latest remark of each thread. None folds, since each date tells something."""
    points: list[Point] = []
    for match in sorted(matches, key=lambda each: each.comment.created_at or "", reverse=True):
        if len(points) == count:
            break
        if not any(builder.threads.share(match.comment, each.lead.comment) for each in points):
            points.append(Point(match, is_newest=not points and bool(match.comment.created_at)))
    return points


def _shows_code(excerpt: Excerpt) -> tuple[bool, bool, bool]:
    """Says if it still holds, if the reviewer wrote code, and if the commented lines are known."""
    has_block = any(block.code for block in blocks_of(excerpt.text))
    return excerpt.standing != "outdated", has_block, bool(excerpt.code)
