"""Makes large sets of comments from real ones, varied so that they do not fold together."""

import gzip
import json
import random
import re
import sqlite3
from contextlib import closing

import numpy as np

from bot.knowledge.index import vectors
from bot.ml.embedder import Embedder, unit
from bot.settings import DEFAULT_MODEL
from tests.lab.questions import HISTORIES, files_of

SWAPPED_WORDS = 0.25
NOISE = 0.7  # Two copies of one vector then have a cosine of about 0.67.
DIMENSIONS = 384
WORD = re.compile(r"(?<![\w/`#.-])([a-z]{4,})(?![\w/`(])")


def originals():
    """Returns the comments of all the shared histories."""
    rows = []
    for history in HISTORIES:
        for file in files_of(history):
            rows += map(json.loads, gzip.decompress(file.read_bytes()).splitlines())
    return rows


def varied(real, count, first_copy=0):
    """Yields so many comments. Copy 0 is real; each later one has its own reviews and people."""
    chance = random.Random(first_copy)
    bodies = [WORD.split(row["body"]) for row in real]  # Every second piece is a word.
    words = [word for pieces in bodies for word in pieces[1::2]]
    for number in range(count):
        copy, position = divmod(number, len(real))
        copy += first_copy
        if copy == 0:
            yield real[position]
            continue
        pieces = list(bodies[position])
        for index in range(1, len(pieces), 2):
            if chance.random() < SWAPPED_WORDS:
                pieces[index] = chance.choice(words)
        yield moved(real[position], copy) | {"body": "".join(pieces)}


def moved(original, copy):
    """Returns a comment as it stands in one copy of its project."""
    row, project = dict(original), original["project"]
    row["project"] = f"copy{copy}/{project.rpartition('/')[2]}"
    for name in ("url", "review_url"):
        assert f"/{project}/" in row[name], row[name]
        row[name] = row[name].replace(f"/{project}/", f"/{row['project']}/", 1)
    for name in ("author", "review_author"):
        if row.get(name):
            row[name] += str(copy % 10 or "")
    if row.get("path"):
        row["path"] = f"part{copy}/{row['path']}"
    if row.get("code"):
        # Equal hunks are stored once, so a copy that kept its original's would take no room.
        row["code"] = row["code"].replace("@@ -", f"@@ -{copy}", 1)
        if row["code"] == original["code"]:
            row["code"] = f" part {copy}\n{row['code']}"
    return row


def write(path, rows):
    """Writes comments as JSON Lines, and returns the path."""
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def real_vectors(files):
    """Returns the vectors in knowledge bases, by their comments' ids."""
    found = {}
    for file in files:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as db:
            rows = db.execute("SELECT id, vector FROM vectors JOIN comments ON pk = comment_pk")
            for comment_id, packed in rows:
                found[comment_id] = unit(np.frombuffer(packed, np.int8).astype(np.float32))
    return found


def give_perturbed_vectors(db, known):
    """Stands in for an hour of embedding: each copy gets its original's vector, with noise."""
    noise, embedder = np.random.default_rng(0), Embedder(DEFAULT_MODEL)
    query = """SELECT pk, id, url FROM embedding_queue CROSS JOIN comments ON pk = comment_pk
               ORDER BY comment_pk LIMIT 5000"""
    while rows := db.execute(query).fetchall():
        offsets = unit(noise.standard_normal((len(rows), DIMENSIONS), np.float32)) * NOISE
        matrix = np.empty_like(offsets)
        for number, (_, comment_id, url) in enumerate(rows):
            matrix[number] = known.get(comment_id, offsets[number])
            if "/copy" in url:
                matrix[number] += offsets[number]
        pks = [row["pk"] for row in rows]
        with db.writing():
            vectors.store_vectors(db, embedder, dict(zip(pks, unit(matrix), strict=True)))
