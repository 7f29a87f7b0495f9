"""Gathers the remarks that give the same advice around the clearest statement of it.

Every member of a cluster is compared with the rule that leads it, and never only with another
member. So the count is of those who said that, and not of a chain of related remarks.
"""

import math
import re
from dataclasses import dataclass

import numpy as np

from bot.answers.advice.config import RECURRING
from bot.answers.advice.pool import Pool, subject_terms
from bot.answers.advice.rules import Rule
from bot.knowledge.index.columns import Columns
from bot.knowledge.read.comments import IndexedComment
from bot.ml.arrays import Floats, Mask
from bot.ml.profile import Cosines
from bot.ml.stance import default_model
from bot.text import word_lists
from bot.text.terms import terms

# A word or an identifier, whole. Any other sign is matched alone, and ends a theme.
_WORD = re.compile(r"[@#%]?\w+(?:(?:::|[-./'’])\w+)*(?:\+\+\d*)?|\S")
_LONGEST_THEME = 60


@dataclass(frozen=True)
class Advice:
    """A rule in one reviewer's words, and the other remarks that give it, the newest first."""

    lead: IndexedComment
    text: str
    theme: str
    repeats: list[IndexedComment]


@dataclass
class _Cluster:
    lead: int
    rule: Rule
    members: Mask  # Over the pool's rows. The lead is one.
    related: Mask  # Remarks that are near the rule, if not near enough to be counted.
    is_marked: bool
    likeness: float  # The mean similarity of the repeats to the rule.
    score: float = 0


class Clustering:
    """Finds the advice that recurs in a pool of remarks."""

    def __init__(self, pool: Pool, columns: Columns, on_subject: Mask, cosines: Cosines) -> None:
        self._pool, self._cosines = pool, cosines
        pks = np.array([remark.pk for remark in pool.remarks])
        self._reviews, self._people = columns.review[pks], columns.person[pks]
        self._days, self._priors = columns.day[pks], columns.prior(pks)
        # A remark that does not read as a lesson, or is off the subject, must be nearer to count.
        doubt = np.maximum(0, 1 - self._priors / RECURRING.sure_prior)
        self._needed = RECURRING.same_advice + RECURRING.doubt_cost * doubt
        self._needed += RECURRING.off_subject_cost * ~on_subject[pks]
        self._today = int(self._days.max())

    def advice(self, rules: dict[int, list[Rule]], marked: set[int]) -> list[Advice]:
        """Returns the advice, best first. `rules` and `marked` go by the comments' keys."""
        clusters = []
        for row, remark in enumerate(self._pool.remarks):
            for rule in rules.get(remark.pk, []):
                cluster = self._around(row, rule, remark.pk in marked)
                if self._recurs(cluster):
                    cluster.score = self._score(cluster)
                    clusters.append(cluster)
        clusters.sort(key=lambda cluster: (cluster.is_marked, cluster.score), reverse=True)
        return self._distinct(clusters)

    def _around(self, row: int, rule: Rule, is_marked: bool) -> _Cluster:
        similarities = self._pool.similarities(row, rule.terms)
        similarities[row] = 0
        # A rule of few words is like everything on its subject, so it takes more to repeat it.
        vagueness = RECURRING.vague_cost / max(1, len(subject_terms(rule.terms)))
        members = similarities >= self._needed + vagueness
        related = similarities >= RECURRING.related_advice
        likeness = float(similarities[members].sum() / max(1, members.sum()))
        members[row] = related[row] = True
        return _Cluster(row, rule, members, related, is_marked, likeness)

    def _recurs(self, cluster: _Cluster) -> bool:
        return cluster.is_marked or bool(np.ptp(self._reviews[cluster.members]))

    def _score(self, cluster: _Cluster) -> float:
        """Rates a cluster by how surely it is advice, and how widely and lately it was given."""
        rows = np.flatnonzero(cluster.members)
        reviews = len(set(self._reviews[rows].tolist()))
        people = len(set(self._people[rows].tolist()))
        first, last = int(self._days[rows].min()), int(self._days[rows].max())
        score = cluster.rule.clarity * float(self._priors[cluster.lead])
        score *= math.sqrt(cluster.likeness * self._priors[rows].mean())
        score *= math.sqrt(math.log(reviews) * (1 + RECURRING.people_weight * math.log(people)))
        # Words from the commented code tie a rule to that place.
        score *= 1 - RECURRING.own_code_cost * self._share_from_code(cluster)
        # What is said only within a few weeks is usually about one series of changes.
        if last - first < RECURRING.one_series_days:
            score *= RECURRING.one_series_factor
        return score / (1 + RECURRING.cost_a_year * (self._today - last) / 365)

    def _share_from_code(self, cluster: _Cluster) -> float:
        own_terms = subject_terms(cluster.rule.terms)
        code = self._pool.remarks[cluster.lead].context
        return sum(code.occurrences(term) > 0 for term in own_terms) / max(1, len(own_terms))

    def _distinct(self, clusters: list[_Cluster]) -> list[Advice]:
        """Keeps each cluster that makes a point of its own."""
        kept: list[Advice] = []
        centroids: list[Floats] = []
        themes: set[tuple[str, ...]] = set()
        counted = np.zeros(len(self._pool.remarks), bool)
        covered = counted.copy()
        for cluster in clusters:
            if not cluster.is_marked and self._is_covered(cluster, covered, centroids):
                continue
            centroid = self._pool.centroid(cluster.members)
            self._drop_unfit_repeats(cluster, counted)
            if not self._recurs(cluster):
                continue
            advice = self._as_advice(cluster)
            theme = tuple(subject_terms(terms(advice.theme)))
            if theme in themes and not cluster.is_marked:
                continue
            themes.add(theme)
            kept.append(advice)
            if len(kept) == RECURRING.most_entries:
                break
            centroids.append(centroid)
            counted |= cluster.members
            covered |= cluster.related
        return kept

    def _is_covered(self, cluster: _Cluster, covered: Mask, centroids: list[Floats]) -> bool:
        """Tells whether a better cluster has made this point already."""
        if covered[cluster.lead]:
            return True
        for rows in (cluster.members, cluster.related):
            if covered[rows].mean() > RECURRING.most_overlap:
                return True
        centroid = self._pool.centroid(cluster.members)
        return any(other @ centroid > self._cosines.same_centroid for other in centroids)

    def _drop_unfit_repeats(self, cluster: _Cluster, counted: Mask) -> None:
        """Takes out the remarks that count for a better rule, or that take the opposite side."""
        for row in np.flatnonzero(cluster.members).tolist():
            if row != cluster.lead and (counted[row] or self._opposes(row, cluster.rule)):
                cluster.members[row] = False

    def _opposes(self, row: int, rule: Rule) -> bool:
        sentence = self._pool.nearest_sentence(row, rule.terms)
        return default_model().relation(rule.terms, sentence).opposed > 0.4

    def _as_advice(self, cluster: _Cluster) -> Advice:
        pool, rule = self._pool, cluster.rule
        rows = [row for row in np.flatnonzero(cluster.members).tolist() if row != cluster.lead]
        rows.sort(key=lambda row: int(self._days[row]), reverse=True)
        sentences = [pool.nearest_sentence(row, rule.terms) for row in rows]
        theme = _name_theme(rule.sentence, sentences, pool)
        repeats = [pool.remarks[row] for row in rows]
        return Advice(pool.remarks[cluster.lead], rule.passage, theme, repeats)


def _name_theme(sentence: str, repeats: list[str], pool: Pool) -> str:
    """Returns the words of a sentence that most of its repeats share, spelled as they stand.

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
    own_terms = set(subject_terms(terms(word))) - word_lists.IMPERATIVE
    if not own_terms:
        return 0
    share = (1 + sum(own_terms <= repeat for repeat in repeated)) / (1 + len(repeated))
    return share**2 * max(map(pool.idf, own_terms))
