"""Refits the chance that a recurring sentence is real advice, and scores it. See README.md."""

import json
import sys
from pathlib import Path

from sklearn.metrics import roc_auc_score

from bot import Viewer
from bot.answers.advice.answer import find_clusters
from bot.answers.advice.clusters import ADVICE_FILE
from bot.identity import digest
from tests.lab.questions import FITTED_HISTORIES, open_history, table
from tests.lab.regression import fit_logistic


def examples_of(history, folder):
    """Returns a (features, is_advice, weight) triple for each labelled sentence that recurs."""
    rows = table("advice_labels.tsv")
    labels = {(id_, key): label == "1" for name, id_, key, label in rows if name == history}
    with open_history(history, folder) as kb, kb._context(Viewer.operator(), None) as context:
        scope = context.scope
        examples = []
        for project in scope.projects:
            allowed = scope.remarks & scope.in_projects([project])
            clustering, clusters = find_clusters(allowed, allowed, [], context)
            for cluster in clusters:
                key = clustering.pool.remarks[cluster.lead].id, digest(cluster.rule.sentence)[:6]
                if key in labels:
                    examples.append((cluster.features, labels[key], 1))
    return examples


def fit(by_history, held_out=None):
    others = [each for name, own in by_history.items() if name != held_out for each in own]
    return fit_logistic(others, 0.5)


def main(folder):
    by_history = {history: examples_of(history, folder) for history in FITTED_HISTORIES}
    ADVICE_FILE.write_text(json.dumps(fit(by_history), indent=2) + "\n", encoding="utf-8")
    for history, examples in by_history.items():
        model = fit(by_history, history)
        features, labels, _ = zip(*examples, strict=True)
        area = roc_auc_score(labels, list(map(model.score, features)))
        print(f"{history}: {len(labels)} sentences, area under the ROC curve {area:.2f}")


if __name__ == "__main__":
    main(Path(*sys.argv[1:]))
