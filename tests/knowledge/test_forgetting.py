from pathlib import Path

import pytest

from bot.errors import AmbiguousNameError, NotFoundError, PrecedentError, UsageError
from bot.knowledge import erasure
from bot.knowledge.file.database import Database
from bot.knowledge.read.lookup import find_comment
from tests.support import database, exported, fill, record

pytestmark = pytest.mark.slow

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
    assert not database(kb).column("SELECT comment_pk FROM vectors EXCEPT SELECT pk FROM comments")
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


def on_disk():
    return b"".join(file.read_bytes() for file in Path().glob("precedent.db*"))


@pytest.mark.parametrize("step", [(erasure, "drop_leftovers"), (Database, "compact")])
@pytest.mark.parametrize("target", TARGETS)
def test_an_interrupted_forget_is_finished_by_running_it_again(kb, run, monkeypatch, target, step):
    def fail(*_, **__):
        raise PrecedentError("The disk is full.")

    fill(kb, *OTHERS, SECRET)
    with monkeypatch.context() as patch:
        patch.setattr(*step, fail)
        first = run("forget", *target, "--yes")
    assert (first.status, "It is removed" in first.err) == (1, True)
    assert b"xylophon" in on_disk()
    assert "still in the file" in run("status").err
    again = run("forget", *target)
    assert (again.status, "already removed" in again.out) == (0, True)
    assert b"xylophon" not in on_disk()
    assert not kb.status().erasure_pending


def test_the_next_ingest_finishes_an_interrupted_forget(kb, monkeypatch):
    fill(kb, SECRET)
    with monkeypatch.context() as patch:
        patch.setattr(erasure, "finish", lambda db: None)
        kb.forget(comment="r5")
    fill(kb, *OTHERS)
    assert b"xylophon" not in on_disk()


@pytest.mark.parametrize("name", ["dee", "Marsh, Dee"])
def test_an_author_is_forgotten_where_only_the_full_name_is_known(kb, name):
    fill(kb, *(record("Fine", author=author, author_name="Dee Marsh") for author in ("dee", None)))
    assert (kb.forget(author=name).comments, exported(kb)) == (2, [])


@pytest.mark.parametrize("names", [{"author": None}, {"author": None, "author_name": "Dee Marsh"}])
def test_a_forgotten_comment_without_a_handle_keeps_its_copies_out(kb, names):
    fill(kb, SECRET | {"author_name": None} | names)
    kb.forget(comment="r5")
    assert fill(kb, SECRET | {"author_name": None, "id": None} | names).outcomes == {"kept out": 1}


def test_a_comment_is_found_by_its_exact_project_or_by_any_link(kb):
    stray = record("Stray", url="https://a.org/x", review_url="https://a.org/a/b/pull/1")
    twins = [record("Fine", id="r1", project=name) for name in ("acme/api", "a.org/acme/api")]
    fill(kb, stray, *twins)
    assert find_comment(database(kb), "r1", "Acme/API")[1].project == "acme/api"
    assert find_comment(database(kb), "https://a.org/x")[1].body == "Stray"
    assert find_comment(database(kb), "r1", None, lambda pk: pk == 3)[0] == 3
    with pytest.raises(AmbiguousNameError):
        find_comment(database(kb), "r1", "api")
    with pytest.raises(NotFoundError):
        find_comment(database(kb), "https://a.org/x", None, lambda pk: False)
    assert kb.forget(comment="r1", project="acme/api").comments == 1


def signed(*people):
    return [record("Mind the socket", author=handle, author_name=name) for handle, name in people]


def signatures(kb):
    return sorted(comment["author"] for comment in exported(kb))


@pytest.mark.parametrize("name", ["lw", "@LW", "Li Wei", "Wei, Li"])
def test_forgetting_a_person_spares_one_whose_name_has_the_same_words(kb, name):
    people = [("lw", "Li Wei"), ("Li Wei", None), ("weili99", "Wei Li"), ("Wei Li", None)]
    fill(kb, *signed(*people))
    assert {e.author for e in kb.ask('from:"Li Wei"').excerpts} <= {"lw", "Li Wei"}
    assert kb.forget(author=name).comments == 2
    assert fill(kb, *signed(*people)).outcomes == {"new": 2, "kept out": 2}
    assert set(signatures(kb)) == {"Wei Li", "weili99"}


def test_forgetting_a_person_spares_their_namesake(kb):
    people = [("alex1", "Alex Kim"), ("alex2", "Alex Kim"), ("bo", "Alex"), ("alex", None)]
    fill(kb, *signed(*people))
    with pytest.raises(AmbiguousNameError, match="alex1 or alex2"):
        kb.forget(author="Alex Kim")
    fill(kb, *signed(("Alex Kim", None)))
    assert "nothing by alex2" in kb.forget(author="alex1").label
    kb.forget(author="bo")
    assert signatures(kb) == ["Alex Kim", "alex", "alex2"]
    assert fill(kb, *signed(*people)).outcomes == {"new": 2, "kept out": 2}


def test_repeating_a_forget_takes_no_project_that_ends_alike(kb):
    fill(kb, record("One", project="api"), record("Two", project="acme/api"))
    kb.forget(project="api")
    assert kb.forget(project="api").already_forgotten
    with pytest.raises(UsageError, match="pattern"):
        kb.forget(project="acme/*")
    assert kb.status().comments == 1
