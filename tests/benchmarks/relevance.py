"""Scores Precedent and plain FTS5 on the graded questions in ../shared.

    python -m tests.benchmarks.relevance FILE

FILE is a knowledge base of the graded comments; it is made if it does not exist.
"""

import json
import re
import sys

import sqlite_utils

from bot import Precedent
from bot.text.word_lists import STOP_WORDS
from tests.support import SHARED


def main(path):
    sys.path.append(str(SHARED / "tools"))
    from relevance import score

    cases = list(map(json.loads, (SHARED / "relevance/questions.jsonl").read_text().splitlines()))
    with Precedent(path, create=True) as precedent:
        precedent.ingest(SHARED / "corpus/github")
        table = sqlite_utils.Database(memory=True)["comments"]
        table.insert_all({"id": each.id, "body": each.body} for each in precedent.export())
        table.enable_fts(["body"], tokenize="porter")

        def plain(question, joiner):
            words = re.findall(r"\w+", precedent.understand(question).topic.lower())
            query = joiner.join(f'"{word}"' for word in words if word not in STOP_WORDS)
            return {"excerpts": list(table.search(query, limit=15))}

        methods = {
            "Precedent": lambda question: precedent.ask(question, 15).model_dump(),
            "FTS5, all the words": lambda question: plain(question, " AND "),
            "FTS5, any of the words": lambda question: plain(question, " OR "),
        }
        for name, ask in methods.items():
            print(name)
            for figure, value in score(cases, [ask(case["question"]) for case in cases]).items():
                print(f"  {figure:24}{value:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
