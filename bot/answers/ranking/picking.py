"""An optional stage: a team's own language model widens the search, and picks among the results.

Only comments' keys come out of it, so nothing that the model wrote can reach an answer.
"""

from bot.answers.context import Context
from bot.answers.passages import select_passage
from bot.answers.query.terms import Query
from bot.answers.ranking.config import FUSION
from bot.answers.ranking.later_word import later_word_first
from bot.answers.ranking.marks import apply_marks, marks_of, outdated_keys
from bot.answers.ranking.pipeline import Ranking, fuse, rank_wordings
from bot.answers.ranking.repeats import Point, fold_repeats
from bot.answers.ranking.retrieve import Candidate
from bot.ml.arrays import Mask
from bot.ml.llm import MOST_CANDIDATES, ChatModel
from bot.models import Question

_CODE_CHARACTERS = 100


def pick(
    picker: ChatModel, question: Question, rankings: list[Ranking], allowed: Mask, context: Context
) -> list[int]:
    """Returns the keys of the remarks to show, best first. Raises LanguageModelError."""
    sendable = allowed & context.sendable
    session = picker.start()
    # The question as typed: a corrected spelling may come from a restricted project.
    wordings = session.wordings(question.topic)
    widened = rank_wordings(wordings, question.phrases, sendable, context)
    fused = fuse([ranking.candidates for ranking in rankings + widened])
    # The wordings are not re-ranked, and must not outvote the question that is.
    best = fuse([ranking.candidates[: FUSION.reranked] for ranking in rankings])
    distinct = {each.comment.pk: each for each in best + fused}
    offered = [each for pk, each in distinct.items() if sendable[pk]][: FUSION.folded]
    leads = [point.lead for point in fold_repeats(offered, MOST_CANDIDATES, {})]
    picks = []
    if leads:
        texts = [_text_of(lead, rankings[0].query, context) for lead in leads]
        picks = [leads[number].comment.pk for number in session.picks(question.topic, texts)]
    return _with_local_results(picks, rankings, context)


def picked_points(
    picked: list[int], rankings: list[Ranking], allowed: Mask, context: Context
) -> list[Point]:
    """Returns a point for each picked remark that the asker may still see, in order."""
    pks = [pk for pk in picked if 0 < pk < len(allowed) and allowed[pk]]
    vectors = context.index.vectors(pks)
    leads = {c.pk: Candidate(c, vectors.get(c.pk)) for c in context.index.comments(pks)}
    others = {match.comment.pk: match for ranking in rankings for match in ranking.matches}
    marks = marks_of([each.comment for each in (leads | others).values()], context)
    outdated = outdated_keys(marks)
    points = [Point(others.pop(pk, leads[pk]), mark=marks.get(pk)) for pk in dict.fromkeys(pks)]
    points.sort(key=lambda point: point.lead.comment.pk in outdated)
    for other in others.values():
        for point in points:
            if point.takes(other, marks.get(other.comment.pk)):
                point.repeats.append(other.comment)
                break
    later_word_first(points, [], context)
    return points


def _text_of(candidate: Candidate, query: Query, context: Context) -> str:
    comment = context.index.stored_comment(candidate.comment.pk)
    text = select_passage(comment.body, query, context.embedder, own=candidate.comment.terms)
    code = comment.last_code_line()[:_CODE_CHARACTERS]
    return f"{text}\n(on: {code})" if code else text


def _with_local_results(picks: list[int], rankings: list[Ranking], context: Context) -> list[int]:
    """Adds what the model cannot judge: remarks that were kept from it, and maintainers' marks."""
    scope = context.scope
    rules, withheld = [], []
    for ranking in rankings:
        first = apply_marks(ranking.matches, scope.marks)[: FUSION.local_results]
        for pk in [match.comment.pk for match in first] if ranking.confident else []:
            if scope.rules[pk]:
                rules.append(pk)
            elif not context.sendable[pk]:
                withheld.append(pk)
    merged = dict.fromkeys([*rules, *picks[:1], *withheld, *picks[1:]])
    return sorted(merged, key=lambda pk: not scope.rules[pk])
