"""Fits the model of remark kinds, and scores it on histories that it never saw."""

import functools
import gzip
import json
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from bot.ml.remark_kind import (
    BIAS,
    UNKNOWN,
    WEIGHTS_FILE,
    KindModel,
    KindProbabilities,
    context_features,
    mask_unknown,
    ngrams,
    tokenize,
)
from bot.text.segments import split_segments
from tests.support import SHARED

DATA = Path(__file__).with_name("data")
LABELS = ["noise", "talk", "local point", "lesson"]
MADE_UP = "made up"
NO_FLAGS = {"is_reply": None, "is_inline": None, "by_review_author": None}

# A word or pair that only one or two teams use may be a name or their slang.
MIN_HISTORIES = 3
MIN_WORD_COUNT = 6
MIN_PAIR_COUNT = 18
# The made-up comments are few, and they are the plainest cases of their kinds.
MADE_UP_WEIGHT = 3
INVERSE_REGULARIZATION = 1.2
# Length and circumstances would otherwise outweigh the words.
CONTEXT_SCALE = 0.15


@dataclass
class Example:
    """A labelled comment. `is_extra` marks those that are no random sample."""

    history: str
    label: str
    body: str
    flags: dict
    is_extra: bool = False
    segments: list = field(init=False)
    tokens: list = field(init=False)

    def __post_init__(self):
        self.segments = split_segments(self.body)
        self.tokens = tokenize(self.segments)


def fit():
    """Rewrites the weights that ship, and prints the held-out figures."""
    model = train(examples())
    lines = [
        "# Written by tests/lab/fit_kinds.py from model-labelled comments.",
        "\t".join(["# feature", *KindProbabilities._fields]),
    ]
    for feature, weights in sorted(model.weights.items()):
        lines.append("\t".join([feature, *(f"{weight:.2f}" for weight in weights)]))
    WEIGHTS_FILE.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"Remark kinds: {len(model.weights)} features from {len(examples())} comments.")
    report()


@functools.cache
def fit_without(history):
    """Returns a KindModel that saw nothing of a history, such as github, cue or git-repo."""
    return train([example for example in examples() if example.history != history])


def report():
    """Prints each history's AUCs on its random sample, and what is hidden of all its comments."""
    print(f"{'held out':18} lesson  noise   hidden: " + ", ".join(LABELS))
    for history in sorted({example.history for example in examples()} - {MADE_UP}):
        model = fit_without(history)
        labels, predictions = [], []
        totals, hidden = Counter(), Counter()
        for example in examples():
            if example.history != history:
                continue
            probabilities = model.classify(example.segments, **example.flags)
            totals[example.label] += 1
            hidden[example.label] += model.is_sure_noise(probabilities, example.segments)
            if not example.is_extra:
                labels.append(example.label)
                predictions.append(probabilities)
        lesson = roc_auc_score(np.equal(labels, "lesson"), [each.lesson for each in predictions])
        noise = roc_auc_score(np.equal(labels, "noise"), [each.noise for each in predictions])
        shares = ", ".join(f"{hidden[label]}/{totals[label]}" for label in LABELS)
        print(f"{history:18} {lesson:.3f}   {noise:.3f}   {shares}")


def train(training):
    """Returns the KindModel that fits these examples."""
    vocabulary = common_features(training, lambda example: set(example.tokens), MIN_WORD_COUNT)
    vocabulary.add(UNKNOWN)

    def ngrams_of(example):
        return ngrams(mask_unknown(example.tokens, vocabulary))

    kept = vocabulary | common_features(training, ngrams_of, MIN_PAIR_COUNT)
    scales = rarities([ngrams_of(example) & kept for example in training])

    rows, labels, importances = [], [], []
    for example in training:
        features = ngrams_of(example)
        words = {name: scales[name] / math.sqrt(len(features)) for name in features & kept}
        # Each is shown with and without its circumstances, as it may be asked about either way.
        for flags in (example.flags, NO_FLAGS):
            context = context_features(len(example.tokens), **flags)
            rows.append(words | dict.fromkeys(context, CONTEXT_SCALE))
            labels.append(LABELS.index(example.label))
            importances.append(MADE_UP_WEIGHT if example.history == MADE_UP else 1)

    vectorizer = DictVectorizer()
    regression = LogisticRegression(C=INVERSE_REGULARIZATION, max_iter=1000)
    # On a problem this small, more threads only slow each other down.
    with threadpool_limits(1):
        regression.fit(vectorizer.fit_transform(rows), labels, sample_weight=importances)
    weights = {BIAS: rounded(regression.intercept_)}
    for name, column in zip(vectorizer.feature_names_, regression.coef_.T, strict=True):
        weights[name] = rounded(column * scales.get(name, CONTEXT_SCALE))
    return KindModel(weights)


def common_features(training, features_of, min_count):
    """Returns the features that several histories share, or that the made-up comments use."""
    counts = Counter()
    histories = defaultdict(set)
    for example in training:
        for feature in features_of(example):
            counts[feature] += 1
            histories[feature].add(example.history)
    common = set()
    for feature, seen_in in histories.items():
        is_shared = len(seen_in) >= MIN_HISTORIES and counts[feature] >= min_count
        if is_shared or MADE_UP in seen_in:
            common.add(feature)
    return common


def rarities(feature_sets):
    """Returns each feature's inverse document frequency, scaled to lie near one."""
    counts = Counter()
    for features in feature_sets:
        counts.update(features)
    return {name: (1 + math.log(len(feature_sets) / count)) / 5 for name, count in counts.items()}


def rounded(weights):
    """Rounds weights as the file does. Adding zero turns -0.0 into 0.0."""
    return tuple(round(float(weight), 2) + 0.0 for weight in weights)


@functools.cache
def examples():
    """Returns the shared labelled comments, the further ones, and the made-up ones."""
    found = []
    for record in read_records(SHARED / "relevance/remarks.jsonl.gz"):
        found.append(Example(record["history"], record["label"], record["body"], flags_of(record)))

    labels_by_file = defaultdict(dict)
    for file, comment_id, label in read_rows(DATA / "more_labels.tsv"):
        labels_by_file[file][comment_id] = label
    for file, labels in labels_by_file.items():
        forge, history = file.split("/")
        if forge == "github":
            history = "github"
        for record in read_records(SHARED / f"corpus/{file}.jsonl.gz"):
            if record["id"] in labels:
                label = labels[record["id"]]
                found.append(Example(history, label, record["body"], flags_of(record), True))

    for label, body in read_rows(DATA / "made_up_remarks.tsv"):
        found.append(Example(MADE_UP, label, body, NO_FLAGS, True))
    return found


def flags_of(record):
    """Returns a comment's circumstances, as `classify` takes them."""
    by_review_author = None
    if record.get("review_author"):
        by_review_author = record.get("author") == record["review_author"]
    return {
        "is_reply": bool(record.get("reply_to")),
        "is_inline": bool(record.get("path")),
        "by_review_author": by_review_author,
    }


def read_records(path):
    """Yields the objects in a gzipped file of JSON Lines."""
    with gzip.open(path) as lines:
        yield from map(json.loads, lines)


def read_rows(path):
    """Returns the fields of each line of a tab-separated file, without its comments."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


if __name__ == "__main__":
    fit()
