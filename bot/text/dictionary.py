"""An English dictionary, which tells ordinary words from handles, identifiers and typos."""

from functools import cache

# The dictionary counts words in film subtitles. Names and misspellings are rarer there than this.
_COMMON_COUNT = 1000


@cache
def _counts() -> dict[str, int]:
    # Imported here, since many questions never need it.
    from spellchecker import SpellChecker

    return SpellChecker().word_frequency.dictionary


def is_common_word(word: str) -> bool:
    """Returns whether a word is everyday English."""
    return _counts().get(word.casefold(), 0) >= _COMMON_COUNT
