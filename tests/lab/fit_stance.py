"""Refits the model that tells the same point from an opposed one, and scores it. See README.md."""

import json
import random
import re
import sys
from collections import Counter, defaultdict
from contextlib import closing
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from bot.answers.ranking.config import STANCE
from bot.ml import stance
from bot.ml.embedder import Embedder
from bot.ml.weights import BIAS
from bot.settings import DEFAULT_MODEL, DEFAULT_RERANKER
from bot.text import word_lists
from bot.text.segments import prose_of, split_segments
from bot.text.terms import BREAKS, terms
from tests.lab.fit import RememberingReranker
from tests.lab.questions import DATA, open_history, rows, table
from tests.lab.regression import fit_logistic

FILLS = 6  # Of each wording.
PAIRS_OF_A_CHOICE = 50
FOLDS = 3
LEAST_WEIGHT = 0.2
REAL_WEIGHT, WRITTEN_WEIGHT, FILLED_WEIGHT = 2, 1, 0.25
OF_LIKENESS = (
    "cosine",
    "shared terms",
    "share of the shorter",
    "share of the longer",
    "share of a sentence",
    "length",
)


class Remark(NamedTuple):
    """A remark. Of a made-up one it is known what it asks for and rejects."""

    text: str
    fold: int
    asks_for: frozenset = frozenset()
    rejects: frozenset = frozenset()
    tells_of_change: bool | None = False


class Pair(NamedTuple):
    one: Remark
    other: Remark
    label: str
    source: str
    weight: float


def made_up(marked, fold, tells_of_change):
    """Reads a remark that asks for what is in {braces}, and rejects what is in [brackets]."""
    asked, rejected = (" ".join(re.findall(each, marked)) for each in (r"{(.*?)}", r"\[(.*?)]"))
    text = re.sub(r"[][{}]", "", marked)
    return Remark(text, fold, terms(asked).distinct, terms(rejected).distinct, tells_of_change)


def written():
    """Returns the remarks that were written whole, and their pairs within each subject."""
    subjects = defaultdict(list)
    for subject, side, text in table("made_up_stances.tsv"):
        remark = made_up(text, int(subject) % FOLDS, None if side == "new" else False)
        subjects[subject].append((side, remark))
    pairs = []
    for remarks in subjects.values():
        for (side, one), (other_side, other) in combinations(remarks, 2):
            label = "same" if side == other_side else "opposed"
            label = "unrelated" if "other" in (side, other_side) else label
            pairs.append(Pair(one, other, label, "written", WRITTEN_WEIGHT))
    return [remark for remarks in subjects.values() for _, remark in remarks], pairs


def filled(chance):
    """Returns each wording filled with some choices, and pairs of those on one choice."""
    choices = table("made_up_choices.tsv")
    remarks, pairs, by_choice = [], [], defaultdict(list)
    for number, (kind, wording) in enumerate(table("made_up_wordings.tsv")):
        fold = number % FOLDS
        for old, new, purpose in chance.sample(choices[fold::FOLDS], FILLS):
            is_new = kind == "change" or chance.random() < 0.25
            yes, no = (new, old) if is_new else (old, new)
            slots = {"yes": f"{{{yes}}}", "no": f"[{no}]", "for": purpose}
            remark = made_up(wording.format(**slots), fold, kind == "change")
            names = {slots[slot].strip("[]{}") for slot in re.findall(r"{(\w+)}", wording)}
            remarks.append(remark)
            by_choice[old].append((remark, is_new, names, purpose))
        if "{yes}" in wording and len(names) > 1:
            swapped = wording.format(**slots | {"yes": f"{{{no}}}", "no": f"[{yes}]"})
            rival = made_up(swapped, fold, kind == "change")
            pairs.append(Pair(remark, rival, "opposed", "filled", FILLED_WEIGHT))
    for on_choice in by_choice.values():
        found = []
        for (one, side, names, purpose), (other, other_side, others, _) in combinations(
            on_choice, 2
        ):
            offer_rivals = side != other_side and one.asks_for and other.asks_for
            if (names & others) - {purpose} or (offer_rivals and names & others):
                label = "same" if side == other_side else "opposed"
                found.append(Pair(one, other, label, "filled", FILLED_WEIGHT))
        pairs += chance.sample(found, min(len(found), PAIRS_OF_A_CHOICE))
    # One wording on two subjects makes two points.
    for one, other in zip(remarks[::FILLS], remarks[1::FILLS], strict=True):
        pairs.append(Pair(one, other, "unrelated", "filled", FILLED_WEIGHT))
    return remarks, pairs


def real(folder):
    """Returns the labelled pairs of real remarks. Each history is a fold."""
    labelled = table("stance_labels.tsv")
    pairs = []
    for fold, history in enumerate(dict.fromkeys(row[0] for row in labelled)):
        with open_history(history, folder) as precedent:
            bodies = {comment.id: comment.body for comment in precedent.export()}
        for _, *ids, label in [row for row in labelled if row[0] == history]:
            one, other = (Remark(prose_of(split_segments(bodies[each])), fold) for each in ids)
            pairs.append(Pair(one, other, label, "real", REAL_WEIGHT))
    return pairs


def blind():
    """Returns the pairs of the test set, which nothing is fitted on."""
    pairs = []
    for row in rows(DATA / "stance_test.jsonl"):
        for one, other in combinations(("old", "old2", "new", "new2", "other"), 2):
            label = "same" if one[:3] == other[:3] else "opposed"
            label = "unrelated" if other == "other" else label
            pairs.append(Pair(Remark(row[one], 0), Remark(row[other], 0), label, "test", 1))
    return pairs


def wording_of(remarks):
    """Returns the words that say how a thing is asked for or rejected, and not which."""
    outside, inside = Counter(), Counter()
    for remark in remarks:
        named = remark.asks_for | remark.rejects
        inside.update(named)
        outside.update(terms(remark.text).distinct - named)
    purposes = terms(" ".join(purpose for *_, purpose in table("made_up_choices.tsv"))).distinct
    words = {word for word, count in outside.items() if count >= max(FILLS, 2 * inside[word])}
    listed = word_lists.STOP_TERMS | word_lists.REJECTION | word_lists.DISAPPROVAL
    return (words - purposes) | listed | BREAKS


def fit_words(examples, names):
    """Takes (features, name or None) pairs, and returns each name's log-odds against None."""
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform([dict.fromkeys(features, 1) for features, _ in examples])
    model = LogisticRegression(C=0.5, max_iter=1000)
    model.fit(matrix, [[None, *names].index(name) for _, name in examples])
    columns = np.column_stack([model.intercept_, model.coef_])
    columns = columns[1:] - columns[0] if len(names) > 1 else columns
    return {
        name: {
            feature: weight
            for feature, weight in zip([BIAS, *vectorizer.feature_names_], row, strict=True)
            if abs(weight) >= LEAST_WEIGHT or feature == BIAS
        }
        for name, row in zip(names, columns.round(1).tolist(), strict=True)
    }


def fit_reading(remarks, real_remarks):
    """Fits what a remark asks for, what it rejects, and whether it tells of a change."""
    wording = wording_of(remarks)
    sides, changes = [], []
    for remark in remarks:
        named = dict.fromkeys(remark.asks_for, "asks for") | dict.fromkeys(
            remark.rejects, "rejects"
        )
        for term, around in stance.term_surroundings(terms(remark.text), wording):
            features = [each for side in around for each in stance.side_features(side)]
            if term not in remark.asks_for & remark.rejects:
                sides.append((features, named.get(term)))
    for remark in [*remarks, *real_remarks]:
        if remark.tells_of_change is not None:
            features = stance.change_features(terms(remark.text), wording)
            changes.append((features, "change" if remark.tells_of_change else None))
    change = dict.fromkeys(sorted(wording), 0) | fit_words(changes, ["change"])["change"]
    return fit_words(sides, ["asks for", "rejects"]) | {"change": change}


def fit_comparing(examples, logits):
    """Takes (features, pair) pairs, and fits whether they are related, and if so opposed."""

    def fit(examples, is_positive, is_used):
        triples = [
            ({k: v for k, v in features.items() if is_used(k)}, is_positive(pair), pair.weight)
            for features, pair in examples
        ]
        return fit_logistic(triples, 1)

    def is_related(pair):
        return pair.label != "unrelated"

    by_meaning = fit(examples, is_related, lambda name: True)
    with_logits = [
        ({"first score": by_meaning.score(features), "cross-encoder": logits[pair]}, pair)
        for features, pair in examples
        if pair in logits
    ]
    return {
        "related by cross-encoder": fit(with_logits, is_related, lambda name: True),
        "related by meaning": by_meaning,
        "related by words": fit(examples, is_related, lambda name: name != "cosine"),
        "opposed": fit(
            [each for each in examples if is_related(each[1])],
            lambda pair: pair.label == "opposed",
            lambda name: name not in OF_LIKENESS,
        ),
    }


def report(title, judged):
    """Takes (pair, relation) pairs, and prints how each source's pairs of each label were taken."""
    print(f"\n{title:28}{'pairs':>8}{'same':>8}{'opposed':>8}")
    groups = defaultdict(list)
    for pair, relation in judged:
        groups[f"{pair.source}, {pair.label}"].append(relation)
    for name, relations in sorted(groups.items()):
        shares = np.mean([(each.is_same, each.is_opposed) for each in relations], axis=0)
        print(f"{name:28}{len(relations):8}{shares[0]:8.0%}{shares[1]:8.0%}")


def main(folder):
    (whole, whole_pairs), (fills, filled_pairs) = written(), filled(random.Random(0))
    real_pairs, test = real(folder), blind()
    remarks, pairs = whole + fills, whole_pairs + filled_pairs + real_pairs
    real_remarks = [remark for pair in real_pairs for remark in pair[:2]]
    texts = sorted({remark.text for pair in pairs + test for remark in pair[:2]})
    vectors = dict(zip(texts, Embedder(DEFAULT_MODEL).encode(texts), strict=True))

    def cosine(pair):
        return float(vectors[pair.one.text] @ vectors[pair.other.text])

    with closing(RememberingReranker(DEFAULT_RERANKER, folder)) as reranker:
        logits = {
            pair: reranker.score(pair.one.text[: STANCE.characters], [pair.other.text]).item()
            for pair in whole_pairs + real_pairs + test
        }

    def compared(reading, pairs):
        read = stance.StanceModel(reading).read
        for pair in pairs:
            both = read(terms(pair.one.text)), read(terms(pair.other.text))
            yield stance.pair_features(*both, cosine(pair)), pair

    # Some of a user's wordings will be known and some new, so each pair is read both ways.
    def fit(held_out=None):
        reading = fit_reading(*(without(each, held_out) for each in (remarks, real_remarks)))
        own = [pair for pair in pairs if pair.one.fold != held_out]
        examples = [each for each in unseen if each[1].one.fold != held_out]
        return fit_comparing([*examples, *compared(reading, own)], logits) | reading

    unseen = []
    for fold in range(FOLDS):
        reading = fit_reading(without(remarks, fold), without(real_remarks, fold))
        unseen += compared(reading, [pair for pair in pairs if pair.one.fold == fold])
    weights = fit()
    stance.WEIGHTS_FILE.write_text(json.dumps(weights, indent=1) + "\n", encoding="utf-8")

    tests = [(stance.StanceModel(weights), test)]
    for fold in range(FOLDS):
        own = [pair for pair in whole_pairs + real_pairs if pair.one.fold == fold]
        tests.append((stance.StanceModel(fit(fold)), own))
    for models, title in enumerate(("No model", "Sentence model", "Both models")):
        judged = []
        for model, own in tests:
            for pair in own:
                signals = [cosine(pair), logits[pair]][:models]
                both = terms(pair.one.text), terms(pair.other.text)
                judged.append((pair, model.relation(*both, *signals)))
        report(title, judged)


def without(remarks, fold):
    return [remark for remark in remarks if remark.fold != fold]


if __name__ == "__main__":
    main(Path(*sys.argv[1:]))
