"""Refits the ranking's linear models, and scores each history by weights that never saw it."""

import json
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np

from bot import Viewer
from bot.answers.answer import answer_question
from bot.answers.query.parse import parse_question
from bot.identity import digest
from bot.ml.profile import OLDER_RERANKER
from bot.ml.reranker import OnnxReranker
from bot.ml.weights import WEIGHTS_FILE
from bot.settings import DEFAULT_RERANKER
from tests.lab import fit_ranking
from tests.lab.questions import FITTED_HISTORIES, cases, figures, open_history, print_table

EXCERPTS = 15
RERANKERS = {"reranker": DEFAULT_RERANKER, "other_reranker": OLDER_RERANKER}


class RememberingReranker(OnnxReranker):
    """Keeps a cross-encoder's scores in a file, since they are most of a fit's time."""

    def __init__(self, name, folder):
        super().__init__(name)
        adapter = self.profile.adapter.read_bytes().hex() if self.profile.adapter else ""
        self.path = folder / f"scores-{digest(name, adapter)}.json"
        self.scores = json.loads(self.path.read_text()) if self.path.exists() else {}

    def score(self, question, passages):
        keys = [digest(question, passage) for passage in passages]
        new = {k: text for k, text in zip(keys, passages, strict=True) if k not in self.scores}
        scores = super().score(question, list(new.values())).tolist()
        self.scores.update(zip(new, scores, strict=True))
        return np.array([self.scores[key] for key in keys])

    def close(self):
        self.path.write_text(json.dumps(self.scores))


def main(folder):
    questions = [case for case in cases() if case.history in FITTED_HISTORIES]
    with ExitStack() as stack:
        contexts = {history: open_context(history, folder, stack) for history in FITTED_HISTORIES}
        rerankers = {
            setup: stack.enter_context(closing(RememberingReranker(name, folder)))
            for setup, name in RERANKERS.items()
        }
        weights = fit_ranking.fit(questions, contexts, rerankers)
        shipped = {setup: vars(models) for setup, models in weights[fit_ranking.ALL].items()}
        WEIGHTS_FILE.write_text(json.dumps(shipped, indent=2) + "\n", encoding="utf-8")
        setups = {setup: {"reranker": reranker} for setup, reranker in rerankers.items()}
        setups |= {"meaning": {"reranker": None}, "words": {"reranker": None, "embedder": None}}
        for setup, changes in setups.items():
            print(f"\n{setup}")
            own = {h: replace(c, weights=weights[h], **changes) for h, c in contexts.items()}
            report(questions, own)


def open_context(history, folder, stack):
    precedent = stack.enter_context(open_history(history, folder))
    return stack.enter_context(precedent._context(Viewer.operator(), None))


def report(questions, contexts):
    by_style = {}
    for case in questions:
        context = contexts[case.history]
        question = parse_question(case.question, context, date.today())
        answer = answer_question(case.question, question, context, EXCERPTS)
        by_style.setdefault(case.style, []).append((case.grades, answer))
    print_table({style: figures(*zip(*pairs, strict=True)) for style, pairs in by_style.items()})


if __name__ == "__main__":
    main(Path(*sys.argv[1:]))
