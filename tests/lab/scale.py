"""Measures speed, memory and size with many comments, against plain FTS5. See README.md."""

import argparse
import json
import os
import random
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from itertools import cycle
from pathlib import Path
from unittest import mock

import sqlite_utils

from bot import Precedent, Settings
from bot.process import tune_process
from bot.settings import DEFAULT_MODEL, DEFAULT_RERANKER
from bot.text.word_lists import STOP_WORDS
from tests.lab import growing, repeating
from tests.lab.measuring import (
    ROUNDS,
    p95,
    peak_megabytes,
    run,
    show,
    show_ratio,
    timed,
)
from tests.lab.questions import cases
from tests.support import database, free_port
from tests.support.slack import serving

FILTERS = ["from:sipa", "path:src/qt", "since:2023", "project:secp256k1"]
COLD_QUESTION = "magic numbers"
FURTHER_COMMENTS = 2000
GROWTH = 5
BUSY_QUESTIONS, CHECKED_FILES = 15, 10


def build(options):
    """Stores the large set, builds plain FTS5 from the same bodies, and adds vectors."""
    folder, real = options.folder, growing.originals()
    db = fresh(folder / "large.db")
    fresh(folder / "larger.db")
    file = growing.write(folder / "large.jsonl", growing.varied(real, options.count))
    storing = run("ingest", file, "--db", db, model="none")
    with file.open() as lines:
        bodies = [{"body": json.loads(line)["body"]} for line in lines]
    file.unlink()
    table = sqlite_utils.Database(fresh(folder / "plain.db"))["comments"]
    plain = timed(lambda: table.insert_all(bodies).enable_fts(["body"], tokenize="porter"))
    show_ratio("storing until found by words, over FTS5's build", storing, plain)

    known = growing.real_vectors(options.vectors or [embedded_originals(folder, real)])
    with Precedent(db) as precedent:
        assert precedent.status().comments == options.count
        growing.give_perturbed_vectors(database(precedent), known)
    show("the file", db.stat().st_size / 1e6, "MB")


def answers(options):
    """Times whole answers, and plain FTS5's query on the same questions."""
    short, sentences = questions(options.questions)
    filtered = [f"{text} {each}" for text, each in zip(short, cycle(FILTERS))]
    table = sqlite_utils.Database(options.folder / "plain.db")["comments"]
    with opened(options, "none") as without, opened(options, DEFAULT_RERANKER) as with_it:
        ways = {"without the cross-encoder": without, "with the cross-encoder": with_it}
        for precedent in ways.values():
            precedent.ask(COLD_QUESTION)  # Loads the models and the columns.
        seconds = {name: [] for name in ["plain", *ways]}
        for question in short + sentences:
            seconds["plain"].append(timed(plain_search, table, without.understand(question).topic))
            for name, precedent in ways.items():
                seconds[name].append(timed(precedent.ask, question))
    with opened(options, "none") as without:  # Anew, since the first has looked these words up.
        without.ask(COLD_QUESTION)
        filtered_seconds = [timed(without.ask, question) for question in filtered]
    styles = {"all": slice(None), "short": slice(len(short)), "sentences": slice(len(short), None)}
    for name in ways:
        for style, part in styles.items():
            label = f"p95 {name}, over FTS5's: {style}"
            show_ratio(label, p95(seconds[name][part]), p95(seconds["plain"][part]))
        show(f"median {name}", 1000 * statistics.median(seconds[name]), "ms")
    show("p95 without the cross-encoder: short, with a filter", 1000 * p95(filtered_seconds), "ms")


def busy(options):
    """Times questions behind other work: in a thread beside them, or for an ingest in a process."""
    short, sentences = questions(BUSY_QUESTIONS)
    asked, real = (short + sentences)[::2], growing.originals()
    # Recurring advice is kept once it is worked out, so each request names another day.
    days = (date(2000, 1, 1) + timedelta(number) for number in range(10_000))
    diff = diff_of(real)
    with opened(options, DEFAULT_RERANKER) as precedent:
        unused_copy = 1000 + len(precedent.status().projects)
        further = growing.varied(real, FURTHER_COMMENTS, unused_copy)
        file = growing.write(options.folder / "further.jsonl", further)
        for question in asked:
            precedent.ask(question)
        alone = statistics.mean(timed(precedent.ask, question) for question in asked)
        work = {
            "recurring advice": lambda: precedent.recurring(since=next(days)),
            "a check": lambda: precedent.check(diff),
            "an ingest": lambda: run("ingest", file, "--db", precedent.path),
        }
        for name, task in work.items():
            behind = mean_seconds_behind(task, precedent, asked)
            show_ratio(f"a question behind {name}, over one alone", behind, alone)


def serve(options, name="large.db"):
    """Asks the running bot, which has both models: in Slack, and then from a cold terminal."""
    short, sentences = questions(options.questions // 2)
    db, port = options.folder / name, free_port()
    settings = {"PRECEDENT_DB": str(db), "PRECEDENT_MODEL": DEFAULT_MODEL}
    settings |= {"PRECEDENT_API_PORT": str(port), "PRECEDENT_HOST": "127.0.0.1"}
    with serving(options.folder, PYTHONPATH=str(Path(__file__).parents[2]), **settings) as slack:
        for question in short + sentences:
            slack.slash(question)
        show("peak memory of serve, after questions", peak_megabytes(slack.bot.pid), "MB")
        slack.slash("what advice keeps recurring?")
        slack.home()
        show("and after recurring advice and the Home tab", peak_megabytes(slack.bot.pid), "MB")
        token = re.search(r"prc_\w+", slack.say("token").text)[0]
        engineer = {"PRECEDENT_SERVER": f"http://127.0.0.1:{port}", "PRECEDENT_TOKEN": token}
        # New words each time, since the server keeps what it has looked up.
        asked = [each for each in questions(options.questions)[0] if each not in short][:ROUNDS]
        with mock.patch.dict(os.environ, engineer):
            remote = statistics.median(run("ask", each) for each in asked)
            local = statistics.median(run("ask", each, "--db", db) for each in asked)
    show_ratio("a cold ask of the server, over one of the file", remote, local)


def growth(options):
    """Times answers at five times the size, in turn with those at the size itself."""
    larger = options.folder / "larger.db"
    if not larger.exists():
        repeating.repeat(options.folder / "large.db", larger, GROWTH)
    show("the larger file", larger.stat().st_size / 1e6, "MB")
    short, sentences = questions(options.questions)
    with opened(options, "none") as small, opened(options, "none", larger.name) as large:
        assert large.status().comments == GROWTH * small.status().comments
        seconds = {large: [], small: []}
        for question in [COLD_QUESTION, *short, *sentences]:
            for precedent, taken in seconds.items():
                taken.append(timed(precedent.ask, question))
    for name, figure in (("p95", p95), ("median", statistics.median)):
        label = f"{name} without the cross-encoder, over the smaller file's"
        show_ratio(label, *(figure(taken[1:]) for taken in seconds.values()))
    serve(options, larger.name)


def fresh(db):
    """Deletes a database with the files beside it, and returns its path."""
    for stale in db.parent.glob(f"{db.name}*"):
        stale.unlink()
    return db


def embedded_originals(folder, real):
    """Returns a knowledge base of the real comments, which is made once."""
    db = folder / "originals.db"
    run("ingest", growing.write(folder / "originals.jsonl", real), "--db", db)
    return db


def opened(options, reranker, name="large.db"):
    settings = Settings(precedent_model=DEFAULT_MODEL, precedent_reranker=reranker)
    return Precedent(options.folder / name, settings=settings)


def questions(count):
    """Returns so many short questions and so many sentences, the same on every run."""
    short = [case.question for case in cases() if "short" in case.style]
    sentences = [case.question for case in cases() if "sentences" in case.style]
    return random.Random(0).sample(short, count), random.Random(0).sample(sentences, count)


def plain_search(table, subject):
    """Asks plain FTS5. It is spared the framing and the grammar words, which would slow it."""
    words = [word for word in re.findall(r"\w+", subject) if word.lower() not in STOP_WORDS]
    return list(table.search(" OR ".join(f'"{word}"' for word in words) or '""', limit=100))


def diff_of(real):
    """Returns a change that adds, to each of a few files, lines that reviewers remarked on."""
    hunks = {row["path"]: row["code"] for row in real if row.get("path") and row.get("code")}
    lines = []
    for path in random.Random(0).sample(sorted(hunks), CHECKED_FILES):
        added = [f"+{line[1:]}" for line in hunks[path].splitlines()[1:]]
        lines += [f"--- a/{path}", f"+++ b/{path}", f"@@ -0,0 +1,{len(added)} @@", *added]
    return "\n".join(lines) + "\n"


def mean_seconds_behind(task, precedent, asked):
    """Asks each question while the task runs, and starts the task again whenever it ends."""
    seconds = []
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(task)
        for question in asked:
            if running.done():
                running.result()
                running = thread.submit(task)
            time.sleep(0.05)  # The task gets under way.
            seconds.append(timed(precedent.ask, question))
        running.result()
    return statistics.mean(seconds)


PARTS = {part.__name__: part for part in (build, answers, busy, serve, growth)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve(), help="keeps the files")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--count", type=int, default=1_000_000, help="how many comments")
    parser.add_argument("--questions", type=int, default=40, help="how many of each kind")
    parser.add_argument(
        "--vectors", nargs="+", type=Path, metavar="FILE", help="knowledge bases of the histories"
    )
    chosen = parser.parse_args()
    if not set(chosen.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    chosen.folder.mkdir(parents=True, exist_ok=True)
    tune_process()  # As the command line and the bot do.
    for part in chosen.parts or PARTS:
        print(part, flush=True)
        PARTS[part](chosen)
