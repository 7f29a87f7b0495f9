import itertools
import json

import pytest

from bot import Precedent
from bot.ml.embedder import Embedder
from tests.support import SAMPLE, database, exported, fill, record, texts, write_records

EVERY_FIELD = {
    "project": "acme/api",
    "review": "#5",
    "review_url": "https://example.org/acme/api/pull/5",
    "review_title": "Count",
    "review_author": "ben",
    "review_state": "merged",
    "review_closed_at": "2024-02-01T00:00:00Z",
    "review_description": "Why",
    "id": "r1",
    "author": "ana",
    "author_name": "Ana Quell",
    "is_bot": True,
    "quoted": True,
    "created_at": "2024-01-01T00:00:00Z",
    "updated_at": "2024-01-02T00:00:00.250000Z",
    "path": "a.py",
    "line": 3,
    "code": "+x",
    "reply_to": "r0",
    "body": "Kept\r\nas '; written \u2028\x00 ",
    "url": "https://example.org/acme/api/pull/5#r1",
}


def test_every_field_is_kept(kb):
    fill(kb, EVERY_FIELD)
    assert exported(kb) == [EVERY_FIELD]


def test_export_ingest_export_gives_the_same_lines(run):
    undated = [record(word, review=1, id=None) for word in ("zebra", "apple", "mango")]
    run("ingest", SAMPLE, write_records("a", [EVERY_FIELD, *undated]))
    first = run("export").out
    assert [json.loads(line)["body"] for line in first.splitlines()[:3]] == [
        "zebra",
        "apple",
        "mango",
    ]
    run(
        "ingest", write_records("b", map(json.loads, first.splitlines())), SAMPLE, "--db", "copy.db"
    )
    assert run("export", "--db", "copy.db").out == first


def test_ingesting_again_changes_nothing(kb):
    kb.ingest(SAMPLE)
    before = list(database(kb).connection.iterdump())
    assert set(kb.ingest(SAMPLE).outcomes) == {"unchanged"}
    assert list(database(kb).connection.iterdump()) == before


def test_two_ids_are_two_comments_and_an_undecidable_copy_is_a_third(kb):
    fill(kb, *(record("Same", review=1, id=key) for key in ("r1", "r2", None)))
    assert kb.status().comments == 3


def test_numbers_repeat_across_projects_and_names_across_hosts(kb):
    fill(
        kb,
        *(
            record("x", id="r1", project=None, url=f"https://{at}/pull/1")
            for at in ("a.org/a/b", "a.org/a/c", "b.org/a/b")
        ),
    )
    assert (kb.status().comments, kb.status().reviews) == (3, 3)


def test_a_differing_line_keeps_copies_apart(kb):
    fill(kb, *(record("Ditto", review=1, id=None, path="a", line=line) for line in (1, 2, 2)))
    assert kb.status().comments == 2


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_the_api_beats_mail_and_mail_a_quotation_and_old_ids_still_lead_there(kb, order):
    copies = [
        record("Close the\nfile first", review=1, id=None, quoted=True),
        record("Close the file first, please.", review=1, id=None, author_name="Ana Quell"),
        record("Close the file first, please.", review=1, id="r9", path="a.py"),
    ]
    ids = []
    for number in order:
        fill(kb, copies[number])
        ids.append(exported(kb)[0]["id"])
    (comment,) = exported(kb)
    assert (comment["id"], comment["quoted"], comment["author_name"]) == ("r9", False, "Ana Quell")
    assert {kb.thread(old).focus for old in ids} == {"r9"}


def test_an_edit_replaces_and_an_older_copy_does_not(kb):
    old = record("Use a mutex", review_title="Old", created_at="2024-01-01")
    new = old | {"body": "Use a semaphore", "review_title": "New", "updated_at": "2024-02-01"}
    for copy in (old, new, old):
        fill(kb, copy)
    assert (texts(kb.ask("semaphore")), texts(kb.ask("mutex"))) == (["Use a semaphore"], [])
    assert exported(kb)[0]["review_title"] == "New"


@pytest.mark.slow
def test_an_open_reader_sees_new_comments(model, kb):
    assert not kb.ask("curly brackets").excerpts
    with Precedent() as writer:
        fill(writer, record("No need for braces around one statement"))
    assert kb.ask("curly brackets").excerpts


@pytest.mark.slow
def test_an_unchanged_comment_is_never_embedded_twice(model, kb, monkeypatch):
    embedded, encode = [], Embedder.encode
    monkeypatch.setattr(
        Embedder, "encode", lambda self, texts: embedded.extend(texts) or encode(self, texts)
    )
    remark = record("Close the file before returning")
    for copy in (
        remark,
        remark,
        remark | {"line": 4},
        remark | {"body": "Close the socket before returning"},
    ):
        fill(kb, copy, record("LGTM, thanks"))
    assert embedded == ["Close the file before returning", "Close the socket before returning"]


def test_accents_are_the_same_however_they_are_encoded(kb):
    spellings = ["Zo\u00eb", "Zoe\u0308"]
    fill(kb, *(record(f"Ask {name}s team", review=1, id=None, author=name) for name in spellings))
    assert kb.status().comments == 1
    assert all(kb.ask(f"{name}s from:{name}").excerpts for name in spellings)
