"""Runs a query through the stages (retrieve, score, re-rank, abstain), and merges rankings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot import limits
from bot.answers.context import Context
from bot.answers.query.subject import split_questions
from bot.answers.query.terms import Query, build_query, without_term
from bot.answers.ranking import abstain
from bot.answers.ranking.config import ABSTENTION, FUSION
from bot.answers.ranking.features import compute_features, order, weigh_terms
from bot.answers.ranking.rerank import read_best
from bot.answers.ranking.retrieve import Candidate, find_neighbours, retrieve
from bot.ml.arrays import Mask
from bot.ml.profile import Cosines
from bot.ml.weights import FittedModels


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
    shorter = without_term(query, stray, context)
    rest = _rank(shorter, allowed, replace(context, reranker=None))
    if rest.confident and context.reranker:  # Few get this far, which spares a second reading.
        rest = _rank(shorter, allowed, context)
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

    if context.reranker and query.vector is not None and not query.is_foreign:
        is_ours = context.reranker.profile.adapter is not None
        models = context.weights["reranker" if is_ours else "other_reranker"]
        best = read_best(ranked, query, context.reranker, context)
        rest = ranked[len(best) :]
        best = _order_and_judge(best, query, models)
        # The two scores have different scales, so the rest's are moved to below the best's.
        shift = best[-1].score - rest[0].score if rest else 0
        for candidate in rest:
            candidate.score += shift
        ranked = best + rest
    return _decide(Ranking(query, ranked), allowed, models, context.cosines)


def _order_and_judge(
    candidates: list[Candidate], query: Query, models: FittedModels
) -> list[Candidate]:
    ranked = order(candidates, models.order)
    for candidate in ranked:
        features = abstain.topic_features(candidate, ranked[0], query)
        candidate.on_topic = models.on_topic.probability(features)
    return ranked


def _decide(ranking: Ranking, allowed: Mask, models: FittedModels, cosines: Cosines) -> Ranking:
    """Chooses the matches among the candidates, and says whether to trust them."""
    query, ranked = ranking.query, ranking.candidates
    features = abstain.answer_features(ranked, query, allowed)
    literal = abstain.literal_matches(ranked, query)
    if not literal and models.answerable.score(features) < 0:
        ranking.matches = abstain.standing_out(ranked, allowed, cosines)
        return ranking
    for position, candidate in enumerate(ranked):
        least = ABSTENTION.on_topic
        if position >= ABSTENTION.candidates_judged:
            least = ABSTENTION.on_topic_further_down
        if candidate in literal:
            candidate.on_topic = max(candidate.on_topic, ABSTENTION.on_topic_if_literal)
        elif query.is_foreign and query.vector is None:
            continue  # What little it shares with the question may be mere grammar.
        if candidate.on_topic >= least:
            ranking.matches.append(candidate)
    ranking.confident = models.confident.probability(features) >= ABSTENTION.confident
    if not ranking.matches:
        ranking.matches, ranking.confident = ranked[:1], False
    return ranking


def rank_wordings(
    wordings: Sequence[str], phrases: list[str], allowed: Mask, context: Context
) -> list[Ranking]:
    """Searches for each wording, without the cross-encoder. None is read as a filter."""
    quick = replace(context, reranker=None)
    rankings = []
    for wording in wordings:
        sentences = split_questions(wording[: limits.QUESTION_CHARACTERS])[0]
        rankings.append(rank(build_query(sentences, phrases, quick), allowed, quick))
    return rankings


def fuse(lists: list[list[Candidate]]) -> list[Candidate]:
    """Returns the candidates of all lists, in the order of reciprocal rank fusion."""
    fused: dict[int, Candidate] = {}
    for candidates in lists:
        for position, candidate in enumerate(candidates):
            first_seen = fused.setdefault(candidate.comment.pk, replace(candidate, score=0))
            first_seen.score += FUSION.damping / (FUSION.damping + position)
            first_seen.on_topic = max(first_seen.on_topic, candidate.on_topic)
    return sorted(fused.values(), key=lambda candidate: -candidate.score)
