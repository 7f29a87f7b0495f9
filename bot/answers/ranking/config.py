"""Every number that steers ranking and is set by hand. The fitted ones are in weights.json."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cosines:
    """The thresholds that hold for the default sentence model only."""

    of_full_coverage: float = 0.5  # Assumed for a remark that has every term, and no vector.
    by_chance: float = 0.125  # The spread of unrelated remarks' cosines.
    word_in_remark: float = 0.4  # A lone word, and a remark that is about it.
    same_point: float = 0.84
    related_point: float = 0.70
    title_on_subject: float = 0.55


@dataclass(frozen=True)
class Querying:
    """Which words of a question become terms, and how they are weighed."""

    words_looked_up: int = 32
    most_terms: int = 20
    short_terms: int = 3  # With more terms, a query counts as a sentence.
    widest_gap: int = 2  # How many stop words a bigram may span.
    feedback_remarks: int = 20
    fewest_remarks: int = 200  # A smaller history says little about which words are rare.
    main_share: float = 0.25  # Of the heaviest term's weight.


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
class Features:
    """What shapes the features. Lengths are in words."""

    usual_length: int = 50
    long_remark: int = 150
    saturation: float = 0.3


@dataclass(frozen=True)
class Reranking:
    """What the cross-encoder reads."""

    candidates: int = 14
    question_characters: int = 300
    body_characters: int = 50_000
    code_characters: int = 80
    logit_scale: float = 10


@dataclass(frozen=True)
class Abstention:
    """The chances, as the fitted models give them, that it takes to speak."""

    answerable: float = 0.55
    answerable_if_short: float = 0.4  # A few words give little evidence either way.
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
class Grouping:
    """When two remarks make one point, and how groups are ordered."""

    shared_words_if_related: float = 0.5
    shared_words_without_vectors: float = 0.8
    same_review_cost: float = 0.05
    nearly_as_good: float = 0.35  # How far the newest match's score may fall short.
    newest_within: int = 3
    spare_groups: int = 8  # To stand in for those that share a thread or a review.


@dataclass(frozen=True)
class Marks:
    """How maintainers' marks move a remark."""

    step: float = 100  # More than any two scores differ by.
    rule_on_topic: float = 0.5
    rules_retrieved: int = 3


@dataclass(frozen=True)
class Fusion:
    """How further phrases and a language model's picks join the local ranking."""

    damping: int = 10
    grouped: int = 60  # So many of the fused candidates are grouped, and the leads are offered.
    local_results: int = 3
    unpicked: int = 24


@dataclass(frozen=True)
class Passages:
    """Which sentences of a long remark are shown."""

    bigram_weight: float = 0.5
    code_weight: float = 0.4
    advice_bonus: float = 0.05
    prose_bonus: float = 0.02
    enough_by_words: float = 0.15  # Below this score, the sentences are embedded too.
    most_embedded: int = 12
    worth_adding: float = 0.2  # The coverage that a further sentence must add.


@dataclass(frozen=True)
class Changes:
    """Which changes are named as being on the subject."""

    enough_coverage: float = 0.5
    nearly_all: float = 0.8
    described_coverage: float = 0.7  # For a description with all the terms in one sentence.
    compared: int = 6
    share_of_best: float = 0.85
    shown: int = 2


@dataclass(frozen=True)
class Browsing:
    """Answers with no subject."""

    remarks_read: int = 300
    recent_days: int = 730  # Who made no remark in a project's last days is not recommended.
    words_for_a_reason: int = 20
    near_lines: int = 30


@dataclass(frozen=True)
class Experts:
    """Whom to ask."""

    named_under_a_path: int = 3


@dataclass(frozen=True)
class Recurring:
    """Which advice recurs, and which sentence states it. The cosines suit the default model."""

    remarks_read: int = 5000  # The likeliest lessons, among which repeats are counted.
    leads_read: int = 1000  # The likeliest of those, which are searched for a rule.
    leads_an_opening: int = 5
    least_prior: float = 0.1
    longest_lead: int = 1000  # In characters. In a longer comment a rule is one point of many.
    longest_remark: int = 1000  # In words. A longer one is not read at all.
    sentences_a_remark: int = 8
    most_entries: int = 100
    small_history: int = 200  # Imagined remarks, which steady the statistics of a few real ones.
    subject_coverage: float = 0.75
    subject_cosine: float = 0.5

    # How well a sentence reads as a rule: its chance of being a lesson, times these factors.
    least_clarity: float = 0.08
    rules_a_remark: int = 2
    longest_rule: int = 300
    longest_passage: int = 260
    whole_rule_words: int = 10
    pointing_factor: float = 0.8
    general_factor: float = 1.8
    names_code_factor: float = 0.7
    unfinished_factor: float = 0.6

    # Which remarks repeat a rule, by the geometric mean of the cosines by words and by meaning.
    same_advice: float = 0.37
    vague_cost: float = 0.25  # Added to that, divided by the rule's number of terms.
    doubt_cost: float = 0.1  # Added as far as a remark's prior falls short of `sure_prior`.
    off_subject_cost: float = 0.08
    sure_prior: float = 0.25
    commonest_term: float = 0.04  # No term counts as being in a larger share of the sentences.
    padding: float = 0.2  # Of the rarest term's squared weight.
    least_by_words: float = 0.1
    words_alone: float = 0.9  # What the cosine by words counts for without a vector.

    # When two entries make one point.
    related_advice: float = 0.32
    most_overlap: float = 0.4
    same_point: float = 0.5  # The cosine of their centroids.

    # The order of the entries.
    people_weight: float = 0.5
    own_code_cost: float = 0.6
    one_series_days: int = 45
    one_series_factor: float = 0.7
    cost_a_year: float = 0.05

    theme_words: int = 4
    theme_word_cost: float = 0.9


COSINES = Cosines()
QUERY = Querying()
RETRIEVAL = Retrieval()
FEATURES = Features()
RERANKING = Reranking()
ABSTENTION = Abstention()
GROUPING = Grouping()
MARKS = Marks()
FUSION = Fusion()
PASSAGES = Passages()
CHANGES = Changes()
BROWSING = Browsing()
EXPERTS = Experts()
RECURRING = Recurring()


@dataclass(frozen=True)
class Check:
    """Which earlier remarks bear on a new change. docs/check.md explains the routes."""

    bar: float = 0.195
    remarks_read: int = 2000  # For each file and each language; the likeliest lessons first.
    least_lesson: float = 0.15
    always_read: int = 100  # So many are read however little they look like lessons.
    same_line: float = 0.8  # The share of their characters that two spellings of a line have.
    telling_characters: int = 40
    shortest_line: int = 16
    telling_terms: int = 8
    added_line: float = 0.6
    line_above: float = 0.45
    enough_on_altered_line: float = 0.35
    half_life_days: int = 1800
    enough_share: float = 0.85
    unchanged_line: float = 0.25
    rare_uses: int = 4
    focused_names: int = 3
    same_lesson: float = 0.55
    same_words: float = 0.4
    fewest_reviews: int = 2
    enough_reviews: int = 3
    common_share: float = 0.55
    lessons_grouped: int = 60


CHECK = Check()
# For each route, what is left of a score when a feature is 0.
CHECK_FLOORS = {
    "same lines": {
        "touch": 0,
        "likeness": 0.1,
        "certainty": 0,
        "lesson": 0.5,
        "substance": 0.2,
        "subject": 0.6,
        "recency": 0.7,
    },
    "recurring": {"lesson": 0.15, "reviews": 0, "share": 0.1, "evident": 0.5, "recency": 0.3},
    "named": {
        "lesson": 0.2,
        "sentence": 0.6,
        "rarity": 0.1,
        "focus": 0.3,
        "likeness": 0.6,
        "call": 0.4,
        "subject": 0,
        "unheeded": 0.4,
        "recency": 0.5,
    },
}
