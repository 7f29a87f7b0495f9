"""Chooses the entries of a style guide: no retired rule, no reversed one, and no twins."""

from dataclasses import dataclass, replace

import numpy as np

from bot.answers.advice.clusters import Cluster, Clustering
from bot.answers.advice.config import RECURRING
from bot.answers.advice.rules import is_for_all_changes
from bot.answers.advice.themes import name_theme
from bot.answers.context import Context
from bot.answers.ranking.config import LATER_WORD
from bot.answers.ranking.marks import was_ever_retired, without_outdated
from bot.answers.ranking.relations import close_relations, is_surely_same, relation, with_vectors
from bot.answers.ranking.retrieve import Candidate
from bot.knowledge.read.comments import IndexedComment
from bot.ml.arrays import Floats
from bot.ml.stance import default_model


@dataclass(frozen=True)
class Advice:
    """A rule in one reviewer's words, and the other remarks that give it, the newest first."""

    lead: IndexedComment
    text: str
    theme: str
    repeats: list[IndexedComment]


class Entries:
    """Takes clusters, the best first, and keeps each that holds and makes a point of its own."""

    def __init__(self, clustering: Clustering, context: Context) -> None:
        self._clustering, self._pool, self._context = clustering, clustering.pool, context
        self._kept: list[Cluster] = []
        self._rules: dict[Candidate, str] = {}  # The kept rules, with their sentences.
        self._centroids: list[Floats] = []
        self._counted = np.zeros(len(self._pool.remarks), bool)
        self._covered = self._counted.copy()
        self._ended = self._counted.copy()  # Remarks that give a retired or reversed rule.

    def choose(self, clusters: list[Cluster]) -> list[Advice]:
        """Returns the advice that these clusters give, with the old last."""
        size = len(self._pool.remarks)
        least = RECURRING.least_chance * size / (size + RECURRING.small_history)
        for cluster in clusters:
            if len(self._kept) == RECURRING.most_entries:
                break
            if cluster.chance >= max(least, RECURRING.least_chance_if_small):
                self._offer(cluster)
        is_recent = self._clustering.is_recent
        self._kept.sort(key=lambda each: not (each.is_marked or is_recent[each.members].any()))
        return list(map(self._as_advice, self._kept))

    def _offer(self, cluster: Cluster) -> None:
        centroid = self._pool.centroid(cluster.members)
        if not cluster.is_marked and self._is_covered(cluster, centroid):
            return
        lead = self._pool.remarks[cluster.lead]
        (rule,) = with_vectors([replace(lead, terms=cluster.rule.terms)], self._context)
        self._drop_unfit_repeats(cluster)
        if not cluster.is_marked:
            if not self._clustering.recurs(cluster):
                return
            # Its other wordings go with it.
            if self._is_retired(cluster, rule) or self._is_reversed(cluster, rule):
                self._ended |= cluster.members
                return
            if not self._clustering.recurs(cluster) or self._is_twin(cluster, rule):
                return
        self._kept.append(cluster)
        self._rules[rule] = cluster.rule.sentence
        self._centroids.append(centroid)
        self._counted |= cluster.members
        self._covered |= cluster.related

    def _is_covered(self, cluster: Cluster, centroid: Floats) -> bool:
        """Tells whether a better cluster had much the same remarks."""
        if self._covered[cluster.lead] or self._ended[cluster.lead]:
            return True
        for rows in (cluster.members, cluster.related):
            if self._covered[rows].mean() > RECURRING.most_overlap:
                return True
        nearest = self._context.cosines.same_centroid
        return any(other @ centroid > nearest for other in self._centroids)

    def _drop_unfit_repeats(self, cluster: Cluster) -> None:
        """Takes out the remarks that count for a better rule, or that may take the other side."""
        terms, is_recent = cluster.rule.terms, self._clustering.is_recent
        for row in self._repeats(cluster):
            found = default_model().relation(terms, self._pool.nearest_sentence(row, terms))
            if self._counted[row] or found.opposed > RECURRING.most_opposed:
                cluster.members[row] = False
            # One loose match must not make an old rule pass for a current one.
            elif is_recent[row] and not is_recent[cluster.lead]:
                cluster.members[row] = is_surely_same(found)

    def _is_retired(self, cluster: Cluster, rule: Candidate) -> bool:
        """Tells whether a mark covers the rule. If not, it takes out the repeats that one does."""
        # What nobody has said lately is not worth listing against a maintainer's word.
        is_old = not self._clustering.is_recent[cluster.members].any()
        if is_old and self._context.scope.marks and was_ever_retired(rule.comment, self._context):
            return True
        rows = self._repeats(cluster)
        remarks = [rule.comment, *(self._pool.remarks[row] for row in rows)]
        standing = without_outdated(remarks, self._context)
        for row in rows:
            cluster.members[row] = self._pool.remarks[row] in standing
        return rule.comment not in standing

    def _is_reversed(self, cluster: Cluster, rule: Candidate) -> bool:
        """Tells whether somebody gave the opposite rule after this was last given."""
        days = self._clustering.days
        is_later = days >= days[cluster.members].max() + LATER_WORD.opposed_after_days
        later = self._pool.sharing_most(cluster.rule.terms, is_later, RECURRING.later_compared)
        pairs = [
            (rule, other)
            for other in with_vectors(later, self._context)
            if relation(rule, other).opposed >= LATER_WORD.opposed
            and is_for_all_changes(other.comment.terms)
        ]
        relations = close_relations(pairs, self._context, {rule: cluster.rule.sentence})
        return any(each.related >= LATER_WORD.related for each in relations)

    def _is_twin(self, cluster: Cluster, rule: Candidate) -> bool:
        """Tells whether a kept rule is on the same point."""
        pairs = [(kept, rule) for kept in self._rules]
        texts = self._rules | {rule: cluster.rule.sentence}
        relations = close_relations(pairs, self._context, texts)
        return any(each.related >= RECURRING.twins for each in relations)

    def _repeats(self, cluster: Cluster) -> list[int]:
        rows = [row for row in np.flatnonzero(cluster.members).tolist() if row != cluster.lead]
        return sorted(rows, key=lambda row: -self._clustering.days[row])

    def _as_advice(self, cluster: Cluster) -> Advice:
        pool, rule, rows = self._pool, cluster.rule, self._repeats(cluster)
        sentences = [pool.nearest_sentence(row, rule.terms) for row in rows]
        theme = name_theme(rule.sentence, sentences, pool)
        repeats = [pool.remarks[row] for row in rows]
        return Advice(pool.remarks[cluster.lead], rule.passage, theme, repeats)
