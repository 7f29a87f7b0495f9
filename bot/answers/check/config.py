"""The numbers that steer a check."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckNumbers:
    """Which earlier remarks bear on a new change."""

    bar: float = 0.195
    remarks_read: int = 2000  # For each file and each language; the likeliest lessons first.
    least_lesson: float = 0.15
    always_read: int = 100  # So many are read however little they look like lessons.
    same_line: float = 0.8  # The share of their characters that two spellings of a line have.
    enough_characters: int = 40
    shortest_line: int = 16
    enough_terms: int = 8
    added_line: float = 0.6
    line_above: float = 0.45
    enough_on_altered_line: float = 0.35
    half_life_days: int = 1800
    enough_share: float = 0.85
    unchanged_line: float = 0.25
    rare_uses: int = 4
    focused_names: int = 3
    same_words: float = 0.4
    fewest_reviews: int = 2
    enough_reviews: int = 3
    common_share: float = 0.55
    lessons_compared: int = 60


CHECK = CheckNumbers()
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
