"""Turns text into search terms, the same way for comments and for questions.

`SmallVector`, `small_vector` and "small vectors" all become `small vector`. Operators are terms
too, so `++i` and `auto *` mean themselves. The term "." or "," ends a sentence or clause.
In a script without spaces each character is a term, so that a word of it is a run of terms.
"""

import re
import threading
import unicodedata
from functools import cached_property, lru_cache

import Stemmer

from bot.redaction import MASK
from bot.text.scripts import COMMAS, FULL_STOPS, MARKS, UNSPACED, folded, without_accents

BREAKS = frozenset(".,")

_SIGN = r"""
    (?![ ]) (?:                                                # For speed: no sign is a space.
      (?<![^\s("'`])\.[A-Za-z]+                                # ".NET" and ".gitignore".
    | \+\+ | (?<=\w)\+(?=\w) | (?<![\w-])--(?=[^\W\d]) | (?<=\w)--(?![\w-])
    | [=!]==? | -> | => | <- | := | << | >> | && | \|\| | [*&]
    | (?<![\w?!])\?\?(?!\?) | (?<=[^\s?])\?\?(?=\w) | \?\.(?![\s.]) | (?<![:/])//(?!/)
    | \#(?=[^\W\d]) | (?<=\b[A-Za-z])\#                        # "#ifdef" and "C#".
    | (?<![\w@])@(?=[^\W\d])                                   # "@Override".
    | [.?!,;:](?=\s) | \n\n                                    # The end of a clause.
    )
"""
_LETTER = rf"[^\W_{UNSPACED}]"
_SPACED_WORD = rf"{_LETTER}+(?:[{MARKS}]+{_LETTER}*)*"
_CHARACTER = rf"[{UNSPACED}][{MARKS}]*"
TOKEN = re.compile(
    rf"{_SPACED_WORD}(?:['’]{_LETTER}+)? | {_SIGN} | {_CHARACTER} | [{FULL_STOPS}{COMMAS}]",
    re.VERBOSE,
)
# Most texts are ASCII, in which these find the same much sooner.
_ASCII_TOKEN = re.compile(rf"[A-Za-z0-9]+(?:'[A-Za-z0-9]+)? | {_SIGN}", re.VERBOSE | re.ASCII)
_ASCII_SPACES = "".join(each if each.isalnum() else " " for each in map(chr, range(128)))
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_HASH = re.compile(r"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}\Z")
_PUNCTUATION = dict.fromkeys([*".?!", *FULL_STOPS, "\n\n"], ".") | dict.fromkeys(
    ",;:" + COMMAS, ","
)
# The word index keeps only the characters +-<>=!&|#* in a term, so other signs are coded in those.
AT_SIGN, LEADING_DOT = "#*", "#-"
_SIGNS = {"@": AT_SIGN, ":=": "#=", "??": "#!!", "?.": "#!", "//": "#||"}
_WORD = re.compile(f"{_SPACED_WORD}|(?:{_CHARACTER}){{1,2}}")
_LONGEST_WORD = 80

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


class Terms(str):
    """A text's terms in order, parted by spaces. A phrase is a run of terms in the same form."""

    @cached_property
    def _padded(self) -> str:
        return f" {self} "

    @cached_property
    def distinct(self) -> frozenset[str]:
        """Each of the terms once."""
        return frozenset(self.split())

    def occurrences(self, phrase: str) -> int:
        """Returns how often a phrase occurs."""
        return self._padded.count(f" {phrase} ")

    def sentences_with(self, phrase: str) -> set[int]:
        """Returns a number for each sentence in which a phrase occurs."""
        ends = set()
        at = self._padded.find(f" {phrase} ")
        while at >= 0:
            end = self._padded.find(" . ", at)
            ends.add(end)
            if end < 0:
                break
            at = self._padded.find(f" {phrase} ", end)
        return ends


def stem(word: str) -> str:
    """Returns a word's English stem, in lower case."""
    with _stemmer_lock:
        return str(_stemmer.stemWord(word.casefold()))


def is_hash(word: str) -> bool:
    """Returns whether a word looks like a commit's hash."""
    return bool(_HASH.match(word))


def identifier_parts(word: str) -> list[str]:
    """Splits an identifier where its case changes: `getHTTPServer` has three parts."""
    return _PART.findall(word)


def words_of(prose: str) -> list[str]:
    """Returns a text's words, folded and unstemmed. Two unspaced characters count as one."""
    text = folded(prose.replace("'", "").replace("’", ""))
    return text.translate(_ASCII_SPACES).split() if text.isascii() else _WORD.findall(text)


@lru_cache(maxsize=100_000)
def token_terms(token: str) -> str:
    """Returns the terms of one match of TOKEN, parted by spaces."""
    if token[0] == "." and len(token) > 1:
        return f"{LEADING_DOT} {token_terms(token[1:])}"
    if not token[0].isalnum():
        return _PUNCTUATION.get(token) or _SIGNS.get(token, token)
    word = without_accents(token[:_LONGEST_WORD]).replace("'", "").replace("’", "")
    if not word.isascii():
        return "".join(word.casefold().split())
    if is_hash(word):
        return word
    return " ".join(map(stem, _PART.findall(word)))


def terms(text: str) -> Terms:
    """Returns the terms of a text, with the ends of its sentences and clauses. A mask has none."""
    text = unicodedata.normalize("NFC", text.replace(MASK, " "))
    tokens = (_ASCII_TOKEN if text.isascii() else TOKEN).findall(text)
    return Terms(" ".join(map(token_terms, tokens)))


def bare_terms(text: str) -> list[str]:
    """Returns the terms of a text, without the ends of its sentences and clauses."""
    return without_breaks(terms(text))


def without_breaks(spaced_terms: str) -> list[str]:
    """Splits terms into a list, and drops the ends of sentences and clauses."""
    return [term for term in spaced_terms.split() if term not in BREAKS]
