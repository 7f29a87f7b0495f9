"""Finds the earlier remarks on the very lines that a change touches, wherever they have moved."""

from collections import defaultdict

from rapidfuzz import fuzz, process

from bot.answers.check import code
from bot.answers.check.candidate import CheckCandidate, EarlierRemark, Place, Route
from bot.answers.ranking.config import CHECK
from bot.answers.ranking.stance import content_terms
from bot.text.diffs import ADDED, REMOVED, UNCHANGED

_REASONS = {
    REMOVED: "these lines were discussed before",
    ADDED: "a line like this was discussed in this file",
    UNCHANGED: "a line next to the change was discussed before",
}
_TOUCH = {REMOVED: 1.0, ADDED: CHECK.added_line, UNCHANGED: CHECK.unchanged_line}
_NEIGHBOURS = 4
_MOST_PLACES_COMPARED = 5


def on_same_lines(places: list[Place], remarks: list[EarlierRemark]) -> list[CheckCandidate]:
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
                for place in places_of[text][:_MOST_PLACES_COMPARED]:
                    touch = weight * _TOUCH[place.line.sign]
                    if touch >= CHECK.unchanged_line:
                        features = {"touch": touch, "likeness": likeness}
                        candidates.append(_candidate(remark, line, place, features))
    return candidates


def _weighted_lines(remark: EarlierRemark) -> list[tuple[str, float]]:
    """Returns the commented lines, each with how surely the remark is about it."""
    lines = [code.squeezed(line) for line in remark.lines if code.has_name(line)]
    weight = CHECK.line_above if remark.has_forge_hunk else 1.0
    return [(line, weight) for line in lines[:-1]] + [(line, 1.0) for line in lines[-1:]]


def _candidate(
    remark: EarlierRemark, line: str, place: Place, features: dict[str, float]
) -> CheckCandidate:
    said = content_terms(remark.comment.terms)
    features["certainty"] = _certainty(remark, line, place)
    features["lesson"] = remark.comment.prior
    features["substance"] = min(1, len(said) / CHECK.telling_terms)
    features["subject"] = float(not said.isdisjoint(place.terms))
    return CheckCandidate(remark, place, Route.SAME_LINES, _REASONS[place.line.sign], features)


def _certainty(remark: EarlierRemark, line: str, place: Place) -> float:
    """Says how sure it is that this is the same place. A file has many a `return err`."""
    nearby = {code.squeezed(each.text) for each in place.around(_NEIGHBOURS)}
    neighbours = {code.squeezed(each) for each in remark.lines} - {line}
    evidence = len(line) + sum(map(len, neighbours & nearby))
    if remark.stored.line and abs(remark.stored.line - place.line.number) <= _NEIGHBOURS:
        evidence += CHECK.shortest_line
    return min(1, evidence / CHECK.telling_characters, len(line) / CHECK.shortest_line)
