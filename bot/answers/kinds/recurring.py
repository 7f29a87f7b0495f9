"""Answers with the advice that recurs across reviews. bot/answers/advice finds it."""

import numpy as np

from bot.answers.advice.clusters import Advice
from bot.answers.advice.find import find_advice
from bot.answers.context import Context
from bot.answers.excerpts.build import ExcerptBuilder
from bot.answers.kinds.nothing import say_nothing_found
from bot.answers.query.heading import heading_of
from bot.answers.query.subject import split_questions
from bot.answers.query.terms import Query, build_query
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import RECURRING
from bot.answers.ranking.grouping import Group
from bot.answers.ranking.retrieve import top_k
from bot.answers.ranking.term_weights import weigh_terms
from bot.answers.request import Request
from bot.ml.arrays import Mask
from bot.models import Excerpt, Question
from bot.text.formatting import in_words
from bot.text.terms import bare_terms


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
    advice = find_advice(allowed, on_subject, answer.highlights, context)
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
            on_subject[pk] |= vector @ query.vector >= RECURRING.subject_cosine
    for phrase in filter(None, map(bare_terms, query.phrases)):
        has_phrase = np.zeros_like(on_subject)
        has_phrase[context.index.matching([phrase])] = True
        on_subject &= has_phrase
    return allowed & on_subject


def _excerpt(advice: Advice, builder: ExcerptBuilder) -> Excerpt:
    excerpt = builder.of_group(Group(Candidate(advice.lead), advice.repeats, theme=advice.theme))
    excerpt.text = advice.text
    return excerpt
