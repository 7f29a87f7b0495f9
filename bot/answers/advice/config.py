"""The numbers that steer the search for recurring advice."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recurring:
    """Which advice recurs, and which sentence states it."""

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

    # The order of the entries.
    people_weight: float = 0.5
    own_code_cost: float = 0.6
    one_series_days: int = 45
    one_series_factor: float = 0.7
    cost_a_year: float = 0.05

    theme_words: int = 4
    theme_word_cost: float = 0.9


RECURRING = Recurring()
