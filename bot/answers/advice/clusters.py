"""Gathers the remarks that give the same advice around each statement of it, and rates them.

Every member of a cluster is compared with the rule that leads it, and never only with another
member. So the count is of those who said that, and not of a chain of related remarks.
"""

import json
import math
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from bot.answers.advice.config import RECURRING
from bot.answers.advice.pool import Pool, subject_terms
from bot.answers.advice.rules import Rule
from bot.knowledge.read.scope import Scope
from bot.ml import stance
from bot.ml.arrays import Mask
from bot.ml.weights import WEIGHTS_FILE, Features, LinearModel

ADVICE_FILE = WEIGHTS_FILE.with_name("advice.json")


@dataclass(eq=False)
class Cluster:
    """A rule, and the remarks that give it. Remarks are known by their rows in the pool."""

    lead: int
    rule: Rule
    members: Mask  # The lead is one.
    related: Mask  # Remarks that are near the rule, if not near enough to be counted.
    is_marked: bool
    features: Features = field(default_factory=dict)
    chance: float = 1  # That it is advice which holds for other changes.
    score: float = 0


class Clustering:
    """Finds the advice that recurs in a pool of remarks."""

    def __init__(self, pool: Pool, scope: Scope, on_subject: Mask) -> None:
        self.pool, columns = pool, scope.columns
        pks = np.array([remark.pk for remark in pool.remarks], np.int64)
        self.days = columns.day[pks].astype(np.int64)
        self.is_recent = scope.recent[pks]
        self._reviews = columns.review[pks]
        self._priors, self._is_inline = columns.prior(pks), columns.path[pks] > 0
        self._is_reply = columns.is_reply[pks]
        # A remark that does not read as a lesson, or is off the subject, must be nearer to count.
        doubt = np.maximum(0, 1 - self._priors / RECURRING.sure_prior)
        self._needed = RECURRING.same_advice + RECURRING.doubt_cost * doubt
        self._needed += RECURRING.off_subject_cost * ~on_subject[pks]

    def clusters(self, rules: dict[int, list[Rule]], marked: set[int]) -> list[Cluster]:
        """Returns the rules that recur: marked, recent, then old, and of each the best first."""
        clusters = []
        for row, remark in enumerate(self.pool.remarks):
            for rule in rules.get(remark.pk, []):
                if cluster := self._around(row, rule, remark.pk in marked):
                    clusters.append(cluster)
        clusters.sort(
            key=lambda each: (not each.is_marked, not self.is_recent[each.lead], -each.score)
        )
        return clusters

    def recurs(self, cluster: Cluster) -> bool:
        """Returns whether a rule is marked, or was given in two reviews."""
        return cluster.is_marked or bool(np.ptp(self._reviews[cluster.members]))

    def _around(self, row: int, rule: Rule, is_marked: bool) -> Cluster | None:
        similarities = self.pool.similarities(row, rule.terms)
        # A rule of few words is like everything on its subject, so it takes more to repeat it.
        vagueness = RECURRING.vague_cost / max(1, len(subject_terms(rule.terms)))
        members = similarities >= self._needed + vagueness
        related = similarities >= RECURRING.related_advice
        members[row] = related[row] = True
        cluster = Cluster(row, rule, members, related, is_marked)
        if not self.recurs(cluster):
            return None
        repeats = [each for each in np.flatnonzero(members).tolist() if each != row]
        repeats.sort(key=lambda each: -similarities[each])
        if not is_marked:
            likeness = float(similarities[repeats].mean())
            cluster.features = rule.features | self._features(cluster, repeats, likeness)
            cluster.chance = _model().probability(cluster.features)
        reviews = len(set(self._reviews[members].tolist()))
        cluster.score = cluster.chance * (1 + RECURRING.reviews_weight * math.log(reviews))
        return cluster

    def _features(self, cluster: Cluster, repeats: list[int], likeness: float) -> Features:
        rows, rule = np.flatnonzero(cluster.members), cluster.rule
        own_terms = subject_terms(rule.terms)
        code = self.pool.remarks[cluster.lead].context
        nearest = self.pool.nearest_sentence(repeats[0], rule.terms)
        return {
            "prior": float(self._priors[cluster.lead]),
            "prior of repeats": float(self._priors[repeats].mean()),
            "likeness": likeness,
            "same point": stance.default_model().relation(rule.terms, nearest).related,
            "reviews": math.log(min(RECURRING.enough_reviews, len(set(self._reviews[rows])))),
            "rarest term": max(map(self.pool.idf, own_terms), default=0) / self.pool.idf(""),
            # What is said only within a few weeks is usually about one series of changes.
            "one series": np.ptp(self.days[rows]).item() < RECURRING.one_series_days,
            # Words from the commented code tie a rule to that place.
            "from the code": sum(code.occurrences(term) > 0 for term in own_terms)
            / max(1, len(own_terms)),
            "inline": float(self._is_inline[rows].mean()),
            "replies": float(self._is_reply[rows].mean()),
        }


@cache
def _model() -> LinearModel:
    return LinearModel(json.loads(ADVICE_FILE.read_text(encoding="utf-8")))
