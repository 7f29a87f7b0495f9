"""Fits the ranking's models, stage by stage, on all histories and on all but each one.

What a stage is fitted on comes from the earlier stages' models that never saw that history.
"""

import random
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.special import logit

from bot.answers.context import Context
from bot.answers.query.terms import Query
from bot.answers.ranking import abstain
from bot.answers.ranking.config import ABSTENTION
from bot.answers.ranking.features import compute_features, order, term_features, weigh_terms
from bot.answers.ranking.rerank import read_best
from bot.answers.ranking.retrieve import NearestRemarks, find_neighbours, retrieve
from bot.ml.arrays import Mask
from bot.ml.weights import BIAS, FittedModels, LinearModel
from tests.lab.questions import FITTED_HISTORIES, query_of
from tests.lab.regression import TermList, fit_logistic, fit_order, fit_term_weights

ALL = "all"
FOLDS = [*FITTED_HISTORIES, ALL]
# A team's history may be small, so some questions are also asked of a sample of their history.
SAMPLED = 0.4
SAMPLE_SIZES = [10, 40, 200, 1500]
SAMPLE_WEIGHT = 0.3
UNGRADED_WEIGHT = 0.03
JUDGED_ON_TOPIC = 24
BY_RARITY = LinearModel(rarity=2)  # For the candidates on which term weights are fitted.
# Of the questions that have a useful remark: the share answered, and the least share confident.
ANSWERED = 0.97
CONFIDENT = {"words": 0.6, "meaning": 0.72, "reranker": 0.65, "other_reranker": 0.72}
LEXICAL = ["words", "side_by_side", "in_code"]
PRIORS = ["substance", "length", "by_review_author"]
RERANKED = ["first_score", "cross_encoder"]
CONFIDENT_FEATURES = ["best_score", "third_score", "history_size", "unknown_terms"]
ORDER_FEATURES = {
    "words": LEXICAL + PRIORS + ["coverage", "closeness"],
    "meaning": LEXICAL + PRIORS + ["meaning", "wholeness"],
    "reranker": RERANKED,
    "other_reranker": RERANKED,
}


@dataclass
class Trial:
    """One question, asked of a whole history or of a sample."""

    history: str
    context: Context
    query: Query
    allowed: Mask
    grades: dict[int, int]  # By comment key, of the allowed remarks.
    is_sample: bool
    neighbours: NearestRemarks = None
    ranked: list = field(default_factory=list)
    term_matches: list = field(default_factory=list)

    @property
    def useful(self):
        return [pk for pk, grade in self.grades.items() if grade == 2]

    @property
    def weight(self):
        return SAMPLE_WEIGHT if self.is_sample else 1

    def grade_of(self, candidate):
        """Returns a candidate's grade. In a sample, what nobody graded is a random remark."""
        default = 0 if self.is_sample or not self.useful else None
        return self.grades.get(candidate.comment.pk, default)


def fit(cases, contexts, rerankers):
    """Returns the weights by fold: "all", or the history that they never saw."""
    weights = {fold: {} for fold in FOLDS}
    without_models = {h: replace(c, embedder=None, reranker=None) for h, c in contexts.items()}
    for setup, own_contexts in (("words", without_models), ("meaning", contexts)):
        trials = make_trials(cases, own_contexts)
        for trial in trials:
            if not trial.is_sample:
                gather(trial, BY_RARITY)
                trial.term_matches = term_matches(trial)
        term = by_fold(fit_term, trials)
        for trial in trials:
            gather(trial, term[trial.history])
        for fold, models in fit_stages(setup, trials, term).items():
            weights[fold][setup] = models
    no_term_model = dict.fromkeys(FOLDS, LinearModel())
    for setup, reranker in rerankers.items():
        reread = [replace(trial, ranked=reranked(trial, reranker)) for trial in trials]
        for fold, models in fit_stages(setup, reread, no_term_model).items():
            weights[fold][setup] = models
    return weights


def by_fold(fit_one, trials):
    return {fold: fit_one([each for each in trials if each.history != fold]) for fold in FOLDS}


def make_trials(cases, contexts):
    trials, chance = [], random.Random(0)
    for case in cases:
        context = contexts[case.history]
        remarks = context.scope.remarks
        grades = {}
        for comment_id, grade in case.grades.items():
            pk = context.index.find(comment_id)
            if remarks[pk]:
                grades[pk] = grade
        for is_sample in (False, True) if chance.random() < SAMPLED else (False,):
            allowed = sample(remarks, grades, chance) if is_sample else remarks
            own_grades = {pk: grade for pk, grade in grades.items() if allowed[pk]}
            query = query_of(case.question, context)
            trial = Trial(case.history, context, query, allowed, own_grades, is_sample)
            trial.neighbours = find_neighbours(query, allowed, context)
            trials.append(trial)
    return trials


def sample(remarks, grades, chance):
    """Returns some random remarks. Two times in three, a useful one is among them."""
    allowed = np.zeros_like(remarks)
    allowed[chance.sample(np.flatnonzero(remarks).tolist(), chance.choice(SAMPLE_SIZES))] = True
    allowed[list(grades)] = False
    useful = [pk for pk, grade in grades.items() if grade == 2]
    if useful and chance.random() < 2 / 3:
        allowed[chance.choice(useful)] = True
    return allowed


def gather(trial, term_model):
    """Retrieves a trial's candidates, and computes their features."""
    weigh_terms(trial.query, trial.neighbours.nearest, trial.allowed, term_model)
    trial.ranked = retrieve(trial.query, trial.neighbours, trial.allowed, trial.context)
    compute_features(trial.ranked, trial.query, trial.context)


def reranked(trial, reranker):
    copies = [replace(each, features=dict(each.features)) for each in trial.ranked]
    return read_best(copies, trial.query, reranker, trial.context)


def term_matches(trial):
    """Returns, for each candidate and term, 1 if it is in the prose, and a half if in the code."""
    return [
        [
            max(
                bool(term.count_in(each.comment.terms)),
                bool(term.count_in(each.comment.context)) / 2,
            )
            for term in trial.query.terms
        ]
        for each in trial.ranked
    ]


def fit_stages(setup, trials, term):
    trials = [trial for trial in trials if trial.ranked]
    orders = by_fold(lambda some: fit_ordering(some, setup), trials)
    for trial in trials:
        trial.ranked = order(trial.ranked, orders[trial.history])
    fits = partial(fit_on_topic, setup=setup), fit_answerable, partial(fit_confident, setup=setup)
    stages = [by_fold(each, trials) for each in fits]
    return {f: FittedModels(term[f], orders[f], *(stage[f] for stage in stages)) for f in FOLDS}


def fit_term(trials):
    lists = []
    for trial in trials:
        if trial.is_sample or not trial.useful or not trial.ranked:
            continue
        query = trial.query
        lists.append(
            TermList(
                terms=term_features(query, trial.neighbours.nearest, trial.allowed),
                matches=trial.term_matches,
                others=[other_features(candidate, query) for candidate in trial.ranked],
                grades=[trial.grade_of(candidate) for candidate in trial.ranked],
            )
        )
    return fit_term_weights(lists, UNGRADED_WEIGHT)


def other_features(candidate, query):
    """Returns the features that owe nothing to the terms' weights."""
    features = [candidate.features[name] for name in PRIORS]
    if query.vector is not None:
        features.append(candidate.features["meaning"])
    return features


def fit_ordering(trials, setup):
    lists = [
        [(candidate.features, trial.grade_of(candidate)) for candidate in trial.ranked]
        for trial in trials
        if trial.useful and not trial.is_sample
    ]
    ungraded_weight = 0 if "reranker" in setup else UNGRADED_WEIGHT
    return fit_order(lists, 3, ORDER_FEATURES[setup], ungraded_weight)


def fit_on_topic(trials, setup):
    names = [*ORDER_FEATURES[setup], "behind_best", "short_query"]
    examples = []
    for trial in trials:
        for candidate in trial.ranked[:JUDGED_ON_TOPIC] if trial.useful else []:
            grade = trial.grade_of(candidate)
            if grade is not None:
                features = abstain.topic_features(candidate, trial.ranked[0], trial.query)
                examples.append(({name: features[name] for name in names}, grade > 0, trial.weight))
    return fit_logistic(examples, 0.3)


def fit_answerable(trials):
    """Fits whether there is an answer, with a bias that has the wanted share answered."""
    examples = []
    # A question with nothing but passing mentions may be answered or declined.
    for trial in [each for each in trials if each.useful or not any(each.grades.values())]:
        # The scores say how useful the remarks are, and a poor remark is still on its subject.
        features = {name: value for name, value in summary(trial).items() if "score" not in name}
        examples.append((features, bool(trial.useful), trial.weight))
    model = fit_logistic(examples, 6)
    model[BIAS] = round(model[BIAS] - score_reached(model, trials, ANSWERED), 3)
    return model


def fit_confident(trials, setup):
    examples = []
    for trial in trials:
        grades = [trial.grade_of(each) for each in trial.ranked[: ABSTENTION.candidates_judged]]
        known = [grade for grade in grades if grade is not None]
        features = summary(trial)
        features = {name: features[name] for name in CONFIDENT_FEATURES}
        examples.append((features, 2 in known[:3], trial.weight))
    model = fit_logistic(examples, 1)
    short_by = logit(ABSTENTION.confident) - score_reached(model, trials, CONFIDENT[setup])
    model[BIAS] = round(model[BIAS] + max(0, short_by), 3)
    return model


def score_reached(model, trials, share):
    """Returns the score that this share of the questions with a useful remark reach."""
    scores = [model.score(summary(each)) for each in trials if each.useful and not each.is_sample]
    return np.quantile(scores, 1 - share).item()


def summary(trial):
    return abstain.answer_features(trial.ranked, trial.query, trial.allowed)
