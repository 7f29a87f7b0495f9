"""Turns a question into a query: its terms, their bigrams, and a vector."""

import re
import textwrap
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from bot.answers.context import Context
from bot.answers.query.language import other_language, question_languages
from bot.answers.query.spelling import Variant, correct_spelling, inflections_of, variants_of
from bot.answers.query.subject import Sentence, strip_question_words
from bot.answers.query.unspaced import split_unspaced
from bot.answers.query.words import TICKET, Word, most_distinctive, split_words
from bot.knowledge.read.comments import IndexReader
from bot.ml.arrays import Floats, Keys
from bot.ml.embedder import Embedder, unit
from bot.ml.runtime import on_each_core
from bot.text.languages import LATIN_LANGUAGES, grammar_terms, is_foreign
from bot.text.scripts import is_unspaced
from bot.text.terms import Terms, bare_terms, stem

_LONGEST_HEADING = 90
_TERMS_OF_A_PASTE = 5
_WORDS_LOOKED_UP = 32
_MOST_TERMS = 20
_SHORT_TERMS = 3  # With more terms, a query counts as a sentence.
_WIDEST_GAP = 2  # How many stop words a bigram may span.
_MAIN_SHARE = 0.25  # Of the heaviest term's weight.
_TYPE_SIGNS = {stem("pointer"): "*", stem("reference"): "&"}


@dataclass(eq=False)
class QueryTerm:
    """One word or identifier of the subject, in each variant that a comment may have it in."""

    text: str
    variants: list[Variant]
    # The remarks that have it. A bigram's are looked up only if retrieval needs them.
    postings: Keys = field(default_factory=lambda: np.zeros(0, np.int64))
    weight: float = 0  # Its share of the subject.
    vector: Floats | None = None
    word: Word = field(default_factory=Word)
    parts: tuple["QueryTerm", ...] = ()  # The two terms of a bigram.
    alternatives: list["QueryTerm"] = field(default_factory=list)  # The Y of "X or Y".

    def __post_init__(self) -> None:
        self.runs = [" ".join(variant) for variant in self.variants]
        self._last_terms = {variant[-1] for variant in self.variants}

    def count_in(self, terms: Terms) -> int:
        """Returns how often it occurs in a text."""
        if self._last_terms.isdisjoint(terms.distinct):
            return 0
        return sum(map(terms.occurrences, self.runs))

    def sentences_in(self, terms: Terms) -> set[int]:
        """Returns a number for each sentence of a text that has it."""
        return set().union(*map(terms.sentences_with, self.runs))


@dataclass
class Query:
    """What to look for."""

    text: str
    terms: list[QueryTerm]
    bigrams: list[QueryTerm] = field(default_factory=list)  # Neighbouring terms, side by side.
    vector: Floats | None = None
    phrases: list[str] = field(default_factory=list)  # These must occur as typed.
    corrections: dict[str, str] = field(default_factory=dict)
    sentences: list[Sentence] = field(default_factory=list)
    languages: frozenset[str] = frozenset()  # Those that it may be in.

    @property
    def is_foreign(self) -> bool:
        """Whether it is in another language than English."""
        return is_foreign(self.languages)

    @property
    def unknown_terms(self) -> list[QueryTerm]:
        """The terms that no remark has."""
        return [term for term in self.terms if not len(term.postings)]

    @property
    def is_short(self) -> bool:
        """Whether it is a few words, rather than a sentence."""
        return len(self.terms) <= _SHORT_TERMS

    def coverage(self, terms: Terms) -> float:
        """Returns the share of the query's weight that a text has."""
        return sum(term.weight for term in self.terms if term.count_in(terms))

    def main_terms(self) -> list[QueryTerm]:
        """Returns the terms that weigh enough to be called the subject."""
        if self.is_short:
            return self.terms
        least = _MAIN_SHARE * max(term.weight for term in self.terms)
        return [term for term in self.terms if term.weight >= least]

    def highlights(self) -> list[str]:
        """Returns the runs of terms to set in bold in an excerpt."""
        return sorted({run for term in self.main_terms() for run in term.runs})


def build_query(sentences: list[Sentence], phrases: list[str], context: Context) -> Query:
    """Builds the query for one question. Its terms have no weights yet."""
    words = split_words(sentences)
    languages = question_languages(" ".join(each.typed for each in sentences), words)
    if is_foreign(languages):
        sentences = [replace(each, subject=each.typed.rstrip("?？")) for each in sentences]
    query = Query(_joined(sentences), [], phrases=phrases, sentences=sentences, languages=languages)
    words = _without_other_grammar(words, query, context.index)
    content = [word for word in words if word.is_content] or words
    looked_up = most_distinctive(content, _WORDS_LOOKED_UP)
    compounds, inflections = _compounds(words), _inflections(looked_up, query, context)
    for word in looked_up:
        others = compounds.get(word, []) + inflections.get(word, [])
        query.terms.append(_look_up(word, others, query, context.index))
    if len(query.terms) > _MOST_TERMS:
        # In a long paste, what no remark has is mostly the asker's own names.
        known = [term for term in query.terms if len(term.postings)] or query.terms
        rarest = sorted(known, key=lambda term: len(term.postings))[:_MOST_TERMS]
        query.terms = [term for term in known if term in rarest]
    _link_neighbours(query, words)
    if context.embedder and _has_meaning(query, context.embedder):
        _embed(query, context.embedder)
    return query


def without_term(query: Query, term: QueryTerm, context: Context) -> Query:
    """Returns the query that the question would give without one of its words."""
    shorter = replace(query, sentences=[replace(sentence) for sentence in query.sentences])
    _replace_word(shorter, term.text, "")
    return build_query(shorter.sentences, query.phrases, context)


def _joined(sentences: list[Sentence]) -> str:
    return ". ".join(sentence.subject for sentence in sentences if sentence.subject)


def _without_other_grammar(words: list[Word], query: Query, index: IndexReader) -> list[Word]:
    """Cuts unspaced text into its words, and marks the grammar words of the query's language."""

    def is_known(text: str) -> bool:
        return bool(len(index.matching([bare_terms(text)])))

    grammar = set().union(*map(grammar_terms, query.languages)) if query.is_foreign else set()
    if query.languages == LATIN_LANGUAGES:
        grammar.clear()  # Only its accents show that it is not English.
    found = []
    for word in words:
        if is_unspaced(word.text) and not word.is_in_backticks:
            found += [replace(word, text=text) for text in split_unspaced(word.text, is_known)]
        else:
            found.append(replace(word, is_grammar=grammar.issuperset(bare_terms(word.text))))
    return found or words


def _inflections(words: list[Word], query: Query, context: Context) -> dict[Word, list[Variant]]:
    """Returns the words' other forms, if the remarks share a language that has no stemmer here."""
    index = context.index
    if not query.is_foreign or other_language(query.languages, context.scope.remarks, index, 0):
        return {}
    plain = [word for word in words if not (word.is_identifier or is_unspaced(word.text))]
    return {word: inflections_of(word.text, index) for word in plain}


def _has_meaning(query: Query, embedder: Embedder) -> bool:
    """Returns whether the model can read a query. To it, one ticket's key is like any other."""
    if not query.terms or (query.is_foreign and embedder.is_english):
        return False
    return not (len(query.terms) == 1 and TICKET.fullmatch(query.terms[0].text))


def _look_up(word: Word, others: list[Variant], query: Query, index: IndexReader) -> QueryTerm:
    """Returns a word's term. A typo is corrected, in the query's text too."""
    term = _term(word.text, variants_of(word.text, index) + others, index)
    is_verbatim = word.is_pasted or (word.is_in_backticks and not word.is_identifier)
    is_literal = is_verbatim or any(word.text in phrase for phrase in query.phrases)
    is_english = word.is_identifier or not (query.is_foreign or is_unspaced(word.text))
    if not len(term.postings) and is_english and not is_literal:
        corrected = correct_spelling(word.text, index, is_code=word.is_identifier)
        if corrected:
            query.corrections[word.text] = corrected
            _replace_word(query, word.text, corrected)
            term = _term(corrected, variants_of(corrected, index), index)
    term.word = word
    return term


def _replace_word(query: Query, typed: str, corrected: str) -> None:
    pattern = re.compile(rf"(?<!\w){re.escape(typed)}(?!\w)")
    for sentence in query.sentences:
        sentence.subject = pattern.sub(lambda _: corrected, sentence.subject)
        sentence.typed = pattern.sub(lambda _: corrected, sentence.typed)
    query.text = _joined(query.sentences)


def _embed(query: Query, embedder: Embedder) -> None:
    # Half way between the subject and the whole question finds more than either does.
    typed = " ".join(sentence.typed for sentence in query.sentences)
    texts = [re.sub('["`]', "", text) for text in dict.fromkeys([query.text, typed])]
    if len(query.terms) == 1:
        query.vector = query.terms[0].vector = unit(embedder.encode_queries(texts).sum(axis=0))
        return
    words = [term.text for term in query.terms]
    of_texts, of_words = on_each_core(embedder.encode_queries, [texts, words])
    query.vector = unit(of_texts.sum(axis=0))
    for term, vector in zip(query.terms, of_words, strict=True):
        term.vector = vector


def _link_neighbours(query: Query, words: list[Word]) -> None:
    """Makes a bigram of each two neighbouring terms, unless they are alternatives."""
    for first, second in pairwise(query.terms):
        between = words[words.index(first.word) + 1 : words.index(second.word)]
        if first.word.sentence != second.word.sentence or len(between) > _WIDEST_GAP:
            continue
        if any(word.joins_alternatives for word in between):
            first.alternatives.append(second)
            second.alternatives.append(first)
            continue
        head, tail = first.variants[0], second.variants[0]
        middle = bare_terms(" ".join(word.text for word in between))
        variants = {(*head, *tail), (*head, *middle, *tail)}
        variants |= set(first.variants) & set(second.variants)
        text = f"{first.text} {second.text}"
        query.bigrams.append(QueryTerm(text, sorted(variants), parts=(first, second)))
    # In "with statement" or "any type", the stop word is a keyword.
    if len(query.terms) == 1 and len(words) == 2:
        text = " ".join(word.text for word in words)
        query.bigrams.append(QueryTerm(text, [tuple(bare_terms(text))]))


def _compounds(words: list[Word]) -> dict[Word, list[Variant]]:
    """Returns the ways to write two neighbours as one: "whitespace", or `char*` for its name."""
    compounds: dict[Word, list[Variant]] = {}
    for one, other in pairwise(words):
        if not (one.is_content and other.is_content):
            continue
        joined = one.text + other.text
        variants: list[Variant] = [(stem(joined),)] if joined.isalpha() else []
        if sign := _TYPE_SIGNS.get(stem(other.text)):
            variants.append((*bare_terms(one.text), sign))
        for word in (one, other):
            compounds.setdefault(word, []).extend(variants)
    return compounds


def _term(text: str, variants: list[Variant], index: IndexReader) -> QueryTerm:
    return QueryTerm(text, variants, index.matching(variants))


def heading_of(query: Query) -> str:
    """Returns the subject of the sentences that weigh most, or a paste's heaviest terms."""
    if not query.terms:
        return query.text[:_LONGEST_HEADING]
    weights = [0.0] * len(query.sentences)
    for term in query.terms:
        weights[term.word.sentence] += term.weight
    heaviest_at = weights.index(max(weights))
    # Bare words beside a question, as in "is that ok here? symlinks", belong to its subject.
    subject = ", ".join(
        each.subject
        for at, each in enumerate(query.sentences)
        if at == heaviest_at or (weights[at] and (each.is_question or each.is_bare_words))
    )
    if query.corrections:
        subject = strip_question_words(subject) or subject  # The typo may have been in "should".
    subject = " ".join(subject.replace("`", "").split())
    if len(subject) <= _LONGEST_HEADING:
        return subject
    if not any(term.word.is_pasted for term in query.terms):
        return textwrap.shorten(subject, _LONGEST_HEADING, placeholder="…")
    heaviest = sorted(query.terms, key=lambda term: -term.weight)[:_TERMS_OF_A_PASTE]
    return ", ".join(term.text for term in query.terms if term in heaviest)[:_LONGEST_HEADING]
