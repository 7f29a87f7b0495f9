"""Finds the lessons that name a function or the like which the change uses too."""

import re
from collections import Counter

from bot.answers.check import code
from bot.answers.check.candidate import CheckCandidate, EarlierRemark, Place, Route
from bot.answers.excerpts.passages import USUAL_SIZE
from bot.answers.ranking.config import CHECK
from bot.ml.remark_kind import classify_text
from bot.text.segments import split_segments
from bot.text.sentences import split_sentences

# What is written as code: in backticks, dotted, called, tagged, or in an identifier's spelling.
_WRITTEN_AS_CODE = re.compile(
    r"`[^`\n]+`|\b\w\w+(?:\.\w\w+)+|\b\w+\(|@\w+|\b\w*(?:[^\W_]_|[a-z][A-Z])\w+"
)
_LINK = re.compile(r"https?://\S+")
_MOST_PLACES_COMPARED = 10
_OPENING = 600


def naming_constructs(
    places_using: dict[str, list[Place]], lessons: list[EarlierRemark]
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
            for place in places_using[construct][:_MOST_PLACES_COMPARED]:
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


def _fit(lesson: EarlierRemark, named: set[str], place: Place) -> dict[str, float]:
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
