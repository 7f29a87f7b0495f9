"""Compares a rule with all the remarks among which advice is counted."""

import heapq
import math
from collections import defaultdict

import numpy as np

from bot.answers.advice.config import RECURRING
from bot.knowledge.read.comments import IndexedComment
from bot.ml.arrays import Floats, Mask
from bot.ml.embedder import unit
from bot.text import word_lists
from bot.text.terms import BREAKS, bare_terms

# These words ask for something, hedge it or approve of it, and do not say what.
_HEDGES = """
    actually always btw consistent convention easier fwiw generally imho imo never personally
    probably see seems style think try typically usually want
"""
# And these tell how a review is going, whatever it is about.
_PROGRESS = """
    addressed agree applied approach approved awesome catch changed closing cool done dropped
    excellent feedback fine fixed good great indeed last latest lgtm looks lot makes many merged
    nice point pr pushed ready removed resolved review right sense sorry sounds sure taken thanks
    true updated well works yeah yes
"""
_FILLER = BREAKS.union(
    word_lists.STOP_TERMS,
    word_lists.ADVICE,
    word_lists.REQUEST,
    bare_terms(_HEDGES),
    bare_terms(_PROGRESS),
)
_URGING = word_lists.ADVICE | word_lists.REJECTION | word_lists.DISAPPROVAL


def subject_terms(terms: str) -> list[str]:
    """Returns the terms that say what a sentence is about, each once."""
    return sorted(set(terms.split()) - _FILLER)


def _advising_sentences(remark: IndexedComment) -> list[str]:
    """Returns the sentences that may give advice. The others only mention the same things."""
    sentences = remark.terms.split(" . ")[: RECURRING.sentences_a_remark]
    if remark.prior >= RECURRING.sure_prior and len(sentences) == 1:
        return sentences
    advising = []
    for sentence in sentences:
        terms = sentence.split()
        if word_lists.is_request(terms) or not _URGING.isdisjoint(terms):
            advising.append(sentence)
    return advising


class Pool:
    """Indexes remarks by their sentences' words (TF-IDF) and by their centred vectors.

    A remark is known by its row: its place in `remarks`.
    """

    def __init__(self, remarks: list[IndexedComment], vectors: dict[int, Floats]) -> None:
        self.remarks = remarks
        self._sentences: list[str] = []
        self._first_sentences = np.zeros(len(remarks) + 1, np.int64)
        for row, remark in enumerate(remarks):
            self._sentences += _advising_sentences(remark) or [""]
            self._first_sentences[row + 1] = len(self._sentences)
        postings = defaultdict(list)
        for number, sentence in enumerate(self._sentences):
            for term in subject_terms(sentence):
                postings[term].append(number)
        self._postings = {term: np.array(numbers) for term, numbers in postings.items()}
        # The padding keeps two sentences of one common word each from being the same.
        self._padding = RECURRING.padding * self.idf("") ** 2
        squares = np.full(len(self._sentences), self._padding, np.float32)
        for term, numbers in self._postings.items():
            squares[numbers] += self.idf(term) ** 2
        self._lengths = np.sqrt(squares)
        self._has_vector = np.array([remark.pk in vectors for remark in remarks], bool)
        self._vectors = self._centred(vectors)

    def idf(self, term: str) -> float:
        """Returns how rare a term is. In a tiny history, all terms are about equally rare."""
        total = len(self._sentences) + RECURRING.small_history
        # Without the cap, the very advice that is given most would have no words that count.
        frequency = min(len(self._postings.get(term, ())), RECURRING.commonest_term * total)
        return math.log(total / (1 + frequency))

    def similarities(self, row: int, terms: str) -> Floats:
        """Returns how like each remark is to one sentence of the remark in `row`."""
        by_words = np.maximum.reduceat(self._word_cosines(terms), self._first_sentences[:-1])
        similarities = by_words * np.float32(RECURRING.words_alone)
        if not self._has_vector[row]:
            return np.asarray(similarities)
        rows = np.flatnonzero(self._has_vector & (by_words > RECURRING.least_by_words))
        by_meaning = np.einsum("ij,j->i", self._vectors[rows], self._vectors[row])
        similarities[rows] = np.sqrt(by_words[rows] * np.maximum(by_meaning, 0))
        return np.asarray(similarities)

    def nearest_sentence(self, row: int, terms: str) -> str:
        """Returns the terms of that sentence of a remark which shares most with another."""
        wanted = set(subject_terms(terms))
        sentences = self._sentences[self._first_sentences[row] : self._first_sentences[row + 1]]
        return max(sentences, key=lambda sentence: len(wanted.intersection(sentence.split())))

    def sharing_most(self, terms: str, rows: Mask, count: int) -> list[IndexedComment]:
        """Returns those of some remarks that have most of a sentence's rare terms, anywhere."""
        weights = {term: self.idf(term) for term in subject_terms(terms)}
        scored = []
        for row in np.flatnonzero(rows).tolist():
            if shared := self.remarks[row].terms.distinct.intersection(weights):
                scored.append((sum(weights[term] for term in sorted(shared)), row))
        return [self.remarks[row] for _, row in heapq.nlargest(count, scored)]

    def centroid(self, rows: Mask) -> Floats:
        """Returns the mean meaning of some remarks. It is zero if none has a vector."""
        return unit(self._vectors[rows].sum(axis=0))

    def _word_cosines(self, terms: str) -> Floats:
        products = np.zeros(len(self._sentences), np.float32)
        squares = self._padding
        for term in subject_terms(terms):
            weight = self.idf(term) ** 2
            squares += weight
            if term in self._postings:
                products[self._postings[term]] += weight
        return np.asarray(products / (self._lengths * math.sqrt(squares)), np.float32)

    def _centred(self, vectors: dict[int, Floats]) -> Floats:
        """Subtracts what all of a team's remarks share, as far as there are enough to tell."""
        known = [vectors[remark.pk] for remark in self.remarks if remark.pk in vectors]
        if not known:
            return np.zeros((len(self.remarks), 1), np.float32)
        matrix = np.stack(known)
        mean = matrix.sum(axis=0) / (len(known) + RECURRING.small_history)
        centred = np.zeros((len(self.remarks), matrix.shape[1]), np.float32)
        centred[self._has_vector] = unit(matrix - mean)
        return centred
