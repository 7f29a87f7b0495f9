"""Large sets of comments, derived from real ones and varied so that they do not fold together."""

import gzip
import json
import random
import re

import numpy as np

from bot.knowledge.index import vectors
from bot.ml.embedder import OnnxEmbedder, unit
from bot.settings import DEFAULT_MODEL
from tests.support import SHARED

SWAPPED_WORDS = 0.25
NOISE = 0.7  # Two copies of one vector then have a cosine of about 0.67.
WORD = re.compile(r"(?<![\w/`#.-])[a-z]{4,}(?![\w/`(])")


def originals():
    files = sorted((SHARED / "corpus/github").glob("*.jsonl.gz"))
    return [
        json.loads(line)
        for file in files
        for line in gzip.decompress(file.read_bytes()).splitlines()
    ]


def varied(real, count, first_copy=0):
    """Copy 0 is the real history. Each later one has its own reviews, people and paths."""
    chance = random.Random(first_copy)
    words = [word for row in real for word in WORD.findall(row["body"])]

    def swap(found):
        return chance.choice(words) if chance.random() < SWAPPED_WORDS else found[0]

    for number in range(count):
        copy, row = first_copy + number // len(real), dict(real[number % len(real)])
        if copy:
            for name in ("project", "url", "review_url"):
                row[name] = row[name].replace("bitcoin-core/", f"copy{copy}/")
            for name in ("author", "review_author"):
                row[name] = row[name] and f"{row[name]}{copy % 10 or ''}"
            row["path"] = row["path"] and f"part{copy}/{row['path']}"
            row["body"] = WORD.sub(swap, row["body"])
        yield row


def write(path, rows):
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def give_perturbed_vectors(precedent, real):
    """Stands in for an hour of embedding: each copy gets its original's vector, with noise."""
    pks = dict(map(tuple, real.db.execute("SELECT id, pk FROM comments")))
    known = vectors.load_vectors(real.db, pks.values())
    noise, db = np.random.default_rng(0), precedent.db
    embedder = OnnxEmbedder(DEFAULT_MODEL)
    query = """SELECT pk, id, url FROM awaiting_vectors CROSS JOIN comments ON pk = comment_pk
               ORDER BY comment_pk LIMIT 5000"""
    while rows := db.execute(query).fetchall():
        jitter = unit(noise.normal(size=(len(rows), 384))) * NOISE
        perturbed = {
            pk: unit(known.get(pks[key], offset) + offset * ("/copy" in url))
            for (pk, key, url), offset in zip(rows, jitter, strict=True)
        }
        with db.writing():
            vectors.store_vectors(db, embedder, perturbed)
