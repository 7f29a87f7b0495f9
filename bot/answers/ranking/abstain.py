"""The third stage: drops what is off the subject, which may be everything."""

from bot.answers.query.terms import Query
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import ABSTENTION, WEIGHTS
from bot.answers.ranking.features import noise_floor
from bot.knowledge.scope import Scope


def keep_relevant(ranked: list[Candidate], query: Query, scope: Scope) -> list[Candidate]:
    """Returns the candidates that are on the subject, still best first."""
    if query.phrases:
        return ranked
    # A word that no remark has speaks against the subject, the more the larger the history.
    doubt = ABSTENTION.unknown_term_doubt * sum(term.weight for term in query.unknown_terms)
    doubt *= min(1, scope.remark_count / ABSTENTION.large_history)
    best = next((candidate for candidate in ranked if candidate.margin >= doubt), None)
    if best is None:
        return []
    high = WEIGHTS["meaning"] * noise_floor(scope.remark_count) + ABSTENTION.above_noise
    near_best = ABSTENTION.share_of_best * best.score
    return [c for c in ranked if c.score >= high or (c.margin >= 0 and c.score >= near_best)]


def are_doubtful(matches: list[Candidate]) -> bool:
    """Returns whether the matches only just beat chance, and none has the whole subject."""
    return all(m.margin < ABSTENTION.sure_margin and m.coverage < 0.99 for m in matches)
