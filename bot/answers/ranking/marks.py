"""Applies maintainers' marks to an order: a rule comes first, and outdated advice last."""

from dataclasses import replace

from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import MARKS
from bot.answers.ranking.grouping import make_same_point
from bot.knowledge.read.scope import Scope


def apply_marks(matches: list[Candidate], scope: Scope) -> list[Candidate]:
    """Returns the matches with the rules first, and outdated remarks and their repeats last.

    Their scores move too, so that later stages keep this order.
    """
    if not scope.marks:
        return matches
    matches = [replace(match) for match in matches]
    outdated = [match for match in matches if scope.outdated[match.comment.pk]]
    for match in matches:
        if scope.rules[match.comment.pk]:
            # A rule that only touches on the subject keeps its place.
            match.score += MARKS.step * (match.on_topic >= MARKS.rule_on_topic)
        elif match in outdated:
            match.score -= MARKS.step
        elif any(make_same_point(match, other) for other in outdated):
            match.score -= 2 * MARKS.step  # Below the marked one, which then leads their group.
    return sorted(matches, key=lambda match: -match.score)
