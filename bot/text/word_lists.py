"""Knows English words: stop words, the wording of advice, and a dictionary with frequencies.

The dictionary tells ordinary words from handles, identifiers and typos.
"""

import gzip
import math
from functools import cache
from importlib.resources import files

from pydantic_core import from_json

from bot.text.terms import bare_terms


def word_set(words: str) -> frozenset[str]:
    """Returns the words of a list that is parted by spaces, without their apostrophes."""
    return frozenset(words.replace("'", "").split())


def _stems(words: str) -> frozenset[str]:
    return frozenset(bare_terms(words))


_STOP_WORDS = """
    a about above after again all also am an and another any anything are aren't as at be because
    been before being below between both but by can can't cannot could couldn't did didn't do does
    doesn't doing don't during each either else etc ever every for from get go had has hasn't have
    haven't having he her here him his how i i'd i'll i'm i've if in instead into is isn't it it's
    its just let's like may maybe me might more most much must my no nor not now of ok okay on once
    one only onto or other ought our over per please quite rather really same shall she should
    shouldn't so some something still such than that that's the their them then there there's
    these they this those through to too under until upon us use used using versus very via vs was
    wasn't we we're were what what's when where whether which while who whom whose why will with
    within without won't would wouldn't yet you you're your
"""
STOP_WORDS = word_set(_STOP_WORDS)
STOP_TERMS = _stems(_STOP_WORDS)

ADVICE = _stems("""
    avoid because better clearer consider convention could instead otherwise please prefer
    preferable rather reason recommend should shouldn't simpler suggest unnecessary must nit need
    why worth maybe perhaps would
""")


# A sentence asks for something if it holds one of the first, or opens with one of the second.
REQUEST = _stems("better consider could mind must need nit please prefer should shouldn't suggest")
IMPERATIVE = _stems(
    "add avoid delete don't drop fix keep make missing move no put remove rename use"
)
# A sentence with one of these says how things are done, and not only what has happened.
RULE = _stems("always avoid don't every must need never otherwise our prefer reminder should we")

# What follows one of these, to the end of its clause, is what the writer is against.
REJECTION = _stems("""
    aren't avoid can't cannot delete didn't discourage doesn't don't drop instead isn't mustn't
    never no nor not over remove replace rid shouldn't stop than without won't wouldn't
""")
# These turn a whole clause, wherever they stand in it.
DISAPPROVAL = _stems("bad discouraged harmful needless redundant unnecessary unneeded worse wrong")


def is_request(terms: list[str]) -> bool:
    """Returns whether a sentence asks for something."""
    return not (IMPERATIVE.isdisjoint(terms[:1]) and REQUEST.isdisjoint(terms))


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
