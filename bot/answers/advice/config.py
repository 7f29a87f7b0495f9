"""The numbers that steer the search for recurring advice."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recurring:
    """Which advice recurs, and which sentence states it."""

    remarks_read: int = 5000  # The likeliest lessons, among which repeats are counted.
    leads_read: int = 1000  # So many recent ones, and as many old, are searched for a rule.
    leads_an_opening: int = 5
    least_prior: float = 0.1
    longest_lead: int = 1000  # In characters. In a longer comment a rule is one point of many.
    longest_remark: int = 1000  # In words. A longer one is not read at all.
    sentences_a_remark: int = 8
    most_entries: int = 60
    small_history: int = 200  # Imagined remarks, which steady the statistics of a few real ones.
    subject_coverage: float = 0.75

    # Which sentences may state a rule, by their chance of being a lesson.
    least_lesson: float = 0.1
    fewest_terms: int = 2
    rules_a_remark: int = 2
    longest_rule: int = 300
    longest_passage: int = 260
    whole_rule_words: int = 10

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
    twins: float = 0.5

    # The stance model's chances of opposition and of news, and how many later remarks it reads.
    most_opposed: float = 0.4
    tells_of_change: float = 0.5
    later_compared: int = 6

    # The order of the entries. The chance that one is advice is fitted, in ml/data/advice.json.
    least_chance: float = 0.45  # In a small history less will do, as little recurs by accident.
    least_chance_if_small: float = 0.1
    enough_reviews: int = 6  # More make it no likelier, since vague requests recur most.
    reviews_weight: float = 0.05
    one_series_days: int = 45

    request_factor: float = 2  # How much likelier a clause that asks is to name the theme.
    aside_factor: float = 0.1
    fewest_theme_words: int = 3
    theme_words: int = 9
    theme_cut: float = 0.25  # The most of a clause's weight that is cut to shorten it.
    longest_theme: int = 80


RECURRING = Recurring()
