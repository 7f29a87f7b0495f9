"""Names a piece of advice, in a few of its own words."""

import re

from bot.answers.advice.config import RECURRING
from bot.answers.advice.pool import Pool, subject_terms
from bot.text import word_lists
from bot.text.terms import bare_terms, terms, words_of

# Words that open a reason, a condition or an aside, which does not say what to do.
_ASIDE = re.compile(
    r"\W*(?:and|assuming|because|if|like|otherwise|since|so (?:it|that|we|you)|then|unless|when"
    r"|which|while)\b",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"(?<!\.\w)[,;.!?](?=\s|\Z)|\s[-–—]+\s|\s(?=(?:because|but|since|so|which|if)\s)", re.I
)
_STRAY_MARKUP = re.compile(r"\[(?![^][]*])|\*\*+")  # What is left of a link, or of emphasis.
# Words that lead up to a request. No negation is among them, so a theme never turns its rule round.
_LEAD_IN = word_lists.word_set("""
    a about again also alternatively always and be been better btw but can consider could do fwiw
    fyi general generally good has have here how i i'd imho imo is it it's just let's maybe mind
    need needs nice nit note now perhaps please prob probably really remember should so style
    suggest tend that the these think this to try typically usually want we we'd why will would you
    you'll
""")
_PREPOSITIONS = word_lists.word_set("according along and as at by for from in on or to with")
_TAIL = _PREPOSITIONS - {"in", "on"} | word_lists.word_set("here instead please too")


def name_theme(sentence: str, repeats: list[str], pool: Pool) -> str:
    """Returns the clause of a sentence that says what to do, spelled as it stands.

    `repeats` holds the terms of each sentence that says the same.
    """
    sentence = _STRAY_MARKUP.sub("", sentence)
    repeated = [set(repeat.split()) for repeat in repeats]

    def weight(word: str) -> float:
        """A word names the advice if it is rare elsewhere, and common here."""
        own_terms = set(subject_terms(terms(word))) - word_lists.IMPERATIVE
        share = (1 + sum(own_terms <= repeat for repeat in repeated)) / (1 + len(repeated))
        return share * max(map(pool.idf, own_terms), default=0)

    def merit(clause: str) -> float:
        total = sum(map(weight, clause.split()))
        if _ASIDE.match(clause):
            return total * RECURRING.aside_factor
        if word_lists.is_request(bare_terms(clause)):
            return total * RECURRING.request_factor
        return total

    clause = max(_CLAUSE_END.split(sentence), key=merit)
    words = _without_lead_in(clause.split())
    if len(words) < RECURRING.fewest_theme_words or words[0].lower() in _PREPOSITIONS:
        words = _without_lead_in(sentence[sentence.index(clause) :].split())
    while len(words) > RECURRING.theme_words and (cuts := _phrase_starts(words)):
        if sum(map(weight, words[cuts[-1] :])) > RECURRING.theme_cut * sum(map(weight, words)):
            break
        words = words[: cuts[-1]]
    while len(words) > 1 and _TAIL.issuperset(words_of(words[-1])):
        words.pop()
    theme = " ".join(words or sentence.split()).rstrip(",;:.!? ")
    if len(theme) <= RECURRING.longest_theme:
        return theme
    opening = theme[: RECURRING.longest_theme]
    return (opening.rpartition(" ")[0] or opening) + "…"


def _without_lead_in(words: list[str]) -> list[str]:
    for at, word in enumerate(words):
        is_negated = words_of(" ".join(words[at + 1 : at + 2])) == ["not"]
        if is_negated or not words_of(word) or not _LEAD_IN.issuperset(words_of(word)):
            return words[at:]
    return []


def _phrase_starts(words: list[str]) -> list[int]:
    """Returns where a long clause can be cut: before a preposition, after a word that counts."""
    return [
        at
        for at in range(RECURRING.fewest_theme_words + 1, len(words))
        if words[at].lower() in _PREPOSITIONS
        and not word_lists.STOP_WORDS.issuperset(words_of(words[at - 1]))
    ]
