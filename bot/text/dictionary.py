"""An English dictionary, which tells ordinary words from handles, identifiers and typos."""

import gzip
import math
from functools import cache
from importlib.resources import files

from pydantic_core import from_json

# The dictionary counts words in film subtitles. Names and misspellings are rarer there than this.
_COMMON_COUNT = 1000
_HIGHEST_COUNT = 10_000_000


@cache
def _counts() -> dict[str, int]:
    # pyspellchecker's own loader takes four times as long, to build what only its corrections need.
    packed = (files("spellchecker") / "resources/en.json.gz").read_bytes()
    counts: dict[str, int] = from_json(gzip.decompress(packed), cache_strings=False)
    return counts


def load_dictionary() -> None:
    """Loads the dictionary now, rather than on first use."""
    _counts()


def is_word(word: str) -> bool:
    """Returns whether the dictionary has a word at all."""
    return word.casefold() in _counts()


def is_common_word(word: str) -> bool:
    """Returns whether a word is everyday English."""
    return _counts().get(word.casefold(), 0) >= _COMMON_COUNT


def frequency(word: str) -> float:
    """Returns how often people say a word, on a logarithmic scale from 0 to 1."""
    return min(1, math.log1p(_counts().get(word.casefold(), 0)) / math.log(_HIGHEST_COUNT))
