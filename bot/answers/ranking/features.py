"""The second stage: computes each candidate's named features, and a score from them."""

import math
from collections import defaultdict

from bot.answers.query.terms import Query, QueryTerm
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import ABSTENTION, COSINES, SCORING, WEIGHTS
from bot.knowledge.scope import Scope
from bot.text.terms import Terms


def score(candidates: list[Candidate], query: Query, scope: Scope) -> list[Candidate]:
    """Scores the candidates, and returns them best first."""
    for candidate in candidates:
        _score(candidate, query, scope)
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.comment.pk))


def noise_floor(remarks: int) -> float:
    """Returns about the highest cosine that one of so many unrelated remarks gets by chance."""
    return COSINES.noise_floor * math.sqrt(2 * math.log(max(remarks, 30)))


def _score(candidate: Candidate, query: Query, scope: Scope) -> None:
    comment = candidate.comment
    length = int(scope.columns.length[comment.pk])
    damping = SCORING.saturation * (1 + length / SCORING.usual_length)
    words = coverage = 0.0
    present, absent = list[QueryTerm](), list[QueryTerm]()
    for term in query.terms:
        count = term.count_in(comment.terms)
        in_code = SCORING.term_in_code * bool(term.count_in(comment.context))
        words += term.weight * (bool(count) + count / (count + damping) + in_code) / 2
        if count:
            coverage += term.weight
            present.append(term)
        else:
            coverage += term.weight * in_code
            absent.append(term)
    closeness = _closeness(comment.terms, present, query)
    floor = noise_floor(scope.remark_count)
    if query.vector is not None and candidate.vector is not None:
        meaning = float(candidate.vector @ query.vector)
        senses = [float(candidate.vector @ t.vector) for t in absent if t.vector is not None]
        wholeness = max(0, min([1, *(sense / COSINES.word_in_remark for sense in senses)]))
    else:
        # Too short for a vector, or not embedded yet: its words have to speak for it.
        meaning = SCORING.meaning_without_vector * floor * coverage
        wholeness = float(not absent)
    substance = (1 - SCORING.reviewer_share) * comment.prior
    substance += SCORING.reviewer_share * (not comment.by_review_author)
    candidate.features = {
        "words": words,
        "closeness": closeness,
        "wholeness": wholeness,
        "meaning": meaning,
        "substance": substance,
    }
    candidate.score = sum(WEIGHTS[name] * value for name, value in candidate.features.items())
    candidate.coverage = coverage
    evidence = meaning + ABSTENTION.coverage_evidence * coverage**2
    candidate.margin = evidence + ABSTENTION.closeness_evidence * closeness - floor
    # A remark that has the very phrase is on the subject, whatever else it is mostly about.
    if closeness > 0.99 or query.phrases:
        candidate.margin = max(candidate.margin, 0)


def _closeness(prose: Terms, present: list[QueryTerm], query: Query) -> float:
    by_sentence: defaultdict[int, float] = defaultdict(float)
    for term in present:
        for sentence in term.sentences_in(prose):
            by_sentence[sentence] += term.weight
    in_one_sentence = max(by_sentence.values(), default=0)
    if not query.bigrams:
        return in_one_sentence
    side_by_side = sum(bigram.weight for bigram in query.bigrams if bigram.count_in(prose))
    return (in_one_sentence + side_by_side) / 2
