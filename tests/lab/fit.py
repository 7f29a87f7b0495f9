"""Refits every model that ships, and scores each history by weights that never saw it."""

import json
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import date
from pathlib import Path

from bot import Precedent, Progress, Viewer
from bot.answers.answer import answer_question
from bot.answers.query.parse import parse_question
from bot.knowledge.index import rebuild
from bot.ml.weights import WEIGHTS_FILE
from tests.lab import fit_kinds, fit_ranking
from tests.lab.held_out import RememberingReranker, kinds_without
from tests.lab.questions import HISTORIES, cases, figures, files_of, print_table
from tests.support import database

EXCERPTS = 15


def main(folder):
    fit_kinds.fit()
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        contexts = {history: open_history(history, folder, stack) for history in HISTORIES}
        weights = fit_ranking.fit(cases(), contexts)
        shipped = {setup: vars(models) for setup, models in weights[fit_ranking.ALL].items()}
        WEIGHTS_FILE.write_text(json.dumps(shipped, indent=2) + "\n", encoding="utf-8")
        setups = {
            "Both models": {},
            "Without the cross-encoder": {"reranker": None},
            "By words alone": {"reranker": None, "embedder": None},
        }
        for title, changes in setups.items():
            print(f"\n{title}")
            report({h: replace(c, weights=weights[h], **changes) for h, c in contexts.items()})


def open_history(history, folder, stack):
    """Returns a context on a history, indexed with a model of remark kinds that never saw it."""
    path = folder / f"{history}.db"
    precedent = stack.enter_context(Precedent(path, create=True))
    if not precedent.status().comments:
        precedent.ingest(*files_of(history))
    # Not by the ingest itself: its second process would use the model that ships.
    with kinds_without(history):
        rebuild.rebuild(database(precedent), Progress(), with_vectors=False)
        precedent.embed()
    context = stack.enter_context(precedent._context(Viewer.operator(), None))
    remembering = RememberingReranker(context.reranker, folder / f"{history}-scores.json")
    context.reranker = stack.enter_context(closing(remembering))
    return context


def report(contexts):
    by_style = {}
    for case in cases():
        context = contexts[case.history]
        with kinds_without(case.history):
            question = parse_question(case.question, context, date.today())
            answer = answer_question(case.question, question, context, EXCERPTS)
        by_style.setdefault(case.style, []).append((case.grades, answer))
    print_table({style: figures(*zip(*pairs, strict=True)) for style, pairs in by_style.items()})


if __name__ == "__main__":
    main(Path(*sys.argv[1:]))
