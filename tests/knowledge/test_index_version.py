import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from bot import Precedent, Progress
from bot.knowledge.index import rebuild, vectors
from bot.ml.embedder import Embedder
from tests.support import database, fill, record, texts

RELEASED = Path(__file__).parent / "formats/1.db"


class Steps(Progress):
    def __init__(self, interrupt_at=None):
        self.seen = []
        self.interrupt_at = interrupt_at

    def step(self, label, done, total=None):
        self.seen.append((label, done))
        if (label, done) == self.interrupt_at:
            raise KeyboardInterrupt


@pytest.mark.slow
def test_a_released_file_answers_at_once_and_the_next_writer_reindexes_it(model, monkeypatch):
    shutil.copyfile(RELEASED, "precedent.db")
    embedded, encode = [], Embedder.encode
    steps = Steps()
    with Precedent(progress=steps) as kb:
        assert "Decimal" in kb.ask("currency amounts as floating point").excerpts[0].text
        assert kb.status().index_outdated
        before = dict(map(tuple, database(kb).execute("SELECT * FROM vectors")))
        bodies = dict(map(tuple, database(kb).execute("SELECT pk, body FROM comments")))
        monkeypatch.setattr(
            Embedder,
            "encode",
            lambda self, texts: embedded.extend(texts) or encode(self, texts),
        )
        fill(kb, record("Close the socket when the handshake fails", id="new"))
        assert not kb.status().index_outdated
        assert ("Indexing comments", kb.status().comments) in steps.seen
        after = dict(map(tuple, database(kb).execute("SELECT * FROM vectors")))
        assert len(before) == 14
        assert "Close the socket when the handshake fails" in embedded
        assert not {bodies[pk] for pk in before} & set(embedded)
        assert all(after[pk] == vector for pk, vector in before.items() if pk in after)
        assert "Decimal" in kb.ask("currency amounts as floating point").excerpts[0].text


def test_a_sync_reindexes_a_released_file_that_follows_nothing():
    shutil.copyfile(RELEASED, "precedent.db")
    with Precedent() as kb:
        for source in kb.sources():
            kb.unfollow(source.address)
        assert kb.status().index_outdated
        assert kb.sync(full=True) == []
        assert not kb.status().index_outdated


def test_new_rules_reach_old_comments_and_an_interrupted_rebuild_goes_on(kb, monkeypatch):
    fill(kb, *(record(f"Check bound number {n}", path="a.c") for n in range(5)))
    fill(kb, record("Quote the xylophone variable", author="helper"))
    assert not kb.status().index_outdated
    # As an older release left it, which did not know this handle for a program's.
    database(kb).execute("UPDATE comments SET author = 'helper[bot]' WHERE author = 'helper'")
    monkeypatch.setattr(rebuild, "INDEX_VERSION", rebuild.INDEX_VERSION + 1)
    monkeypatch.setattr(rebuild, "_BATCH", 2)
    with Precedent(progress=Steps(("Indexing comments", 2))) as stopped:
        with pytest.raises(KeyboardInterrupt):
            stopped.embed()
        assert texts(stopped.ask("xylophone")) == ["Quote the xylophone variable"]
    steps = Steps()
    with Precedent(progress=steps) as resumed:
        resumed.embed()
        assert steps.seen == [("Indexing comments", 4), ("Indexing comments", 6)]
        assert not resumed.ask("xylophone").excerpts


@pytest.mark.parametrize(
    "handle", ["lint[bot]", "Lint[BOT]", "Copilot", "copilot-pull-request-reviewer", "GitLabDuo"]
)
def test_a_program_is_no_reviewer_from_whichever_source(kb, handle):
    fill(kb, record("Close the socket on failure", author=handle))
    fill(kb, record("Close the socket after use", author="robot-fan"))
    assert [excerpt.author for excerpt in kb.ask("socket").excerpts] == ["robot-fan"]


@pytest.mark.parametrize("name", ["1.db", "2.db"])
def test_an_upgrade_gives_each_vector_the_code_that_it_would_get_today(name):
    shutil.copyfile(RELEASED.with_name(name), "precedent.db")
    query = "SELECT code FROM binary_codes ORDER BY comment_pk"
    with Precedent() as kb:
        db = database(kb)
        upgraded = db.column(query)
        stored = vectors.load_vectors(db, db.column("SELECT comment_pk FROM vectors"))
        with db.writing():
            vectors.store_vectors(db, SimpleNamespace(name="any", fingerprint="any"), stored)
        assert len(upgraded) == 14
        assert db.column(query) == upgraded
