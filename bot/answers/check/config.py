"""The numbers that steer a check. The fitted ones are in `ml/data/check.json`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckNumbers:
    """Which earlier remarks bear on a new change."""

    bar: float = 0.42  # The chance of being worth showing that a remark needs.
    remarks_read: int = 2000  # For each file and each language; the likeliest lessons first.

    # A remark on the very same line.
    enough_characters: int = 40
    shortest_line: int = 16
    enough_terms: int = 8
    on_altered_line: float = 0.35  # The certainty and the substance that it needs there.
    on_added_line: float = 0.9
    same_line_gain: float = 0.2  # How far above the bar it can score.

    # What a lesson is about.
    least_lesson: float = 0.1
    same_words: float = 0.45  # The cosine by words of two remarks that agree.
    rejected: float = 0.3  # The chance from which a remark is against a construct.
    most_agreeing: int = 60
    small_history: int = 50  # Imagined remarks, which steady the statistics of a few real ones.
    fewest_reviews: int = 2
    reviews_of_a_habit: int = 3
    habitual_share: float = 0.6  # Of the remarks on a construct, and of those with a word.
    habitual_lesson: float = 0.4  # What remarks need on average that only name the same construct.
    common_share: float = 0.8  # Of a rule's lines, for a construct to join its trigger.
    usual_share: float = 0.2  # Of its lines, for a word to be a keyword's lead-in.
    by_chance: float = 0.05
    shortest_replaced: int = 4
    files_of_a_keyword: int = 4

    # Whether a rule has been reversed.
    later_remarks_read: int = 200
    surely_opposed: float = 0.6
    reversing_lesson: float = 0.2


CHECK = CheckNumbers()
