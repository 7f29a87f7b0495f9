"""The fourth stage: drops what is off the subject, which may be everything."""

import math

import numpy as np

from bot.answers.query.language import remark_languages
from bot.answers.query.terms import Query, QueryTerm
from bot.answers.ranking.config import ABSTENTION
from bot.answers.ranking.retrieve import Candidate
from bot.ml.arrays import Mask
from bot.ml.profile import Cosines
from bot.ml.weights import Features
from bot.text.languages import is_foreign

_ALL = 0.999  # Of the terms' weight, allowing for rounding.
_NEARLY_AS_MUCH = 0.6  # Of the best coverage.
_SUMMARIZED = ("meaning", "coverage", "closeness", "cross_encoder")


def has_whole_subject(candidate: Candidate) -> bool:
    """Returns whether a remark has the very words asked for, which no model may overrule."""
    features = candidate.features
    return features["coverage"] > _ALL and features["side_by_side"] > _ALL * features["closeness"]


def literal_matches(ranked: list[Candidate], query: Query) -> set[Candidate]:
    """Returns the remarks whose words decide. The models know no language but English."""
    if query.phrases:
        return set(ranked)
    found = set(filter(has_whole_subject, ranked))
    coverages = {each: each.features["coverage"] for each in ranked}
    if query.is_foreign:
        least = max(1 - _ALL, _NEARLY_AS_MUCH * max(coverages.values()))
        return found | {each for each in ranked if coverages[each] >= least}
    whole = [each for each in ranked if coverages[each] > _ALL and each not in found]
    return found | {each for each in whole if is_foreign(remark_languages(each.comment))}


def standing_out(ranked: list[Candidate], allowed: Mask, cosines: Cosines) -> list[Candidate]:
    """Returns the remarks that, in a small history, are nearer in meaning than chance explains."""
    remarks = max(int(np.count_nonzero(allowed)), ABSTENTION.tiny_history)
    if remarks > ABSTENTION.small_history:
        return []
    least = cosines.by_chance * math.sqrt(2 * math.log(remarks))
    with_vectors = [each for each in ranked if each.vector is not None]
    return [each for each in with_vectors if each.features["meaning"] >= least]


def topic_features(candidate: Candidate, best: Candidate, query: Query) -> Features:
    """Returns what hints at whether one candidate is on the subject."""
    return candidate.features | {
        "behind_best": best.score - candidate.score,
        "short_query": float(query.is_short),
    }


def answer_features(ranked: list[Candidate], query: Query, allowed: Mask) -> Features:
    """Returns what hints at whether the best candidates answer the question."""
    first = ranked[: ABSTENTION.candidates_judged]
    features = {}
    for name in _SUMMARIZED:
        if name in first[0].features:
            features[f"best_{name}"] = max(each.features[name] for each in first)
    scores = [each.score for each in first]
    # Among more remarks, an unrelated one is likelier to look right by chance.
    size = math.log1p(np.count_nonzero(allowed)) / math.log(ABSTENTION.large_history)
    size = min(size, ABSTENTION.largest_size)
    unmatched = [term for term in query.terms if not _is_in_any(term, first)]
    unknown = [term for term in unmatched if not allowed[term.postings].any()]
    return features | {
        "best_score": max(scores),
        "third_score": min(scores[:3]),
        "history_size": size,
        "few_terms": 1 / math.sqrt(len(query.terms)),
        "unknown_terms": size**2 * sum(term.weight for term in unknown),
    }


def stray_term(ranked: list[Candidate], query: Query) -> QueryTerm | None:
    """Returns the one term that may be keeping the rest of a query from being answered."""
    first = ranked[: ABSTENTION.candidates_judged]
    if len(query.terms) <= ABSTENTION.fewest_terms_left or not first:
        return None
    if len(query.unknown_terms) > 1:
        return None
    unmatched = query.unknown_terms or [t for t in query.terms if not _is_in_any(t, first)]
    return max(unmatched, key=lambda term: term.weight, default=None)


def _is_in_any(term: QueryTerm, candidates: list[Candidate]) -> bool:
    either = [term, *term.alternatives]
    return any(
        each.count_in(candidate.comment.terms) for each in either for candidate in candidates
    )
