"""The three routes by which an earlier remark is matched with a line of a change.

The remark was made on that very line, or on lines of that shape in several reviews, or it names a
function or the like that the line uses.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from statistics import fmean

from rapidfuzz import fuzz, process

from bot.answers.check import code
from bot.answers.check.candidate import CheckCandidate, DiffPlace, EarlierRemark, Route
from bot.answers.check.config import CHECK
from bot.answers.context import Context
from bot.answers.passages import USUAL_SIZE
from bot.ml.arrays import Floats
from bot.ml.remark_kind import classify_text
from bot.ml.stance import content_terms, default_model
from bot.text.diffs import ADDED, REMOVED, UNCHANGED
from bot.text.segments import split_segments, split_sentences

_REASONS = {
    REMOVED: "these lines were discussed before",
    ADDED: "a line like this was discussed in this file",
    UNCHANGED: "a line next to the change was discussed before",
}
_TOUCH = {REMOVED: 1.0, ADDED: CHECK.added_line, UNCHANGED: CHECK.unchanged_line}
_NEIGHBOURS = 4
_PLACES_OF_A_LINE = 5
# A line's tokens, and each pair of neighbours.
Shape = set[tuple[str, ...]]
# This is the one request of which any language shows whether it has been met.
_DOCUMENTATION = re.compile(r"\b(?:\w*doc(?:string)?s?|document\w*|comments?)\b", re.IGNORECASE)
_DOCUMENTED_WITHIN = 2
_PLACES_OF_A_SHAPE = 200
# What is written as code: in backticks, dotted, called, tagged, or in an identifier's spelling.
_WRITTEN_AS_CODE = re.compile(
    r"`[^`\n]+`|\b\w\w+(?:\.\w\w+)+|\b\w+\(|@\w+|\b\w*(?:[^\W_]_|[a-z][A-Z])\w+"
)
_LINK = re.compile(r"https?://\S+")
_PLACES_OF_A_NAME = 10
_OPENING = 600


def on_same_lines(places: list[DiffPlace], remarks: list[EarlierRemark]) -> list[CheckCandidate]:
    """Matches the remarks on one file with the lines of that file's diff."""
    if not remarks:
        return []
    places_of = defaultdict(list)
    for place in sorted(places, key=lambda each: _TOUCH[each.line.sign], reverse=True):
        places_of[code.squeezed(place.line.text)].append(place)
    texts = list(places_of)
    candidates = []
    for remark in remarks:
        for line, weight in _weighted_lines(remark):
            alike = process.extract(
                line, texts, scorer=fuzz.ratio, score_cutoff=100 * CHECK.same_line, limit=3
            )
            for text, percent, _ in alike:
                likeness = (percent / 100 - CHECK.same_line) / (1 - CHECK.same_line)
                for place in places_of[text][:_PLACES_OF_A_LINE]:
                    touch = weight * _TOUCH[place.line.sign]
                    if touch >= CHECK.unchanged_line:
                        features = {"touch": touch, "likeness": likeness}
                        candidates.append(_same_line_candidate(remark, line, place, features))
    return candidates


def _weighted_lines(remark: EarlierRemark) -> list[tuple[str, float]]:
    """Returns the commented lines, each with how surely the remark is about it."""
    lines = [code.squeezed(line) for line in remark.lines if code.has_name(line)]
    weight = CHECK.line_above if remark.has_forge_hunk else 1.0
    return [(line, weight) for line in lines[:-1]] + [(line, 1.0) for line in lines[-1:]]


def _same_line_candidate(
    remark: EarlierRemark, line: str, place: DiffPlace, features: dict[str, float]
) -> CheckCandidate:
    said = content_terms(remark.comment.terms)
    features["certainty"] = _certainty(remark, line, place)
    features["lesson"] = remark.comment.prior
    features["substance"] = min(1, len(said) / CHECK.enough_terms)
    features["subject"] = float(not said.isdisjoint(place.terms))
    return CheckCandidate(remark, place, Route.SAME_LINES, _REASONS[place.line.sign], features)


def _certainty(remark: EarlierRemark, line: str, place: DiffPlace) -> float:
    """Says how sure it is that this is the same place. A file has many a `return err`."""
    nearby = {code.squeezed(each.text) for each in place.around(_NEIGHBOURS)}
    neighbours = {code.squeezed(each) for each in remark.lines} - {line}
    evidence = len(line) + sum(map(len, neighbours & nearby))
    if remark.stored.line and abs(remark.stored.line - place.line.number) <= _NEIGHBOURS:
        evidence += CHECK.shortest_line
    return min(1, evidence / CHECK.enough_characters, len(line) / CHECK.shortest_line)


def recurring_lessons(
    places_using: dict[str, list[DiffPlace]], lessons: list[EarlierRemark], context: Context
) -> list[CheckCandidate]:
    """Matches lessons with the added lines that have all that their own lines have in common."""
    vectors = context.index.vectors(lesson.comment.pk for lesson in lessons)
    agree = partial(_agree, vectors=vectors, least_cosine=context.cosines.same_lesson)
    lessons_on = defaultdict(list)
    for lesson in lessons:
        for construct in lesson.constructs & places_using.keys():
            lessons_on[construct].append(lesson)

    candidates = []
    for construct, on_construct in sorted(lessons_on.items()):
        for alike in _repeated(on_construct, agree):
            shape = _common_shape(alike)
            fitting = _first_fitting(places_using[construct], alike, shape, construct)
            if fitting:
                on_shape = [each for each in on_construct if shape <= _shape(each.lines[-1])]
                candidates.append(_recurring_candidate(alike, on_shape, fitting, construct))
    return candidates


def _repeated(
    lessons: list[EarlierRemark], agree: Callable[[EarlierRemark, EarlierRemark], bool]
) -> list[list[EarlierRemark]]:
    """Gathers the lessons that make one point in several reviews, each under its clearest."""
    left = sorted(lessons, key=lambda lesson: lesson.comment.prior, reverse=True)
    left = left[: CHECK.lessons_compared]
    repeated = []
    while _count_reviews(left) >= CHECK.fewest_reviews:
        lead, *left = left
        alike = [lead, *(other for other in left if agree(lead, other))]
        if _count_reviews(alike) >= CHECK.fewest_reviews:
            repeated.append(alike)
            left = [other for other in left if other not in alike]
    return repeated


def _count_reviews(remarks: list[EarlierRemark]) -> int:
    return len({remark.comment.review_pk for remark in remarks})


def _agree(
    one: EarlierRemark, other: EarlierRemark, vectors: dict[int, Floats], least_cosine: float
) -> bool:
    first, second = one.comment, other.comment
    if first.pk in vectors and second.pk in vectors:
        are_alike = float(vectors[first.pk] @ vectors[second.pk]) >= least_cosine
    else:
        words, other_words = content_terms(first.terms), content_terms(second.terms)
        are_alike = len(words & other_words) > CHECK.same_words * len(words | other_words)
    return are_alike and not default_model().relation(first.terms, second.terms).is_opposed


def _shape(line: str) -> Shape:
    tokens = code.tokens_of(code.bare_code(line))
    return {*zip(tokens), *pairwise(tokens)}


def _common_shape(alike: list[EarlierRemark]) -> Shape:
    """Returns what most of the lines have, but for the variables that the lesson never names."""
    lead = alike[0]
    incidental = code.variables_in(lead.lines[-1]) - code.names_in(lead.stored.body)
    counts = Counter(part for member in alike for part in _shape(member.lines[-1]))
    common = {part for part, count in counts.items() if count > CHECK.common_share * len(alike)}
    return {part for part in common if incidental.isdisjoint(part)}


def _first_fitting(
    places: list[DiffPlace], alike: list[EarlierRemark], shape: Shape, construct: str
) -> DiffPlace | None:
    name = code.name_of(construct)
    if (name,) not in shape:
        return None
    # `static final` is no case of what was said of `(final`.
    leads_in = {_token_before(name, member.lines[-1]) for member in alike}
    needs_comment = _asks_for_documentation(alike)
    for place in places[:_PLACES_OF_A_SHAPE]:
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


def _asks_for_documentation(alike: list[EarlierRemark]) -> bool:
    asking = [each for each in alike if _DOCUMENTATION.search(each.stored.body)]
    return alike[0] in asking and len(asking) > CHECK.common_share * len(alike)


def _is_documented(place: DiffPlace) -> bool:
    return any(code.is_comment(line.text) for line in place.around(_DOCUMENTED_WITHIN))


def _recurring_candidate(
    alike: list[EarlierRemark], on_shape: list[EarlierRemark], place: DiffPlace, construct: str
) -> CheckCandidate:
    lead, reviews = alike[0], _count_reviews(alike)
    is_named = code.name_of(construct) in code.names_in(lead.stored.body)
    features = {
        "lesson": fmean(member.comment.prior for member in alike),
        "reviews": min(1, (reviews - 1) / CHECK.enough_reviews),
        "share": min(1, reviews / _count_reviews(alike + on_shape) / CHECK.enough_share),
        "evident": float(is_named or _asks_for_documentation(alike)),
    }
    repeats = [member.comment for member in alike[1:]]
    reason = f"asked for in {reviews} reviews"
    return CheckCandidate(lead, place, Route.RECURRING, reason, features, construct, repeats)


def naming_constructs(
    places_using: dict[str, list[DiffPlace]], lessons: list[EarlierRemark]
) -> list[CheckCandidate]:
    """Matches lessons with the added lines that use what they name. Both are in one language."""
    uses = Counter(construct for lesson in lessons for construct in lesson.constructs)
    candidates = []
    for lesson in lessons:
        opening = lesson.stored.body[:_OPENING]
        shared = [each for each in lesson.constructs if each in places_using]
        shared = [each for each in shared if code.name_of(each) in opening]
        if shared:
            named = _named_in(opening)
            shared = sorted(each for each in shared if code.name_of(each) in named)
        if not shared:
            continue
        sentences = _opening_sentences(opening)
        named = _named_in(" ".join(sentences))
        for construct in shared:
            name = code.name_of(construct)
            sentence = next((each for each in sentences if name in _named_in(each)), None)
            if not sentence:
                continue
            of_remark = {
                "lesson": lesson.comment.prior,
                "sentence": classify_text(sentence).lesson,
                "rarity": min(1, CHECK.rare_uses / uses[construct]),
                "focus": min(1, CHECK.focused_names / max(1, len(named))),
            }
            for place in places_using[construct][:_PLACES_OF_A_NAME]:
                features = of_remark | _fit(lesson, named, place)
                reason = f"said of {name} before"
                candidate = CheckCandidate(lesson, place, Route.NAMED, reason, features, construct)
                candidates.append(candidate)
    return candidates


def _opening_sentences(body: str) -> list[str]:
    """Returns the sentences that say what a remark is about, without its examples of code."""
    prose = " ".join(segment.text for segment in split_segments(body) if segment.kind == "prose")
    return split_sentences(_LINK.sub("", prose[:USUAL_SIZE]))


def _named_in(text: str) -> set[str]:
    return code.names_in(" ".join(_WRITTEN_AS_CODE.findall(text)))


def _fit(lesson: EarlierRemark, named: set[str], place: DiffPlace) -> dict[str, float]:
    """Returns the features that say how well a lesson fits one new line."""
    earlier_names = code.names_in(lesson.lines[-1])
    new_names = code.names_in(place.line.text)
    discussed, proposed = named & earlier_names, named - earlier_names
    shared = lesson.constructs & place.constructs
    likeness = len(shared) / len(lesson.constructs | place.constructs)
    is_suggested = "```" in lesson.stored.body and place.line.text.strip() in lesson.stored.body
    return {
        "likeness": likeness,
        "call": float(any(map(code.is_call_or_tag, shared))),
        "subject": len(discussed & new_names) / max(1, len(discussed)),
        "unheeded": float(not (is_suggested or proposed & new_names)),
    }
