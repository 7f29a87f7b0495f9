"""Matches the remarks on a file with the very lines that they were made on."""

from collections import defaultdict

from bot.answers.check import code
from bot.answers.check.candidate import CheckCandidate
from bot.answers.check.config import CHECK
from bot.answers.check.places import DiffPlace
from bot.answers.check.remarks import EarlierRemark
from bot.text.diffs import ADDED, REMOVED

_NEEDED = {REMOVED: CHECK.on_altered_line, ADDED: CHECK.on_added_line}
_NEIGHBOURS = 4
_PLACES_OF_A_LINE = 5


def on_same_lines(places: list[DiffPlace], remarks: list[EarlierRemark]) -> list[CheckCandidate]:
    """Matches the remarks on one file with the lines that its diff removes or adds."""
    places_of = defaultdict(list)
    for place in places:
        if place.sign in _NEEDED:
            places_of[code.squeezed(place.line.text)].append(place)
    candidates = []
    for remark in remarks:
        meant = remark.lines[-1:] if remark.has_forge_hunk else remark.lines
        for line in filter(code.names_in, meant):
            places = places_of.get(code.squeezed(line), [])[:_PLACES_OF_A_LINE]
            candidates += [_candidate(remark, place) for place in places]
    return candidates


def _candidate(remark: EarlierRemark, place: DiffPlace) -> CheckCandidate:
    # A question, a suggested edit or a comment's wording was settled in its own review.
    is_settled = remark.wording.is_question or remark.wording.example
    features = {
        "lasting": float(not (is_settled or code.is_comment(place.line.text))),
        "certainty": _certainty(remark, place),
        "substance": min(1, len(remark.terms) / CHECK.enough_terms),
    }
    surplus = min(features.values()) - _NEEDED[place.sign]
    return CheckCandidate(remark, place, features, CHECK.bar + CHECK.same_line_gain * surplus)


def _certainty(remark: EarlierRemark, place: DiffPlace) -> float:
    """Says how sure it is that this is the same place. A file has many a `return err`."""
    line = code.squeezed(place.line.text)
    nearby = {code.squeezed(each.text) for each in place.around(_NEIGHBOURS)}
    neighbours = {code.squeezed(each) for each in remark.lines} - {line}
    evidence = len(line) + sum(map(len, neighbours & nearby))
    if remark.stored.line and abs(remark.stored.line - place.line.number) <= _NEIGHBOURS:
        evidence += CHECK.shortest_line
    return min(1, evidence / CHECK.enough_characters, len(line) / CHECK.shortest_line)
