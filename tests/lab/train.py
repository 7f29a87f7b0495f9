"""Trains the re-ranker's adapter. Run again, it goes on from where it stopped. See README.md."""

import json
import random
import sys
from pathlib import Path

from bot import Precedent, Settings, Viewer
from bot.answers.ranking.features import weigh_terms
from bot.answers.ranking.rerank import passage_for_model, question_for_model
from bot.ml.hub import find_file
from bot.ml.profile import RERANKERS
from bot.ml.runtime import Tokenizer
from bot.settings import DEFAULT_RERANKER
from tests.lab import adapter
from tests.lab.questions import DATA, files_of, query_of, rows
from tests.support import SHARED

PROFILE = RERANKERS[DEFAULT_RERANKER]
TARGETS = [0.0, 0.3, 1.0]  # By grade.
SHARED_QUESTIONS = SHARED / "relevance/training.jsonl.gz"
# Each pass has a peak learning rate, and takes a share of each file's questions.
PASSES = [
    (6e-4, {SHARED_QUESTIONS: 0.6}),
    (4e-4, {SHARED_QUESTIONS: 0.5, DATA / "training.jsonl": 1}),
]


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    model = adapter.Model(find_file(DEFAULT_RERANKER, ["model.safetensors"], PROFILE.revision))
    for number, (rate, shares) in enumerate(PASSES, 1):
        trained = folder / f"pass-{number}.safetensors"
        if not trained.exists():
            pairs = trained.with_suffix(".json")
            if not pairs.exists():
                pairs.write_text(json.dumps(list(examples(shares, folder))))
            adapter.train(model, json.loads(pairs.read_text()), rate, trained.with_suffix(".pt"))
            model.save(trained)
        model.load(trained)
    PROFILE.adapter.write_bytes(trained.read_bytes())


def examples(shares, folder):
    """Yields the token ids and the target of each graded pair, as the product would form it."""
    vocabulary = find_file(DEFAULT_RERANKER, ["tokenizer.json"], PROFILE.revision)
    tokenizer, chance = Tokenizer(vocabulary, PROFILE.max_tokens), random.Random(0)
    by_history = {}
    for file, share in shares.items():
        for row in rows(file):
            if chance.random() < share:
                by_history.setdefault(row["history"], []).append(row)
    settings = Settings(precedent_model="none")
    for history, questions in by_history.items():
        with Precedent(folder / f"{history}.db", create=True, settings=settings) as precedent:
            if not precedent.status().comments:
                precedent.ingest(*files_of(history))
            with precedent._context(Viewer.operator(), None) as context:
                for row in questions:
                    query = query_of(row["question"], context)
                    weigh_terms(query, [], context.scope.remarks, context.weights["words"].term)
                    for comment_id, grade in row["grades"].items():
                        comment = context.index.stored_comment(context.index.find(comment_id))
                        pair = question_for_model(query), passage_for_model(comment, query)
                        yield tokenizer.encode_pair(*pair)[0], TARGETS[grade]


if __name__ == "__main__":
    main(Path(*sys.argv[1:]))
