"""Speed, memory and size at 22,443 comments, ten times that, and a million.

    python -m tests.benchmarks.scale [--folder DIR] [COUNT ...]

It needs Linux, the review data in ../shared, and 10 GB of disk. docs/performance.md has the method.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import sqlite_utils

from bot import Precedent
from bot.jobs.ingest import ingest
from bot.ml.embedder import OnnxEmbedder
from bot.settings import DEFAULT_MODEL
from bot.text.segments import prose_of, split_segments
from bot.text.word_lists import STOP_WORDS
from tests.benchmarks import growing
from tests.support import COMMAND, SHARED, until
from tests.support.forges import GitHub, server
from tests.support.slack import serving

FILTERS = ["from:sipa", "path:src/qt", "since:2023", "project:secp256k1"]
FURTHER_COMMENTS = 3000


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def command(*arguments, model=DEFAULT_MODEL):
    """Runs one, and returns its seconds and its peak of memory in MB."""
    began, peak = time.perf_counter(), 0
    env = os.environ | {"PRECEDENT_MODEL": model}
    child = subprocess.Popen(
        [*COMMAND, *arguments], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while child.poll() is None:
        peak = max(peak, peak_megabytes(child.pid))
        time.sleep(0.01)
    assert child.returncode == 0, arguments
    return time.perf_counter() - began, peak


def peak_megabytes(pid):
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def p95_milliseconds(ask, questions):
    for question in questions:
        ask(question)  # Brings the file into the system's cache.
    return 1000 * np.percentile([timed(lambda q=q: ask(q)) for q in questions * 3], 95)


def cold_seconds(db):
    return statistics.median(command("ask", "magic numbers", "--db", db)[0] for _ in range(5))


def baseline(folder, rows, subjects):
    """Plain FTS5. It is spared the framing and the grammar words, which would slow it."""
    table = sqlite_utils.Database(folder / "baseline.db", recreate=True)["comments"]
    bodies = [{"body": row["body"]} for row in rows]
    seconds = timed(lambda: table.insert_all(bodies).enable_fts(["body"], tokenize="porter"))

    def ask(subject):
        words = [word for word in re.findall(r"\w+", subject) if word.lower() not in STOP_WORDS]
        return list(table.search(" OR ".join(f'"{word}"' for word in words), limit=100))

    return seconds, p95_milliseconds(ask, subjects)


def embedding_against_bare_model(precedent, file):
    ingest(precedent.db, [file], None, precedent.progress)
    bodies = precedent.db.column(
        "SELECT body FROM awaiting_vectors CROSS JOIN comments ON pk = comment_pk"
    )
    texts, encoder = (
        [prose_of(split_segments(body)) for body in bodies],
        OnnxEmbedder(DEFAULT_MODEL),
    )
    bare = timed(lambda: encoder.encode(texts))
    return timed(precedent.embed) / bare, len(texts) / bare


def served(folder, db, questions):
    """The peak memory of `serve`, and the seconds from a sync's end until it finds the comment."""
    hub = GitHub(comments=1)
    hub.write("r2", 1, "The quokka handler leaks its socket")
    with server(hub) as forge, serving(folder, PRECEDENT_DB=str(db)) as slack:
        for question in questions:
            slack.slash(question)
        slack.home()
        os.environ["GITHUB_API_URL"] = forge.url
        command("sync", "acme/api", "--db", db)
        seconds = timed(lambda: until(lambda: "leaks its socket" in slack.slash("quokka").text))
        return peak_megabytes(slack.bot.pid), seconds


def measure(count, folder, real, real_db, questions):
    db, file = folder / f"{count}.db", folder / "comments.jsonl"
    for stale in folder.glob(f"{count}.db*"):
        stale.unlink()
    growing.write(file, growing.varied(real, count))
    seconds, memory = command("ingest", file, "--db", db, model="none")
    with Precedent(db) as precedent, Precedent(real_db) as original:
        growing.give_perturbed_vectors(precedent, original)
        subjects = [precedent.understand(question).topic for question in questions]
        build, plain = baseline(folder, growing.varied(real, count), subjects)
        filtered = [f"{q} {FILTERS[number % len(FILTERS)]}" for number, q in enumerate(questions)]
        figures = {
            "answer, p95, ms": p95_milliseconds(precedent.ask, questions),
            "answer with a filter, p95, ms": p95_milliseconds(precedent.ask, filtered),
            "baseline, p95, ms": plain,
            "storing, µs a comment": 1e6 * seconds / count,
            "baseline's build, µs a comment": 1e6 * build / count,
            "file, MB": db.stat().st_size / 2**20,
            "cold ask, s": cold_seconds(db),
        }
        growing.write(file, growing.varied(real, FURTHER_COMMENTS, first_copy=100))
        ratio, speed = embedding_against_bare_model(precedent, file)
    growing.write(file, growing.varied(real, FURTHER_COMMENTS, first_copy=101))
    figures["peak of ingest, MB"] = max(memory, command("ingest", file, "--db", db)[1])
    figures["peak of serve, MB"], figures["new comment found after, s"] = served(
        folder, db, questions
    )
    return figures | {"embedding over the bare model": ratio, "bare model, texts a second": speed}


def main(counts, folder):
    os.environ["PRECEDENT_MODEL"] = DEFAULT_MODEL
    lines = (SHARED / "relevance/questions.jsonl").read_text().splitlines()
    questions, real = [json.loads(line)["question"] for line in lines], growing.originals()
    for name in ("llvm-mail", "github"):
        command("ingest", SHARED / "corpus" / name, "--db", folder / f"{name}.db")
    print(f"cold ask on five mails: {cold_seconds(folder / 'llvm-mail.db'):.2f} s")
    for count in counts:
        print(f"\n{count:,} comments")
        for name, value in measure(count, folder, real, folder / "github.db", questions).items():
            print(f"  {name:34}{value:10.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[22_443, 224_430, 1_000_000])
    parser.add_argument("--folder", type=Path, help="keep the files here")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(chosen.counts, (chosen.folder or Path(temporary)).resolve())
