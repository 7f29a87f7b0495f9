from pathlib import Path

import pytest

from tests.support import exported, fill, record

SECRET = record(
    "The xylophone password is hunter2",
    review=5,
    id="r5",
    author="mallory",
    author_name="Mal Lory",
    project="acme/vault",
    path="quagga/keys.py",
)
OTHERS = [record("Unrelated advice stays", review=5), record("And so does this", review=6)]
TARGETS = [
    ["--project", "acme/vault"],
    ["--review", "vault#5"],
    ["--review", "5", "--project", "acme/vault"],
    ["--review", "https://example.org/acme/vault/pull/5/files"],
    ["--comment", "r5"],
    ["--comment", SECRET["url"]],
    ["--author", "Mallory"],
]


@pytest.mark.parametrize("target", TARGETS)
def test_what_is_forgotten_leaves_the_file_and_stays_out_until_undone(model, kb, run, target):
    fill(kb, *OTHERS, SECRET)
    assert kb.ask("xylophone").excerpts
    assert "Removed 1 comment" in run("forget", *target, "--yes").out
    mailed = SECRET | {"id": None}
    fill(kb, SECRET, mailed, mailed | {"quoted": True, "body": "password is hunter2"})
    assert [comment["body"] for comment in exported(kb)] == [other["body"] for other in OTHERS]
    assert not kb.ask("xylophone").excerpts
    on_disk = b"".join(file.read_bytes() for file in Path().glob("precedent.db*")).lower()
    assert not [
        word for word in (b"xylophon", b"hunter", b"mallory", b"mal lory") if word in on_disk
    ]
    assert not kb.db.column("SELECT comment_pk FROM vectors EXCEPT SELECT pk FROM comments")
    assert run("forget", *target, "--undo").status == 0
    fill(kb, SECRET)
    assert kb.ask("xylophone").excerpts


def test_it_shows_what_it_would_remove_and_asks(kb, run):
    fill(kb, SECRET)
    refused = run("forget", "--author", "mallory")
    assert (refused.status, kb.status().comments) == (1, 1)
    assert all(part in refused.out for part in ("1 comment", "quotations", "other handles"))
    assert run("forget", "--author", "mallory", typed="y\n").status == 0
    assert "what was forgotten" in run("export").err


@pytest.mark.parametrize("target", [["--review", "#5"], [], ["--author", "a", "--review", "1"]])
def test_an_ambiguous_target_is_refused(kb, run, target):
    fill(kb, SECRET, *OTHERS)
    assert (run("forget", *target, "--yes").status, kb.status().comments) == (2, 3)


def test_a_forgotten_author_loses_their_descriptions_too(kb, run):
    change = record("Fine", review_author="mallory", review_description="My xylophone")
    fill(kb, change)
    run("forget", "--author", "mallory", "--yes")
    fill(kb, change)
    assert b"xylophon" not in b"".join(file.read_bytes() for file in Path().glob("precedent.db*"))
