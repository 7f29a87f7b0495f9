"""Turns a question's subject into a query: weighted terms, bigrams and a vector."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from bot.answers.context import Context
from bot.answers.query.intent import ASKING_WORDS
from bot.answers.query.spelling import correct_spelling
from bot.answers.ranking.config import RETRIEVAL
from bot.knowledge.index.reader import IndexReader
from bot.ml.arrays import Floats, Keys
from bot.text.terms import Terms, bare_terms, stem
from bot.text.word_lists import STOP_TERMS, STOP_WORDS

# One way to write a word or an identifier, as a run of index terms.
Variant = tuple[str, ...]

_PIECE = re.compile(r"`[^`]+`|[^\s`]+(?: [*&]+(?=\s|\Z))?")
_PLAIN_WORDS = re.compile(r"[^\W\d_]+(?:'[a-z]+)?(?:[-/][^\W\d_]{2,})*")


@dataclass
class QueryTerm:
    """One word or identifier of the subject, in each variant that a comment may have it in."""

    text: str
    variants: list[Variant]
    postings: Keys  # The remarks that have it.
    weight: float = 0  # Its share of the subject.
    vector: Floats | None = None

    def __post_init__(self) -> None:
        self.phrases = [" ".join(variant) for variant in self.variants]

    def count_in(self, terms: Terms) -> int:
        """Returns how often it occurs in a text."""
        return sum(map(terms.occurrences, self.phrases))

    def sentences_in(self, terms: Terms) -> set[int]:
        """Returns a number for each sentence of a text that has it."""
        return set().union(*map(terms.sentences_with, self.phrases))


@dataclass
class Query:
    """What to look for."""

    text: str
    terms: list[QueryTerm]
    bigrams: list[QueryTerm] = field(default_factory=list)  # Neighbouring terms, side by side.
    vector: Floats | None = None
    phrases: list[str] = field(default_factory=list)  # These must occur as typed.
    corrections: dict[str, str] = field(default_factory=dict)

    @property
    def unknown_terms(self) -> list[QueryTerm]:
        """The terms that no remark has."""
        return [term for term in self.terms if not len(term.postings)]

    def coverage(self, terms: Terms) -> float:
        """Returns the share of the query's weight that a text has."""
        return sum(term.weight for term in self.terms if term.count_in(terms))

    def highlights(self) -> list[str]:
        """Returns the phrases to set in bold in an excerpt."""
        return sorted({phrase for term in self.terms for phrase in term.phrases})


def build_query(text: str, phrases: list[str], context: Context) -> Query:
    """Builds the query for a subject."""
    index = context.index
    words = _split(text)
    content_words = [word for word in words if not _is_stop_word(word)] or words
    compounds = _compounds(words)
    literal = " ".join(re.findall(r'"[^"]+"|`[^`]+`', text))
    terms, corrections = {}, {}
    for word in list(dict.fromkeys(content_words))[: RETRIEVAL.most_terms]:
        term = _term(word, _variants(word, index) + compounds[word], index)
        is_unknown = not len(term.postings) and word not in literal
        if is_unknown and (corrected := correct_spelling(word, index)):
            corrections[word] = corrected
            text = re.sub(rf"\b{re.escape(word)}\b", corrected, text)
            term = _term(corrected, _variants(corrected, index), index)
        terms[word] = term
    idfs = [_idf(len(term.postings), context.scope.remark_count) for term in terms.values()]
    for term, idf in zip(terms.values(), idfs, strict=True):
        term.weight = idf / sum(idfs)
    bigrams = _bigrams(terms, words, compounds, index)
    query = Query(text, list(terms.values()), bigrams, None, phrases, corrections)
    _embed(query, context)
    return query


def _embed(query: Query, context: Context) -> None:
    if not (context.embedder and query.terms):
        return
    query.vector = context.embedder.encode([re.sub('["`]', "", query.text)])[0]
    if len(query.terms) == 1:
        query.terms[0].vector = query.vector
        return
    vectors = context.embedder.encode([term.text for term in query.terms])
    for term, vector in zip(query.terms, vectors, strict=True):
        term.vector = vector


def _bigrams(
    terms: dict[str, QueryTerm],
    words: list[str],
    compounds: dict[str, list[Variant]],
    index: IndexReader,
) -> list[QueryTerm]:
    bigrams = []
    for (one, first), (other, second) in pairwise(terms.items()):
        between = bare_terms(" ".join(words[words.index(one) + 1 : words.index(other)]))
        head, tail = first.variants[0], second.variants[0]
        variants = list({(*head, *tail), (*head, *between, *tail)})
        variants += set(compounds[one]) & set(compounds[other])
        bigram = _term(f"{one} {other}", variants, index)
        bigram.weight = 1 / (len(terms) - 1)
        bigrams.append(bigram)
    return bigrams


def _compounds(words: list[str]) -> dict[str, list[Variant]]:
    """Returns each word joined to its neighbours, so that "white space" finds "whitespace"."""
    compounds: dict[str, list[Variant]] = defaultdict(list)
    for one, other in pairwise(words):
        if (one + other).isalpha() and not (_is_stop_word(one) or _is_stop_word(other)):
            compounds[one].append((stem(one + other),))
            compounds[other].append((stem(one + other),))
    return compounds


def _split(text: str) -> list[str]:
    """Splits a subject into words. An identifier, an option or an expression stays whole."""
    words = []
    for piece in _PIECE.findall(text.replace('"', " ")):
        word = piece.strip("`") if piece[0] == "`" else piece.lstrip("('").rstrip("?!.,;:)'")
        if _PLAIN_WORDS.fullmatch(word):
            words += re.split("[-/]", word)
        elif len(bare_terms(word)) > 8:
            words += re.findall(r"\w+", word)
        else:
            words.append(word)
    return [word for word in words if bare_terms(word)]


def _is_stop_word(word: str) -> bool:
    bare = word.casefold().replace("'", "")
    return bare in STOP_WORDS or bare in ASKING_WORDS


def _variants(word: str, index: IndexReader) -> list[Variant]:
    variants = [tuple(bare_terms(word))]
    letters = word.replace("_", "")
    if letters.isalpha() and letters.isascii():
        variants.append((stem(letters),))
    unqualified = word.rpartition("::")[2]
    if "::" in word and len(unqualified) > 3:
        variants.append(tuple(bare_terms(unqualified)))
    if word.isalpha() and word.isascii() and 5 <= len(word) <= 30 and len(variants[0]) == 1:
        variants += _halves(word, index)
    return [variant for variant in dict.fromkeys(variants) if variant]


def _halves(word: str, index: IndexReader) -> list[Variant]:
    """Returns the word cut in two in every way, so that "datalayout" finds `DataLayout`."""
    halves: list[Variant] = []
    for cut in range(1, len(word) - 1):
        variant = (stem(word[:cut]), stem(word[cut:]))
        if STOP_TERMS.isdisjoint(variant) and variant[0] != stem(word):
            halves.append(variant)
    if halves and (len(index.matching(halves)) or len(index.matching(halves, in_context=True))):
        return halves
    return []


def _term(text: str, variants: list[Variant], index: IndexReader) -> QueryTerm:
    return QueryTerm(text, variants, index.matching(variants))


def _idf(matching: int, remarks: int) -> float:
    return math.log(1 + (remarks - matching + 0.5) / (max(matching, 1) + 0.5))
