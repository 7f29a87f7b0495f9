"""Fits the model of bot/ml/moves.py, and scores it.

python -m tests.lab.fit_moves
"""

import json
import random
import re
from collections import Counter
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from bot.ml import moves
from bot.ml.embedder import Embedder
from bot.ml.moves import AREAS, BY_WORDS, MOVES, WITH_MEANING, MoveModel
from bot.settings import DEFAULT_MODEL

DATA = Path(__file__).with_name("data")
COPIES = 5
SMALLEST_WEIGHT = 0.15
PEOPLE = ["ana", "priya", "tom", "@mira-k", "Jonas", "dev2", "Li Wei", "mark", "sofia", "@bob"]
FILES = ["src/api", "client.py", "lib/auth/", "billing", "cmd/serve/main.go"]
OPENINGS = ["ok", "ok,", "hmm", "hm,", "and", "so", "but", "ah", "oh", "wait,", "hey", "right,"]
OPENINGS += ["thanks,", "thanks!", "cool,", "interesting.", "got it.", "makes sense, but", "sorry"]
CLOSINGS = ["please", "pls", "then", "though", "tho", "thanks", "maybe", "exactly", "here", "lol"]
# The test's writer did not tell these apart.
ALIKE = {"current": "newer"}


def read_rows(name):
    lines = (DATA / name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def vocabulary_of(examples):
    """Returns the words of follow-ups, and those that stand around a new question's subject."""
    texts = [text for move, text in examples if move != "new" or "{what}" in text]
    texts = [re.sub(r"\{\w+\}", "", text) for text in OPENINGS + CLOSINGS + texts]
    words = [word for text in texts for word in moves.words_in(text)]
    return dict.fromkeys(word for word in words if word.isalpha() and word not in AREAS)


def messages_from(examples):
    """Returns varied copies of the examples, and the re-ranker's questions as new ones."""
    chance = random.Random(0)
    lines = (DATA / "training.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [json.loads(line)["question"] for line in lines]
    subjects = [each for each in questions if len(each.split()) <= 3]
    subjects += 2 * [
        text for move, text in examples if move == "new" and re.fullmatch(r"\w+( \w+)?", text)
    ]
    fillers = {"what": subjects, "where": sorted(AREAS), "who": PEOPLE, "file": FILES}
    messages = [("new", question) for question in questions]
    for move, text in examples:
        for copy in range(COPIES):
            filled = re.sub(r"\{(\w+)\}", lambda slot: chance.choice(fillers[slot[1]]), text)
            messages.append((move, vary(filled, move, chance) if copy else filled))
    return messages


def fit(messages, vocabulary, vectors, strength):
    chance, rows = random.Random(0), []
    for number, (move, text) in enumerate(messages):
        tokens = moves.tokenize(text, vocabulary)
        if move != "new" and len(tokens) > 3 and number % COPIES == COPIES - 1:
            # People use words that no example has.
            tokens[chance.randrange(len(tokens))] = chance.choice(["<everyday>", "<rare>"])
        rows.append(moves.features(tokens, vectors.get(text)))
    vectorizer = DictVectorizer()
    model = LogisticRegression(C=strength, fit_intercept=False, solver="newton-cg", tol=1e-5)
    model.fit(vectorizer.fit_transform(rows), [MOVES.index(move) for move, _ in messages])
    weights = {}
    for name, row in zip(vectorizer.feature_names_, model.coef_.T.tolist(), strict=True):
        if name in vocabulary or name[0] == "[" or max(map(abs, row)) >= SMALLEST_WEIGHT:
            weights[name] = [round(weight, 2 if name[0] == "[" else 1) for weight in row]
    return MoveModel(weights)


def vary(text, move, chance):
    text = text.rstrip("?")
    if chance.random() < 0.4:
        text = f"{chance.choice(OPENINGS)} {text}"
    if chance.random() < 0.2:
        text = f"{text} {chance.choice(CLOSINGS)}"
    return text + chance.choice(["", "!" if move == "thanks" else "?"])


def write(model, path):
    lines = ["# Written by tests/lab/fit_moves.py from model-written messages."]
    lines.append("\t".join(["# feature", *MOVES]))
    for name, row in model.weights.items():
        lines.append("\t".join([name, *(f"{weight + 0:g}" for weight in row)]))
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def score(rows, embedder):
    """Counts the follow-ups that get their move, and the new questions that are taken for one."""
    counts = Counter()
    for wanted, *_, message in rows:
        found = moves.move_of(message, embedder)
        is_right = ALIKE.get(found, found) == ALIKE.get(wanted, wanted)
        if wanted == "new":
            counts.update(questions=1, mistaken=not is_right)
        else:
            counts.update(follow_ups=1, right=is_right)
    return dict(counts)


def main():
    examples, test = read_rows("moves.tsv"), read_rows("moves_test.tsv")
    messages, vocabulary = messages_from(examples), vocabulary_of(examples)
    texts, embedder = [text for _, text in messages], Embedder(DEFAULT_MODEL)
    vectors = dict(zip(texts, embedder.encode(texts), strict=True))
    for path, used, strength in ((BY_WORDS, {}, 2), (WITH_MEANING, vectors, 0.3)):
        write(fit(messages, vocabulary, used, strength), path)
    print("With the sentence model:", score(test, embedder))
    print("By words alone:", score(test, None))


if __name__ == "__main__":
    main()
