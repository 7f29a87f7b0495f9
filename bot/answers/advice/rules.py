"""Finds the sentence of a remark that states its rule."""

import re
from dataclasses import dataclass

from bot.answers.advice.config import RECURRING
from bot.answers.passages import select_passage
from bot.ml.remark_kind import SURE_NOISE, classify_text
from bot.text import word_lists
from bot.text.segments import plain, split_segments, split_sentences
from bot.text.terms import Terms, terms, words_of

_NAMES_CODE = re.compile(r"`|\w_\w|https?://")
_READ_CHARACTERS = 2000
# English words that tie a sentence to its own change, and words that state a habit or a norm.
_POINTING = word_lists.word_set("this these that those here there above below it they i my now")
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
    clarity: float  # How well it reads as a rule when it stands alone.


def rules_in(body: str) -> list[Rule]:
    """Returns the sentences of a comment that read most like a rule, the best first."""
    rules = []
    for segment in split_segments(body[:_READ_CHARACTERS]):
        if segment.kind != "prose":
            continue
        sentences = split_sentences(segment.text)
        for number, sentence in enumerate(sentences):
            if len(sentence) > RECURRING.longest_rule:
                continue
            passage = _passage(sentences, number)
            clarity = _clarity(sentence, passage)
            if clarity >= RECURRING.least_clarity:
                prose = _without_verdict(plain(sentence))
                rules.append(Rule(prose, passage, terms(prose), clarity))
    rules.sort(key=lambda rule: -rule.clarity)
    return rules[: RECURRING.rules_a_remark]


def whole_rule(body: str) -> Rule:
    """Takes a comment's opening for a rule, however it is worded."""
    passage = select_passage(body)
    return Rule(plain(passage), passage, terms(plain(passage)), clarity=1)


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
        if len(passage) <= RECURRING.longest_passage:
            return passage
    return sentences[number].strip()


def _clarity(sentence: str, passage: str) -> float:
    words = words_of(plain(sentence))
    clarity = classify_text(sentence).lesson
    clarity *= RECURRING.pointing_factor ** len(_POINTING.intersection(words))
    clarity *= min(1, len(words) / RECURRING.whole_rule_words)
    if not _GENERAL.isdisjoint(words):
        clarity *= RECURRING.general_factor
    if _NAMES_CODE.search(sentence):
        clarity *= RECURRING.names_code_factor
    # A question asks about one change, and a colon announces something that is not shown.
    if sentence.rstrip().endswith("?") or passage.endswith(":"):
        clarity *= RECURRING.unfinished_factor
    return clarity
