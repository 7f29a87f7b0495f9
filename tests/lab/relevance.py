"""Scores Precedent and plain FTS5 on graded questions. See README.md."""

import argparse
import re
from collections import defaultdict
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import sqlite_utils

from bot import Precedent, Settings
from bot.text.word_lists import STOP_WORDS
from tests.lab.questions import HISTORIES, Case, cases, figures, files_of, print_table, rows

EXCERPTS = 15


@cache
def plain_table(precedent):
    table = sqlite_utils.Database(memory=True)["comments"]
    table.insert_all({"id": each.id, "body": each.body} for each in precedent.export())
    return table.enable_fts(["body"], tokenize="porter")


def ask_plain(precedent, question):
    """Returns FTS5's best comments by BM25, for any of the question's words but the stop words."""
    words = [word for word in re.findall(r"\w+", question.lower()) if word not in STOP_WORDS]
    found = plain_table(precedent).search(" OR ".join(f'"{w}"' for w in words), limit=EXCERPTS)
    excerpts = [SimpleNamespace(id=row["id"], repeats=[]) for row in found] if words else []
    return SimpleNamespace(excerpts=excerpts, confident=True)


def ask_locally(precedent, question):
    return precedent.ask(question, EXCERPTS, llm=False)


def ask_with_llm(precedent, question):
    answer = precedent.ask(question, EXCERPTS)
    if answer.picked is None and answer.notice:
        print(f"Not picked: {answer.notice}")
    return answer


def report(title, ask, questions, precedents):
    by_style = defaultdict(list)
    for case in questions:
        by_style[case.style].append((case.grades, ask(precedents[case.history], case.question)))
    print(f"\n{title}")
    print_table({style: figures(*zip(*pairs, strict=True)) for style, pairs in by_style.items()})


def main(options):
    settings = Settings(precedent_llm_url=options.llm_url, precedent_llm_model=options.llm_model)
    with ExitStack() as stack:
        if options.db:
            precedents = {"own": stack.enter_context(Precedent(options.db, settings=settings))}
            own = rows(options.questions)
            questions = [Case("yours", "own", row["question"], row["grades"]) for row in own]
        else:
            options.dbs.mkdir(parents=True, exist_ok=True)
            precedents, questions = {}, cases()
            for history in HISTORIES:
                precedent = Precedent(options.dbs / f"{history}.db", create=True, settings=settings)
                precedents[history] = stack.enter_context(precedent)
                if not precedent.status().comments:
                    precedent.ingest(*files_of(history))
        report("Plain FTS5", ask_plain, questions, precedents)
        report("Precedent", ask_locally, questions, precedents)
        if options.llm_url:
            report("Precedent with the language model", ask_with_llm, questions, precedents)


def parse_options(arguments=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--dbs", type=Path)
    source.add_argument("--db", type=Path)
    parser.add_argument("--questions", type=Path)
    parser.add_argument("--llm-url")
    parser.add_argument("--llm-model", default="")
    options = parser.parse_args(arguments)
    if bool(options.db) != bool(options.questions):
        parser.error("--db and --questions go together")
    return options


if __name__ == "__main__":
    main(parse_options())
