"""Refits the model that says whether a rule is worth showing on a new line."""

import hashlib
import json
import sys
from collections import Counter, defaultdict
from contextlib import ExitStack
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

from sklearn.metrics import roc_auc_score

from bot.answers.check.retrieve import Retriever, StoredPaths
from bot.answers.check.rules import WEIGHTS_FILE
from bot.knowledge.read.scope import RECENT_DAYS
from bot.text.diffs import files_in
from tests.lab.fit import open_context
from tests.lab.questions import files_of, rows
from tests.lab.regression import fit_logistic
from tests.support import SHARED

sys.path.append(str(SHARED / "tools"))
from changes import diff_of

LABELS = Path(__file__).with_name("data") / "check_labels.tsv"
# The changes between two days are checked as of the first. Later ones are kept for measuring.
DAYS = {
    "git-repo": ["2020-06-01", "2021-04-01", "2021-11-01", "2022-11-01"],
    "cue": ["2023-07-01", "2024-03-01", "2024-11-01", "2025-07-01"],
    "github": ["2020-10-01", "2021-06-01", "2022-06-01", "2023-07-01"],
}


def changes_of(history):
    """Yields the day on which each review began, and the hunks that drew its remarks."""
    reviews = defaultdict(list)
    for file in files_of(history):
        for row in rows(file):
            reviews[row["review_url"]].append(row)
    for comments in reviews.values():
        inline = [c for c in comments if c.get("code") and c.get("line") and not c.get("reply_to")]
        if len(inline) >= 3:
            yield min(each["created_at"] for each in comments), files_in(diff_of(inline))


def candidates_of(history, context):
    """Yields the rules that apply to the history's changes, each with the key of its label."""
    changes, scope = list(changes_of(history)), context.scope
    for first, last in pairwise(DAYS[history]):
        day = date.fromisoformat(first)
        allowed = scope.filter_dates(scope.remarks, day - timedelta(RECENT_DAYS), day)
        retriever = Retriever(allowed, StoredPaths(context), context)
        for files in (files for begun, files in changes if first <= begun < last):
            for each in filter(lambda each: each.rule, retriever.candidates(files)):
                line = hashlib.sha256(each.place.line.text.strip().encode()).hexdigest()[:8]
                yield (history, each.remark.comment.id, line), each.features


def fit(features, labels):
    """A remark that was labelled on many lines counts for little more than one that was once."""
    lines = Counter(key[:2] for key in features)
    examples = [(each, labels[key], lines[key[:2]] ** -0.75) for key, each in features.items()]
    return fit_logistic(examples, inverse_regularization=1.5)


def main(folder):
    lines = [line.split("\t") for line in LABELS.read_text().splitlines()]
    labels = {tuple(key): label == "1" for *key, label in lines}
    features = {}
    with ExitStack() as stack:
        for history in DAYS:
            found = candidates_of(history, open_context(history, folder, stack))
            by_reviews = sorted(found, key=lambda each: each[1]["reviews"])
            features |= {key: each for key, each in by_reviews if key in labels}
    for history in DAYS:
        model = fit({key: each for key, each in features.items() if key[0] != history}, labels)
        held_out = [key for key in features if key[0] == history]
        scores = [model.score(features[key]) for key in held_out]
        area = roc_auc_score([labels[key] for key in held_out], scores)
        print(f"{history}: area under the ROC curve {area:.2f}, on {len(held_out)} labels")
    WEIGHTS_FILE.write_text(json.dumps(fit(features, labels), indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
