"""Answers a question that has a subject."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, zip_longest

import numpy as np

from bot.answers.context import Context
from bot.answers.excerpts import ExcerptBuilder
from bot.answers.kinds.changes import changes_on_subject
from bot.answers.kinds.experts import answer_experts
from bot.answers.query.cleaning import clean_message
from bot.answers.query.language import other_language
from bot.answers.query.subject import split_questions, strip_question_words
from bot.answers.query.terms import Query, build_query, heading_of
from bot.answers.ranking.abstain import has_whole_subject
from bot.answers.ranking.config import FUSION, RETRIEVAL
from bot.answers.ranking.diversify import diversify
from bot.answers.ranking.picking import pick, picked_points
from bot.answers.ranking.pipeline import Ranking, fuse, rank, rank_wordings
from bot.answers.ranking.repeats import Point
from bot.answers.ranking.retrieve import Candidate
from bot.answers.request import Request, say_nothing_found
from bot.errors import LanguageModelError
from bot.ml.arrays import Keys, Mask
from bot.models import Question
from bot.text.formatting import in_words


@dataclass
class _Result:
    """A point to show, and the query that found it."""

    point: Point
    query: Query


def answer_search(request: Request, context: Context) -> None:
    """Fills the answer with the best remarks on the subject, or with who made them."""
    question, answer = request.question, request.answer
    rankings = rank_questions(question, request.selection.allowed, context)
    if question.phrases and not _matches_of(rankings):
        rankings = _near_phrases(request, context) or rankings
    query = rankings[0].query
    _name_subject(request, rankings)
    answer.picked = _picks(request, rankings, context)
    if answer.picked is None:
        found = _show_matches(request, rankings, context)
    else:
        found = _show_picks(request, answer.picked, rankings, context)
    if not found:
        say_nothing_found(request, context, query, partial(_without_filters, question, context))
    if not found or (query.is_foreign and query.unknown_terms):
        _explain_language(request, query, context)
    if question.intent != "who" and not request.offset:
        answer.changes = changes_on_subject(query, question, context, is_alone=not found)
        answer.projects = sorted({*answer.projects, *(c.project for c in answer.changes)})
    if context.model_problem and query.terms:
        request.notify(f"Searched by words alone. {context.model_problem}")


def rank_questions(question: Question, allowed: Mask, context: Context) -> list[Ranking]:
    """Ranks the allowed remarks for each question in a message."""
    questions = split_questions(clean_message(question.topic) or question.topic)
    queries = [build_query(sentences, question.phrases, context) for sentences in questions]
    rankings = [rank(query, allowed, context) for query in queries]
    widened = rank_wordings(context.wordings, question.phrases, allowed, context)
    for ranking in rankings if widened else []:
        ranking.matches = fuse([each.matches for each in [ranking, *widened]])
        ranking.confident = any(each.confident for each in [ranking, *widened])
    return rankings


def _near_phrases(request: Request, context: Context) -> list[Ranking]:
    """Ranks by the words of quotations that no remark has, such as a pasted error message."""
    question = request.question
    quoted = in_words([f'"{phrase}"' for phrase in question.phrases], "and")
    request.notify(f"No remark that I searched has {quoted} as typed.")
    whole, alone = question.topic.replace('"', ""), " ".join(question.phrases)
    if strip_question_words(whole) == alone:
        return []  # Nothing but the very words was asked for.
    for topic in (whole, alone):
        rankings = rank_questions(Question(topic=topic), request.selection.allowed, context)
        if _matches_of(rankings):
            return [replace(ranking, confident=False) for ranking in rankings]
    return []


def _name_subject(request: Request, rankings: list[Ranking]) -> None:
    queries = [ranking.query for ranking in rankings]
    request.answer.subject = "; ".join(map(heading_of, queries))
    request.answer.highlights = sorted({each for q in queries for each in q.highlights()})
    for query in queries:
        request.notify_corrections(query.corrections)


def _explain_language(request: Request, query: Query, context: Context) -> None:
    """Says so, if the remarks are in another language than the question."""
    language = other_language(query.languages, request.selection.allowed, context.index)
    if language:
        request.notify(
            "The question seems to be in another language than the remarks, "
            f"which are mostly in {language}. I do not translate."
        )


def _picks(request: Request, rankings: list[Ranking], context: Context) -> list[int] | None:
    """Returns what a language model picks or has picked, or None if the local order stands."""
    if context.picked is not None:
        return list(context.picked)
    allowed = request.selection.allowed
    if context.picker is None or request.question.intent == "who":
        return None
    if not (allowed & context.sendable).any():
        return None
    try:
        return pick(context.picker, request.question, rankings, allowed, context)
    except LanguageModelError as error:
        request.notify(f"{error} I searched without it.")
        return None


def _show_matches(request: Request, rankings: list[Ranking], context: Context) -> bool:
    """Shows the local ranking's matches. Returns whether there are any."""
    matches = _matches_of(rankings)
    if not matches:
        return False
    answer = request.answer
    answer.confident = any(ranking.confident for ranking in rankings)
    for ranking in rankings:
        if not ranking.matches:
            request.notify(f'I found nothing on "{heading_of(ranking.query)}".')
        elif ranking.ignored:
            request.notify(f'I left out the word "{ranking.ignored}".')
    request.summarize(_keys(matches), context.scope)
    if len(matches) >= RETRIEVAL.uncounted_from:
        answer.summary = f"At least {answer.summary}"
    if request.question.intent == "who":
        # To name people, it is enough that they spoke on the subject.
        answer.confident = answer.confident or any(map(has_whole_subject, matches))
        answer_experts(request, context, matches, rankings[0].query)
        return True
    builder = ExcerptBuilder(context)
    results = _take_turns(rankings, request.wanted, builder, context)
    answer.excerpts = [builder.of_point(r.point, r.query) for r in request.page_of(results)]
    return True


def _show_picks(
    request: Request, picked: list[int], rankings: list[Ranking], context: Context
) -> bool:
    """Shows the picks, and on later pages the other candidates. Returns whether there are any."""
    points = picked_points(picked, rankings, request.selection.allowed, context)
    if not points:
        return False
    answer, builder = request.answer, ExcerptBuilder(context)
    shown = {each.pk for point in points for each in [point.lead.comment, *point.repeats]}
    request.summarize(np.array(sorted(shown)), context.scope)
    unpicked = []
    for ranking in rankings:
        rest = [c for c in ranking.candidates[: FUSION.unpicked] if c.comment.pk not in shown]
        unpicked.append(replace(ranking, matches=rest))
    # What was not picked starts on a page of its own.
    results: list[_Result | None] = [_Result(point, rankings[0].query) for point in points]
    results += [None] * (-len(results) % request.limit)
    answer.confident = request.offset < len(points)
    others = _take_turns(unpicked, request.wanted, builder, context)
    page = request.page_of([*results, *others])
    answer.excerpts = [builder.of_point(each.point, each.query) for each in page if each]
    if others and not answer.confident:
        request.summarize(_keys(_matches_of(unpicked)), context.scope)
        answer.summary = f"Not picked: {answer.summary}"
    return True


def _take_turns(
    rankings: list[Ranking], count: int, builder: ExcerptBuilder, context: Context
) -> list[_Result]:
    """Returns the first result for each question, then the second for each, and so on."""
    lists = []
    for ranking in rankings:
        points = diversify(ranking.matches, count, builder.threads, context)
        lists.append([_Result(point, ranking.query) for point in points])
    results: dict[int, _Result] = {}
    for result in chain.from_iterable(zip_longest(*lists)):
        if result:
            results.setdefault(result.point.lead.comment.pk, result)
    return list(results.values())


def _without_filters(question: Question, context: Context) -> Keys:
    return _keys(_matches_of(rank_questions(question, context.scope.remarks, context)))


def _matches_of(rankings: list[Ranking]) -> list[Candidate]:
    return list({m.comment.pk: m for ranking in rankings for m in ranking.matches}.values())


def _keys(matches: list[Candidate]) -> Keys:
    return np.array([match.comment.pk for match in matches], np.int64)
