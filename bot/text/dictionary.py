"""An English dictionary, which tells ordinary words from handles, identifiers and typos."""

import math
from functools import cache

# The dictionary counts words in film subtitles. Names and misspellings are rarer there than this.
_COMMON_COUNT = 1000
_HIGHEST_COUNT = 10_000_000


@cache
def _counts() -> dict[str, int]:
    # Imported here, since commands that ask nothing should not wait for it.
    from spellchecker import SpellChecker

    return SpellChecker().word_frequency.dictionary


def is_word(word: str) -> bool:
    """Returns whether the dictionary has a word at all."""
    return word.casefold() in _counts()


def is_common_word(word: str) -> bool:
    """Returns whether a word is everyday English."""
    return _counts().get(word.casefold(), 0) >= _COMMON_COUNT


def frequency(word: str) -> float:
    """Returns how often people say a word, on a logarithmic scale from 0 to 1."""
    return min(1, math.log1p(_counts().get(word.casefold(), 0)) / math.log(_HIGHEST_COUNT))
