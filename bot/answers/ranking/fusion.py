"""Widens a search with further phrases, and merges the results by reciprocal rank fusion."""

from collections.abc import Sequence
from dataclasses import replace

from bot import limits
from bot.answers.context import Context
from bot.answers.query.subject import split_questions
from bot.answers.query.terms import build_query
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import FUSION
from bot.answers.ranking.pipeline import Ranking, rank
from bot.ml.arrays import Mask


def rank_phrases(
    phrases: Sequence[str], required: list[str], allowed: Mask, context: Context
) -> list[Ranking]:
    """Searches for each phrase, without the cross-encoder. A phrase is never read as a filter."""
    quick = replace(context, reranker=None)
    rankings = []
    for phrase in phrases:
        sentences = split_questions(phrase[: limits.QUESTION_CHARACTERS])[0]
        rankings.append(rank(build_query(sentences, required, quick), allowed, quick))
    return rankings


def fuse(lists: list[list[Candidate]]) -> list[Candidate]:
    """Returns the candidates of all lists, first those that stand high in several."""
    fused: dict[int, Candidate] = {}
    for candidates in lists:
        for position, candidate in enumerate(candidates):
            first_seen = fused.setdefault(candidate.comment.pk, replace(candidate, score=0))
            first_seen.score += FUSION.damping / (FUSION.damping + position)
            first_seen.on_topic = max(first_seen.on_topic, candidate.on_topic)
    return sorted(fused.values(), key=lambda candidate: -candidate.score)
