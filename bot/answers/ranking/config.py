"""The ranking's numbers that are set by hand. The fitted ones are in ml/data/ranking.json."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Retrieval:
    """How many candidates each route gives, and the rough score that picks them."""

    by_words: int = 120
    by_binary_code: int = 300  # These are compared exactly, and `by_meaning` are kept.
    by_meaning: int = 50
    by_date: int = 10
    checked_for_phrases: int = 2000
    uncounted_from: int = 100  # With so many matches, more may lie beyond the candidates.
    common_term: int = 2000  # In so many remarks' prose, a term is not looked for in code.
    least_weight: float = 0.1  # Nor is a lighter term, and a lighter bigram is not looked for.
    code_weight: float = 0.3
    bigram_weight: float = 0.3
    prior_weight: float = 0.2


@dataclass(frozen=True)
class FeatureShapes:
    """What shapes the features. Lengths are in words."""

    usual_length: int = 50
    long_remark: int = 150
    saturation: float = 0.3


@dataclass(frozen=True)
class Reranking:
    """What the cross-encoder reads."""

    question_characters: int = 300
    body_characters: int = 50_000
    code_characters: int = 80


@dataclass(frozen=True)
class Abstention:
    """The chances, as the fitted models give them, that it takes to speak."""

    confident: float = 0.65
    on_topic: float = 0.15
    on_topic_further_down: float = 0.25
    on_topic_if_literal: float = 0.5
    candidates_judged: int = 5
    fewest_terms_left: int = 2  # A stray word is dropped only if so many others remain.
    tiny_history: int = 30
    small_history: int = 200
    large_history: int = 10_000
    largest_size: float = 1.15  # The fit saw no huge history, so it is not extended to one.


@dataclass(frozen=True)
class Stance:
    """How two remarks are compared."""

    related_to_fold: float = 0.93  # A folded remark is not shown, so it takes a high chance.
    opposed_to_fold: float = 0.15
    shared_to_fold: float = 0.25  # Fewer shared terms take this cosine, or are not compared.
    cosine_to_fold: float = 0.75
    least_cosine: float = 0.25
    cosine_without_words: float = 0.55  # Below this, remarks that share no term are unrelated.
    in_doubt: float = 0.08  # From this far off 0 and 1, the cross-encoder reads the pair.
    pairs_read: int = 32
    characters: int = 300
    body_characters: int = 5000


@dataclass(frozen=True)
class LaterWord:
    """When a later remark goes ahead of an earlier one."""

    points_judged: int = 5
    sure_logit: float = 1.4  # The cross-encoder's, for a chance of 80% that a remark answers.
    sure_on_topic: float = 0.9  # Without a cross-encoder.
    logit_margin: float = 0.5  # By which a recent remark may fall short of a stale one.
    opposed: float = 0.6
    related: float = 0.75
    tells_of_change: float = 0.7
    opposed_after_days: int = 30  # Sooner, it is a debate.


@dataclass(frozen=True)
class Repeats:
    """How points are ordered."""

    same_review_cost: float = 0.05
    nearly_as_good: float = 0.35  # How far the newest match's score may fall short.
    newest_within: int = 3
    spare_points: int = 8  # To stand in for those that share a thread or a review.


@dataclass(frozen=True)
class Marks:
    """How maintainers' marks move a remark."""

    step: float = 100  # More than any two scores differ by.
    rule_on_topic: float = 0.5
    rules_retrieved: int = 3
    related: float = 0.75  # The chance that it takes to cover a remark.
    opposed_if_earlier: float = (
        0.35  # A reversal comes later, so the bar for earlier ones is lower.
    )
    related_by_one_word: float = 0.9  # One shared word misleads easily.
    takes_side: float = 0.7
    remarks_compared: int = 1000  # To count what a mark covers.
    terms_searched: int = 30


@dataclass(frozen=True)
class Fusion:
    """How other wordings and a language model's picks join the local ranking."""

    damping: int = 10
    folded: int = 60  # So many fused candidates are folded into points, whose leads are offered.
    reranked: int = 14  # So many of the local ranking's best are offered before any other.
    local_results: int = 3
    unpicked: int = 24


RETRIEVAL = Retrieval()
FEATURES = FeatureShapes()
RERANKING = Reranking()
ABSTENTION = Abstention()
STANCE = Stance()
LATER_WORD = LaterWord()
REPEATS = Repeats()
MARKS = Marks()
FUSION = Fusion()
