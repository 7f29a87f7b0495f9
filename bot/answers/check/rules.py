"""Finds the new lines that each lesson applies to, and scores how well it does."""

import json
import math
from collections import defaultdict
from functools import cache
from statistics import fmean

from bot.answers.check import code
from bot.answers.check.agreement import agreeing
from bot.answers.check.candidate import CheckCandidate, Rule
from bot.answers.check.config import CHECK
from bot.answers.check.places import DiffPlace
from bot.answers.check.remarks import EarlierRemark, count_reviews
from bot.answers.check.triggers import Background, habitual_rule, named_rule, shared_rule
from bot.answers.context import Context
from bot.ml import weights
from bot.ml.weights import Features, LinearModel
from bot.text import word_lists
from bot.text.diffs import ADDED

WEIGHTS_FILE = weights.WEIGHTS_FILE.with_name("check.json")
_PLACES_TRIED = 200
_MOST_AGREEMENT = 0.8


class Rules:
    """The rules that the remarks on one language's files make."""

    def __init__(self, remarks: list[EarlierRemark], context: Context) -> None:
        self._background = Background(remarks)
        self._agreeing = agreeing(remarks, context)
        self._marked = context.scope.rules
        self._rules: list[Rule] = []
        for lead, alike in self._agreeing.items():
            is_lesson = lead.comment.prior >= CHECK.least_lesson and not lead.corrects_a_version
            if is_lesson or self._marked[lead.comment.pk]:
                found = [
                    named_rule(lead, set(alike), self._background),
                    shared_rule(lead, set(alike), self._background),
                    habitual_rule(lead, self._background),
                ]
                self._rules += filter(None, found)

    def applied_to(self, lines: list[DiffPlace]) -> list[CheckCandidate]:
        """Returns each rule that a new line breaks, at the line most like its own."""
        places_using = defaultdict(list)
        existing: set[code.Construct] = set()
        for place in lines:
            if place.sign == ADDED:
                for construct in place.constructs:
                    places_using[construct].append(place)
            else:
                existing.update(place.constructs)
        candidates = []
        for rule in self._rules:
            # Where the code around is written so too, a formatter has had the last word.
            if rule.is_about_form and rule.trigger <= existing:
                continue
            places = min((places_using[each] for each in sorted(rule.trigger)), key=len)
            places = [place for place in places[:_PLACES_TRIED] if _applies(rule, place)]
            if places:
                place = max(places, key=rule.lead.likeness_to)
                candidates.append(self._candidate(rule, place))
        return candidates

    def _candidate(self, rule: Rule, place: DiffPlace) -> CheckCandidate:
        features = self._of_recurrence(rule) | _of_wording(rule, place)
        score = _model().probability(features)
        repeats = [each.comment for each in rule.members - {rule.lead}]
        repeats.sort(key=lambda comment: (comment.created_at or "", comment.pk), reverse=True)
        is_marked = bool(self._marked[rule.lead.comment.pk])
        return CheckCandidate(rule.lead, place, features, score, rule, repeats, is_marked)

    def _of_recurrence(self, rule: Rule) -> Features:
        """Says how often the point was made, and how closely it keeps to the trigger."""
        lead, members, background = rule.lead, rule.members, self._background
        alike, reviews = self._agreeing[lead], count_reviews(members)
        elsewhere = [each for each in members if each.comment.review_pk != lead.comment.review_pk]
        on_trigger = background.on_all(rule.trigger)
        agreement = fmean([alike.get(each, 1) - 1 for each in elsewhere] or [0])
        remedy_shares = [
            (count_reviews(saying & members) - 1) / count_reviews(saying)
            for saying in map(background.saying.__getitem__, rule.remedy)
        ]
        return {
            "lesson": fmean(each.comment.prior for each in members),
            "reviews": math.log(reviews),
            "agreement": min(agreement, _MOST_AGREEMENT),
            "remedy": max(remedy_shares, default=0),
            "coverage": (reviews - 1) / count_reviews([*alike, *members]),
            "share": math.log(reviews / (count_reviews(on_trigger) + 1)) / 2,
        }


@cache
def _model() -> LinearModel:
    return LinearModel(json.loads(WEIGHTS_FILE.read_bytes()))


def _applies(rule: Rule, place: DiffPlace) -> bool:
    if not rule.trigger <= place.constructs:
        return False
    if place.path and code.is_test(place.path) not in rule.in_tests:
        return False
    for word, spellings in rule.spellings.items():
        following = code.spellings_after(word, place.constructs)
        if following and following.isdisjoint(spellings):
            return False
    # `private final` is no case of what was said of `(final`.
    for word, lead_ins in rule.lead_ins.items():
        if lead_ins.isdisjoint(code.keywords_before(word, place.constructs)):
            return False
    return not _is_followed(rule, place)


def _is_followed(rule: Rule, place: DiffPlace) -> bool:
    """Says whether a place already has what the remark asks for."""
    if rule.asks_for_documentation:
        # A tag such as @Override may stand in for it.
        has_other_tag = not code.tags_in(place.statement) <= rule.tags
        if place.is_documented or has_other_tag:
            return True
    if place.line.text.strip() in map(str.strip, rule.lead.wording.example.split("\n")):
        return True
    return bool(rule.lead.proposed & place.names or rule.remedy & place.terms)


def _of_wording(rule: Rule, place: DiffPlace) -> Features:
    """Says how plainly the remark speaks against the trigger, and of nothing that is not there."""
    lead, names = rule.lead, rule.names
    wording = lead.wording
    terms = lead.comment.terms.split()
    is_named = not names.isdisjoint(wording.code_names | wording.words)
    is_negative = not word_lists.REJECTION.isdisjoint(terms)
    discussed = wording.code_names & code.names_in("\n".join(lead.lines))
    return {
        "named": float(not names.isdisjoint(wording.code_names)),
        "call": float(any(map(code.is_call_or_tag, rule.tokens))),
        "signs": float(not any(map(code.names_in, names))),
        "rejected": lead.rejection_of(names),
        "replaces": float(bool(lead.proposed) and is_named and is_negative),
        "documentation": float(rule.asks_for_documentation),
        "plain remedy": float(rule.asks_for_documentation or rule.proposes_one_thing),
        "opening": math.log1p(len(lead.comment.terms.partition(" . ")[0].split())) / 3,
        "names": math.log1p(len(wording.code_names)),
        "missing": float(bool(discussed - code.names_in(place.code()))),
        "likeness": lead.likeness_to(place),
        "on comment": float(code.is_comment(place.line.text)),
    }
