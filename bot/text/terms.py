"""Text to search terms, the same way for comments and for questions.

`SmallVector`, `small_vector` and "small vectors" all become `small vector`. Operators are terms
too, so `++i` and `auto *` mean themselves. A "." or "," marks the end of a sentence or clause.
"""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

BREAKS = frozenset(".,")

TOKEN = re.compile(
    r"[^\W_]+(?:['’][^\W_]+)?"
    r"|\+\+|(?<=\w)\+(?=\w)|(?<![\w-])--(?=[^\W\d])|(?<=\w)--(?![\w-])|->|[=!]=|<<|>>|&&|\|\||#(?=[^\W\d])|[*&]"
    r"|[.?!,;:](?=\s)|\n\n"
)
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_HASH = re.compile(r"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}\Z")
_UNSPACED_SCRIPT = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
_PUNCTUATION = dict.fromkeys([".", "?", "!", "\n\n"], ".") | dict.fromkeys(",;:", ",")
_LONGEST_WORD = 80

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def stem(word: str) -> str:
    with _stemmer_lock:
        return str(_stemmer.stemWord(word.casefold()))


def is_hash(word: str) -> bool:
    return bool(_HASH.match(word))


@lru_cache(maxsize=100_000)
def token_terms(token: str) -> str:
    if not token[0].isalnum():
        return _PUNCTUATION.get(token, token)
    word = re.sub("['’]", "", token)
    if not word.isascii():
        word = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word))) or word
    if not word.isascii():
        return " ".join(_UNSPACED_SCRIPT.sub(r" \g<0> ", word.casefold()).split())
    if is_hash(word):
        return word
    return " ".join(map(stem, _PART.findall(word)))


def terms(text: str) -> str:
    """The terms of a text in order, parted by spaces."""
    tokens = TOKEN.findall(unicodedata.normalize("NFC", text))
    return " ".join([token_terms(token[:_LONGEST_WORD]) for token in tokens])


def bare_terms(text: str) -> list[str]:
    """The terms without the ends of sentences and clauses."""
    return without_breaks(terms(text))


def without_breaks(spaced_terms: str) -> list[str]:
    return [term for term in spaced_terms.split() if term not in BREAKS]
