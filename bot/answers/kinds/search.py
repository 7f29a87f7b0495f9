"""Answers a question that has a subject. This is the path through the ranking's stages."""

import numpy as np

from bot.answers.context import Context
from bot.answers.excerpts.build import ExcerptBuilder
from bot.answers.kinds.changes import changes_on_subject
from bot.answers.kinds.experts import answer_experts
from bot.answers.kinds.nothing import say_nothing_found
from bot.answers.query.terms import Query, build_query
from bot.answers.ranking import abstain
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import RETRIEVAL
from bot.answers.ranking.diversify import diversify
from bot.answers.ranking.features import score
from bot.answers.ranking.retrieve import retrieve
from bot.answers.request import Request


def answer_search(request: Request, context: Context) -> None:
    """Fills the answer with the best remarks on the subject, or with who made them."""
    question, answer = request.question, request.answer
    query = build_query(question.topic, question.phrases, context)
    answer.subject, answer.highlights = query.text, query.highlights()
    for typed, corrected in query.corrections.items():
        request.notify(f'I read "{typed}" as "{corrected}".')

    candidates = retrieve(query, request.selection.allowed, context)
    ranked = score(candidates, query, context.scope)
    matches = abstain.keep_relevant(ranked, query, context.scope)
    if matches:
        _show_matches(request, context, query, matches)
    else:
        say_nothing_found(request, context, query)

    if question.intent != "who" and not request.offset:
        answer.changes = changes_on_subject(query, question, context, is_alone=not answer.excerpts)
        answer.projects = sorted({*answer.projects, *(c.project for c in answer.changes)})
    if context.model_problem and query.terms:
        request.notify(f"Searched by words alone. {context.model_problem}")


def _show_matches(
    request: Request, context: Context, query: Query, matches: list[Candidate]
) -> None:
    if abstain.are_doubtful(matches):
        request.notify("No remark has all of these words; these are the nearest.")
    request.summarize(np.array([match.comment.pk for match in matches]), context.scope)
    if len(matches) >= RETRIEVAL.uncounted_from:
        request.answer.summary = f"At least {request.answer.summary}"
    if request.question.intent == "who":
        answer_experts(request, context, matches, query)
        return
    builder = ExcerptBuilder(context)
    groups = diversify(matches, request.wanted, builder.threads)
    request.answer.excerpts = [builder.of_group(g, query) for g in request.page_of(groups)]
