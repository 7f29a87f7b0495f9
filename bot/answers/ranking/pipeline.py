"""Runs a query through the stages: retrieve, score, re-rank and abstain."""

from dataclasses import dataclass, field

from bot.answers.context import Context
from bot.answers.query.terms import Query, without_term
from bot.answers.ranking import abstain
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import ABSTENTION, RERANKING
from bot.answers.ranking.features import compute_features, order
from bot.answers.ranking.rerank import add_reranker_features
from bot.answers.ranking.retrieve import find_neighbours, retrieve
from bot.answers.ranking.term_weights import weigh_terms
from bot.answers.ranking.weights import FittedModels
from bot.ml.arrays import Mask


@dataclass
class Ranking:
    """The outcome of one query."""

    query: Query
    candidates: list[Candidate] = field(default_factory=list)  # All of them, best first.
    matches: list[Candidate] = field(default_factory=list)  # Those that are on the subject.
    confident: bool = False
    ignored: str | None = None  # A word that had to be left out to find the matches.


def rank(query: Query, allowed: Mask, context: Context) -> Ranking:
    """Ranks the allowed remarks. Every statistic is taken from them alone."""
    ranking = _rank(query, allowed, context)
    if ranking.matches:
        return ranking
    stray = abstain.stray_term(ranking.candidates, query)
    if stray is None:
        return ranking
    # One odd word must not hide what was plainly said about the rest.
    rest = _rank(without_term(query, stray, context), allowed, context)
    if rest.confident:
        return Ranking(query, rest.candidates, rest.matches, ignored=stray.text)
    return ranking


def _rank(query: Query, allowed: Mask, context: Context) -> Ranking:
    if not query.terms:
        return Ranking(query)
    models = context.weights["words" if query.vector is None else "meaning"]
    neighbours = find_neighbours(query, allowed, context)
    weigh_terms(query, neighbours.nearest, allowed, models.term)
    candidates = retrieve(query, neighbours, allowed, context)
    if not candidates:
        return Ranking(query)
    compute_features(candidates, query, context)
    ranked = _order_and_judge(candidates, query, models)

    if context.reranker and query.vector is not None:
        models = context.weights["reranker"]
        best, rest = ranked[: RERANKING.candidates], ranked[RERANKING.candidates :]
        add_reranker_features(best, query, context.reranker, context)
        best = _order_and_judge(best, query, models)
        # The two scores have different scales, so the rest's are moved to below the best's.
        shift = best[-1].score - rest[0].score if rest else 0
        for candidate in rest:
            candidate.score += shift
        ranked = best + rest
    return _decide(Ranking(query, ranked), allowed, models)


def _order_and_judge(
    candidates: list[Candidate], query: Query, models: FittedModels
) -> list[Candidate]:
    ranked = order(candidates, models.order)
    for candidate in ranked:
        features = abstain.topic_features(candidate, ranked[0], query)
        candidate.on_topic = models.on_topic.probability(features)
    return ranked


def _decide(ranking: Ranking, allowed: Mask, models: FittedModels) -> Ranking:
    """Chooses the matches among the candidates, and says whether to trust them."""
    query, ranked = ranking.query, ranking.candidates
    features = abstain.answer_features(ranked, query, allowed)
    is_literal = bool(query.phrases) or any(map(abstain.has_whole_subject, ranked))
    bar = ABSTENTION.answerable_if_short if query.is_short else ABSTENTION.answerable
    if not is_literal and models.answerable.probability(features) < bar:
        ranking.matches = abstain.standing_out(ranked, allowed)
        return ranking
    for position, candidate in enumerate(ranked):
        least = ABSTENTION.on_topic
        if position >= ABSTENTION.candidates_judged:
            least = ABSTENTION.on_topic_further_down
        if query.phrases or abstain.has_whole_subject(candidate):
            candidate.on_topic = max(candidate.on_topic, ABSTENTION.on_topic_if_literal)
        if candidate.on_topic >= least:
            ranking.matches.append(candidate)
    ranking.confident = models.confident.probability(features) >= ABSTENTION.confident
    if not ranking.matches:
        ranking.matches, ranking.confident = ranked[:1], False
    return ranking
