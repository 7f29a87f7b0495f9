"""Scores a check's candidates, and says which of them clear the bar."""

import math
from datetime import date

from bot.answers.check.candidate import CheckCandidate, Route
from bot.answers.ranking.config import CHECK, CHECK_FLOORS


def ranked(candidates: list[CheckCandidate], latest: date | None) -> list[CheckCandidate]:
    """Returns the candidates best first. Ages count back from the history's `latest` day."""
    for candidate in candidates:
        candidate.features["recency"] = _recency(candidate, latest)
        candidate.score = _score(candidate)
    return _without_repeats(sorted(candidates, key=lambda each: each.score, reverse=True))


def above_bar(candidates: list[CheckCandidate]) -> list[CheckCandidate]:
    """Returns those of the ranked candidates that are worth an author's time."""
    return [candidate for candidate in candidates if candidate.score >= CHECK.bar]


def _recency(candidate: CheckCandidate, latest: date | None) -> float:
    comments = [candidate.remark.comment, *candidate.repeats]
    last_said = max(comment.created_at or "" for comment in comments)
    if not (last_said and latest):
        return 1
    days = (latest - date.fromisoformat(last_said[:10])).days
    return float(0.5 ** (max(0, days) / CHECK.half_life_days))


def _score(candidate: CheckCandidate) -> float:
    """Multiplies the features, so that any one of them can sink a candidate, down to its floor."""
    floors = CHECK_FLOORS[candidate.route.value]
    score = math.prod(
        floors[name] + (1 - floors[name]) * value for name, value in candidate.features.items()
    )
    if _is_on_altered_line(candidate):
        return max(score, CHECK.bar)
    return score


def _is_on_altered_line(candidate: CheckCandidate) -> bool:
    """Says whether more than a word or two was said of exactly a line that the change alters."""
    features = candidate.features
    if candidate.route != Route.SAME_LINES or features["touch"] < 1 or features["likeness"] < 1:
        return False
    return min(features["certainty"], features["substance"]) >= CHECK.enough_on_altered_line


def _without_repeats(candidates: list[CheckCandidate]) -> list[CheckCandidate]:
    """Keeps each remark only at its best place, and one lesson for each construct."""
    kept = []
    seen: set[int | str] = set()
    for candidate in candidates:
        if candidate.remark.comment.pk in seen or candidate.construct in seen:
            continue
        kept.append(candidate)
        seen.update(each.pk for each in [candidate.remark.comment, *candidate.repeats])
        if candidate.construct:
            seen.add(candidate.construct)
    return kept
