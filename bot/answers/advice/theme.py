"""Names a piece of advice by a few words of its rule."""

import re

from bot.answers.advice.pool import Pool, telling_terms
from bot.answers.ranking.config import RECURRING
from bot.text import word_lists
from bot.text.terms import terms

# A word or an identifier, whole. Any other sign is matched alone, and parts two phrases.
_WORD = re.compile(r"[@#%]?\w+(?:(?:::|[-./'’])\w+)*(?:\+\+\d*)?|\S")
_LONGEST_THEME = 60


def name_theme(sentence: str, repeats: list[str], pool: Pool) -> str:
    """Returns the phrase of a sentence that most of its repeats share, spelled as it stands.

    `repeats` holds the terms of each sentence that says the same.
    """
    repeated = [set(repeat.split()) for repeat in repeats]
    words = list(_WORD.finditer(sentence))
    weights = [_weight(word[0], repeated, pool) for word in words]
    best, best_score = sentence, float("-inf")
    for first in range(len(words)):
        score = 0.0
        for last in range(first, min(first + RECURRING.theme_words, len(words))):
            if not any(map(str.isalnum, words[last][0])):
                break
            score += weights[last] - RECURRING.theme_word_cost
            if weights[first] and weights[last] and score > best_score:
                best, best_score = sentence[words[first].start() : words[last].end()], score
    return " ".join(best.split())[:_LONGEST_THEME]


def _weight(word: str, repeated: list[set[str]], pool: Pool) -> float:
    """Returns how well a word names the advice: it is rare elsewhere, and common here."""
    telling = set(telling_terms(terms(word))) - word_lists.IMPERATIVE
    if not telling:
        return 0
    share = (1 + sum(telling <= repeat for repeat in repeated)) / (1 + len(repeated))
    return share**2 * max(map(pool.idf, telling))
