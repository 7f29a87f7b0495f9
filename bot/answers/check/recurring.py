"""Finds the lessons that alike lines drew in several reviews, and the new lines of that shape."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from statistics import fmean

from bot.answers.check import code
from bot.answers.check.candidate import CheckCandidate, EarlierRemark, Place, Route
from bot.answers.ranking.config import CHECK
from bot.answers.ranking.stance import are_opposed, content_terms
from bot.ml.arrays import Floats

# A line's tokens, and each pair of neighbours.
Shape = set[tuple[str, ...]]

# This is the one request of which any language shows whether it has been met.
_DOCUMENTATION = re.compile(r"\b(?:\w*doc(?:string)?s?|document\w*|comments?)\b", re.IGNORECASE)
_DOCUMENTED_WITHIN = 2
_MOST_PLACES_COMPARED = 200


def recurring_lessons(
    places_using: dict[str, list[Place]], lessons: list[EarlierRemark], vectors: dict[int, Floats]
) -> list[CheckCandidate]:
    """Matches lessons with the added lines that have all that their own lines have in common."""
    lessons_on = defaultdict(list)
    for lesson in lessons:
        for construct in lesson.constructs & places_using.keys():
            lessons_on[construct].append(lesson)

    candidates = []
    for construct, on_construct in sorted(lessons_on.items()):
        for group in _groups(on_construct, vectors):
            shape = _common_shape(group)
            fitting = _first_fitting(places_using[construct], group, shape, construct)
            if fitting:
                on_shape = [each for each in on_construct if shape <= _shape(each.lines[-1])]
                candidates.append(_candidate(group, on_shape, fitting, construct))
    return candidates


def _groups(lessons: list[EarlierRemark], vectors: dict[int, Floats]) -> list[list[EarlierRemark]]:
    """Groups the lessons that make one point in several reviews, each under its clearest."""
    left = sorted(lessons, key=lambda lesson: lesson.comment.prior, reverse=True)
    left = left[: CHECK.lessons_grouped]
    groups = []
    while _count_reviews(left) >= CHECK.fewest_reviews:
        lead, *left = left
        group = [lead, *(other for other in left if _agree(lead, other, vectors))]
        if _count_reviews(group) >= CHECK.fewest_reviews:
            groups.append(group)
            left = [other for other in left if other not in group]
    return groups


def _count_reviews(remarks: list[EarlierRemark]) -> int:
    return len({remark.comment.review_pk for remark in remarks})


def _agree(one: EarlierRemark, other: EarlierRemark, vectors: dict[int, Floats]) -> bool:
    first, second = one.comment, other.comment
    if first.pk in vectors and second.pk in vectors:
        are_alike = float(vectors[first.pk] @ vectors[second.pk]) >= CHECK.same_lesson
    else:
        words, other_words = content_terms(first.terms), content_terms(second.terms)
        are_alike = len(words & other_words) > CHECK.same_words * len(words | other_words)
    return are_alike and not are_opposed(first.terms, second.terms)


def _shape(line: str) -> Shape:
    tokens = code.tokens_of(code.bare_code(line))
    return {*zip(tokens), *pairwise(tokens)}


def _common_shape(group: list[EarlierRemark]) -> Shape:
    """Returns what most of the lines have, but for the variables that the lesson never names."""
    lead = group[0]
    incidental = code.variables_in(lead.lines[-1]) - code.names_in(lead.stored.body)
    counts = Counter(part for member in group for part in _shape(member.lines[-1]))
    common = {part for part, count in counts.items() if count > CHECK.common_share * len(group)}
    return {part for part in common if incidental.isdisjoint(part)}


def _first_fitting(
    places: list[Place], group: list[EarlierRemark], shape: Shape, construct: str
) -> Place | None:
    name = code.name_of(construct)
    if (name,) not in shape:
        return None
    # `static final` is no case of what was said of `(final`.
    leads_in = {_token_before(name, member.lines[-1]) for member in group}
    needs_comment = _asks_for_documentation(group)
    for place in places[:_MOST_PLACES_COMPARED]:
        text = place.line.text
        fits = shape <= _shape(text) and _token_before(name, text) in leads_in
        if fits and not (needs_comment and _is_documented(place)):
            return place
    return None


def _token_before(name: str, line: str) -> str:
    """Returns nothing if the name opens the line or an expression in it."""
    for before, token in pairwise(code.tokens_of(code.bare_code(line))):
        if token == name and before not in ("=", "return"):
            return before
    return ""


def _asks_for_documentation(group: list[EarlierRemark]) -> bool:
    asking = [each for each in group if _DOCUMENTATION.search(each.stored.body)]
    return group[0] in asking and len(asking) > CHECK.common_share * len(group)


def _is_documented(place: Place) -> bool:
    return any(code.is_comment(line.text) for line in place.around(_DOCUMENTED_WITHIN))


def _candidate(
    group: list[EarlierRemark], on_shape: list[EarlierRemark], place: Place, construct: str
) -> CheckCandidate:
    lead, reviews = group[0], _count_reviews(group)
    is_named = code.name_of(construct) in code.names_in(lead.stored.body)
    features = {
        "lesson": fmean(member.comment.prior for member in group),
        "reviews": min(1, (reviews - 1) / CHECK.enough_reviews),
        "share": min(1, reviews / _count_reviews(group + on_shape) / CHECK.enough_share),
        "evident": float(is_named or _asks_for_documentation(group)),
    }
    repeats = [member.comment for member in group[1:]]
    reason = f"asked for in {reviews} reviews"
    return CheckCandidate(lead, place, Route.RECURRING, reason, features, construct, repeats)
