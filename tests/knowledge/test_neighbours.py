import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import Comment
from bot.jobs import ingest as ingesting
from bot.knowledge.session import Session
from bot.knowledge.store.dedupe import Copy, Neighbours
from bot.knowledge.store.writer import storing
from tests.support import database

pytestmark = pytest.mark.slow

REVIEW = "https://example.org/acme/api/pull/1"

comments = st.builds(
    Comment,
    body=st.lists(
        st.sampled_from(["close", "it", "x" * 41, "\n\nnow"]), min_size=1, max_size=3
    ).map(" ".join),
    url=st.sampled_from([REVIEW, f"{REVIEW}#note_1", f"{REVIEW}#note_2"]),
    id=st.sampled_from([None, "r1"]),
    author=st.sampled_from(["ana", "ana", None]),
    quoted=st.booleans(),
    path=st.sampled_from([None, "a.py", "x/a.py", "y/a.py"]),
    line=st.sampled_from([None, 1, 2]),
    code=st.sampled_from([None, "+a", "+b"]),
)


@given(st.lists(comments, min_size=8, max_size=12))
def test_narrowing_loses_no_match(stored):
    neighbours = Neighbours(dict(enumerate(stored)))
    for copy in map(Copy, stored):
        same = {pk for pk, other in enumerate(stored) if copy.is_same(Copy(other))}
        assert same <= neighbours.near(copy).keys()


def sentence(number):
    return " ".join(random.Random(number).choices([f"word{n}" for n in range(20)], k=8))


SHAPES = {
    "lines": lambda n: {"body": "Missing docstring", "path": "a.py", "line": n + 1},
    "files": lambda n: {"body": "Missing docstring", "path": f"{n}/a.py", "line": 1},
    "code": lambda n: {"body": "Ditto.", "path": "a.py", "code": f"+x = {n}"},
    "few words": lambda n: {"body": sentence(n), "author": f"user{n % 20}"},
    "anchors": lambda n: {"body": "Ditto.", "url": f"{REVIEW}#note_{n}", "path": f"{n}.py"},
}


def made(shape, count):
    return [Comment(**{"url": REVIEW, "author": "ana"} | SHAPES[shape](n)) for n in range(count)]


@pytest.mark.parametrize("shape", SHAPES)
def test_look_alikes_are_neither_all_compared_nor_read_again_for_each_batch(kb, monkeypatch, shape):
    calls = []
    for owner, name in ((Copy, "is_same"), (Neighbours, "put")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, real=real: calls.append(1) or real(*args))
    monkeypatch.setattr(ingesting, "_BATCH_RECORDS", 20)
    assert kb.add(made(shape, 300)).outcomes == {"new": 300}
    assert len(calls) <= 600


def test_what_another_writer_stored_between_two_batches_is_seen(kb, monkeypatch):
    def arriving():
        yield Comment(body="First", url=REVIEW)
        ingesting.add(
            Session(database(kb).reopen()), [Comment(id="r1", body="Second", url=REVIEW)], None
        )
        yield Comment(body="Second", url=REVIEW)

    monkeypatch.setattr(ingesting, "_BATCH_RECORDS", 1)
    assert kb.add(arriving()).outcomes == {"new": 1, "unchanged": 1}


@pytest.mark.parametrize("shape", ["lines", "files", "few words"])
def test_tombstones_cost_the_same_however_many_a_review_has(kb, shape):
    steps = []
    for project, count in (("small", 40), ("large", 400)):
        remarks = [
            comment.model_copy(update={"url": REVIEW.replace("api", project)}).fill_location()
            for comment in made(shape, count)
        ]
        with storing(database(kb)) as batch:
            batch.remove([batch.add(remark) for remark in remarks][::2], reason="deleted")
        counted = []
        database(kb).connection.set_progress_handler(lambda counted=counted: counted.append(1), 100)
        assert ingesting.add(Session(database(kb)), remarks, None).outcomes == {
            "unchanged": count / 2,
            "kept out": count / 2,
        }
        steps.append(len(counted))
    assert steps[1] < 15 * steps[0]
