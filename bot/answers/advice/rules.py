"""Finds the sentence of a remark that states its rule."""

import math
import re
from dataclasses import dataclass
from itertools import zip_longest

from bot.answers.advice.config import RECURRING
from bot.answers.advice.pool import subject_terms
from bot.answers.passages import select_passage
from bot.ml.remark_kind import SURE_NOISE, classify_text
from bot.ml.stance import default_model
from bot.ml.weights import Features
from bot.text import word_lists
from bot.text.segments import plain, split_segments, split_sentences
from bot.text.terms import Terms, stem, terms, without_breaks, words_of

_NAMES_CODE = re.compile(r"`|\w_\w|https?://")
_READ_CHARACTERS = 2000
# English words that tie a sentence to its own change, to a whole project, or to a norm.
_POINTING = word_lists.word_set("this these that those here there above below it they i my now")
_SCOPE = word_lists.word_set("all any each everywhere new our we")
_GENERAL = word_lists.word_set("""
    always never prefer preferred avoid convention conventions style usually generally general
    typically normally policy practice rule idiomatic guidelines must every whenever tend
    consistent consistently consistency conventional
""")


@dataclass(frozen=True)
class Rule:
    """A sentence that may state a rule."""

    sentence: str
    passage: str  # The sentence with its neighbours, as a slice of the body.
    terms: Terms
    features: Features


def rules_in(body: str) -> list[Rule]:
    """Returns the sentences of a comment that read most like a rule, the best first."""
    rules = []
    segments = split_segments(body[:_READ_CHARACTERS])
    for segment, following in zip_longest(segments, segments[1:]):
        if segment.kind != "prose":
            continue
        sentences = split_sentences(segment.text)
        for number, sentence in enumerate(sentences):
            is_short = len(sentence) <= RECURRING.longest_rule
            if not is_short or classify_text(sentence).lesson < RECURRING.least_lesson:
                continue
            passage, prose = _passage(sentences, number), _without_verdict(plain(sentence))
            features = _features(sentence, passage)
            if len(subject_terms(terms(prose))) < RECURRING.fewest_terms:
                continue
            # A colon announces something, without which the rule is not whole.
            if passage.endswith(":"):
                if not following or len(following.text) > RECURRING.longest_passage:
                    continue
                passage = body[body.index(passage, segment.start) : following.end].strip()
            rules.append(Rule(prose, passage, terms(prose), features))
    rules.sort(key=lambda rule: -rule.features["lesson"])
    return rules[: RECURRING.rules_a_remark]


def whole_rule(body: str) -> Rule:
    """Takes a comment's opening for a rule, however it is worded."""
    passage = select_passage(body)
    return Rule(plain(passage), passage, terms(plain(passage)), {})


def is_for_all_changes(remark: Terms) -> bool:
    """Returns whether a remark says that a rule has changed, or gives one and no mere exception."""
    if default_model().tells_of_change(remark) >= RECURRING.tells_of_change:
        return True
    if not remark.distinct.isdisjoint(map(stem, _GENERAL | {"we"})):
        return True
    opening = [term for term in without_breaks(remark) if term != "nit"]
    return word_lists.is_request(opening) and remark.distinct.isdisjoint(map(stem, _POINTING))


def _without_verdict(sentence: str) -> str:
    """Takes off an opening such as "Looks good,", which is no part of the rule that follows."""
    opening, _, rest = sentence.partition(", ")
    if rest and classify_text(opening).noise >= SURE_NOISE:
        return rest
    return sentence


def _passage(sentences: list[str], number: int) -> str:
    """Returns a sentence with what it points back to, and with the next, which often says why."""
    first = number
    if number and not _POINTING.isdisjoint(words_of(sentences[number])[:3]):
        first -= 1
    for end in (number + 2, number + 1):
        passage = "".join(sentences[first:end]).strip()
        if len(passage) <= RECURRING.longest_passage and not passage.endswith(":"):
            return passage
    return sentences[number].strip()


def _features(sentence: str, passage: str) -> Features:
    """Describes how a sentence reads when it stands alone."""
    words = words_of(plain(sentence))
    kind = classify_text(sentence)
    reading = default_model().read(terms(plain(sentence)))
    return {
        "lesson": kind.lesson,
        "local point": kind.local,
        "passage is a lesson": classify_text(passage).lesson,
        "request": word_lists.is_request(reading.terms),
        "general": not _GENERAL.isdisjoint(words),
        "scope": not _SCOPE.isdisjoint(words),
        "rejects": max(reading.rejects.values(), default=0),
        "leaves the old way unnamed": "instead" in words and "instead of" not in " ".join(words),
        "pointing": min(2, len(_POINTING.intersection(words))),
        "few words": max(0, 1 - len(words) / RECURRING.whole_rule_words),
        "length": math.log1p(len(words)),
        "names code": bool(_NAMES_CODE.search(sentence)),
        "question": sentence.rstrip().endswith("?"),
        "few terms": 1 / max(1, len(subject_terms(terms(plain(sentence))))),
    }
