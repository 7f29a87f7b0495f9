"""Loads the graded questions, and scores answers by them. All are model-written and -labelled."""

import gzip
import json
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from bot import Precedent
from bot.answers.query.cleaning import clean_message
from bot.answers.query.subject import split_questions
from bot.answers.query.terms import build_query
from bot.identity import digest
from tests.support import SHARED

DATA = Path(__file__).with_name("data")
FITTED_HISTORIES = ["github", "cue", "git-repo"]
HISTORIES = [*FITTED_HISTORIES, "jgit"]  # Nothing is trained or fitted on the last.


@dataclass
class Case:
    """A question, with grades from 0 to 2 by comment id. One without grades has no answer."""

    style: str
    history: str
    question: str
    grades: dict[str, int]


def cases():
    """Returns the shared questions, with further grades, and the project's own."""
    more = {row["question_digest"]: row["grades"] for row in rows(DATA / "more_grades.jsonl")}
    found = []
    for style, name in (("short", "questions"), ("sentences", "sentences")):
        for row in rows(SHARED / f"relevance/{name}.jsonl"):
            history = row.get("history", "github")
            grades = more.get(digest(history, row["question"]), {}) | row["grades"]
            found.append(Case(style, history, row["question"], grades))
    for row in rows(DATA / "questions.jsonl"):
        style = "further short" if row["style"] == "short" else "harder sentences"
        found.append(Case(style, row["history"], row["question"], row["grades"]))
    for row in rows(DATA / "held_back.jsonl"):
        grades = row["grades"] if any(row["grades"].values()) else {}
        found.append(Case("held back", row["history"], row["question"], grades))
    return found


def files_of(history):
    """Returns the files that hold a history's comments."""
    if history == "github":
        return sorted((SHARED / "corpus/github").glob("*.jsonl.gz"))
    if history == "awesome":
        return [SHARED / "corpus/many-projects/awesome.jsonl.gz"]
    return [SHARED / f"corpus/gerrit/{history}.jsonl.gz"]


def open_history(history, folder):
    """Opens a history's knowledge base in a folder, and fills it if it is new."""
    folder.mkdir(parents=True, exist_ok=True)
    precedent = Precedent(folder / f"{history}.db", create=True)
    if not precedent.status().comments:
        precedent.ingest(*files_of(history))
    return precedent


def rows(path):
    """Returns the objects in a file of JSON Lines."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return list(map(json.loads, file))


def table(name):
    """Returns the rows of a data file whose cells are parted by tabs."""
    lines = (DATA / name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def query_of(question, context):
    """Returns one query for all that a message asks."""
    parts = split_questions(clean_message(question))
    return build_query([sentence for part in parts for sentence in part], [], context)


def figures(grades_by_question, answers):
    """Returns each figure's mean. A question without grades should get no excerpts."""
    values = defaultdict(list)
    for grades, answer in zip(grades_by_question, answers, strict=True):
        if not grades:
            values["no answer, declined"].append(not answer.excerpts)
            continue
        got = [grade_of(excerpt, grades) for excerpt in answer.excerpts]
        known = [grade for grade in got if grade is not None]
        is_confident = bool(got) and answer.confident
        values["nDCG@5"].append(gain(known) / gain(sorted(grades.values(), reverse=True)))
        values["useful first"].append(known[:1] == [2])
        values["answered"].append(bool(got))
        values["confident"].append(is_confident)
        values["confident, none useful"].append(is_confident and 2 not in known[:3])
        values["off topic in top 5"] += [grade == 0 for grade in got[:5] if grade is not None]
        values["ungraded in top 5"] += [grade is None for grade in got[:5]]
    return {name: fmean(each or [0]) for name, each in sorted(values.items())}


def grade_of(excerpt, grades):
    """Returns the grade of an excerpt, or else of the first graded remark that repeats it."""
    for cited in [excerpt, *excerpt.repeats]:
        if cited.id in grades:
            return grades[cited.id]
    return None


def gain(grades):
    return sum((2**grade - 1) / math.log2(rank + 2) for rank, grade in enumerate(grades[:5]))


def print_table(columns):
    """Prints figures, given by column and then by name."""
    print(" " * 24 + "".join(f"{name:>18}" for name in columns))
    for figure in sorted(set().union(*columns.values())):
        values = [each.get(figure, math.nan) for each in columns.values()]
        print(f"{figure:24}" + "".join(f"{value:18.3f}" for value in values))
