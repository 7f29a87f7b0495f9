"""Loads the graded questions. All of them, and all grades, are model-written and model-labelled."""

import json
from dataclasses import dataclass
from pathlib import Path

from bot.identity import digest
from tests.support import SHARED

DATA = Path(__file__).with_name("data")
HISTORIES = ["github", "cue", "git-repo", "jgit"]


@dataclass
class Case:
    """A question, with grades from 0 to 2 by comment id. One without grades has no answer."""

    group: str
    history: str
    question: str
    grades: dict[str, int]


def cases():
    """Returns the shared questions, with further grades, and the project's own."""
    more = {row["question_digest"]: row["grades"] for row in rows(DATA / "more_grades.jsonl")}
    found = []
    for group, name in (("short", "questions"), ("sentences", "sentences")):
        for row in rows(SHARED / f"relevance/{name}.jsonl"):
            history = row.get("history", "github")
            grades = more.get(digest(history, row["question"]), {}) | row["grades"]
            found.append(Case(group, history, row["question"], grades))
    for row in rows(DATA / "questions.jsonl"):
        group = "further short" if row["style"] == "short" else "harder sentences"
        found.append(Case(group, row["history"], row["question"], row["grades"]))
    return found


def files_of(history):
    """Returns the files that hold a history's comments."""
    if history == "github":
        return sorted((SHARED / "corpus/github").glob("*.jsonl.gz"))
    return [SHARED / f"corpus/gerrit/{history}.jsonl.gz"]


def rows(path):
    """Returns the objects in a file of JSON Lines."""
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
