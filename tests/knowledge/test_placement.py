"""A restriction or a forgetting follows the review, under whatever name it arrives."""

import json
from collections import Counter

import pytest

from bot import Precedent, PrecedentError
from bot.knowledge.following import renames
from bot.knowledge.following.repositories import Repositories
from bot.knowledge.store import writer
from tests.support import SAMPLE, database, exported, fill, record, write_records
from tests.support.forges import GitHub, follow, server

pytestmark = pytest.mark.slow


@pytest.fixture
def github(monkeypatch):
    forge = GitHub(comments=3)
    with server(forge) as running:
        monkeypatch.setenv("GITHUB_API_URL", running.url)
        forge.requests = running.requests
        yield forge


def projects(kb):
    return Counter(comment["project"] for comment in exported(kb))


def rename(kb, address):
    db = database(kb)
    with db.writing():
        renames.rename(db, [(Repositories(db).followed()[0], address)])


@pytest.mark.parametrize(
    ("address", "link"),
    [
        ("https://a.org/acme/vault", "https://a.org/acme/vault/pull/9#discussion_r77"),
        ("https://a.org/acme/vault", "https://www.a.org/Acme/Vault/commit/abc#r1"),
        ("https://a.org/g/sub/vault", "https://a.org/g/sub/vault/-/merge_requests/9#note_1"),
        ("https://a.org/r/acme/vault", "https://a.org/r/c/acme/vault/+/9/comment/ab/"),
    ],
)
@pytest.mark.parametrize("named", [None, "notes"])
def test_a_link_under_a_followed_repository_joins_its_project(kb, address, link, named):
    follow(kb, address, "first-name")
    kb.restrict("first-name", "C01")
    comment = record("Hide the keys", project=named, url=link)
    assert "Filed under first-name" in fill(kb, comment).summary()
    rename(kb, "https://a.org/acme/safe")
    fill(kb, record("Old name", project=named, url=link))
    fill(kb, record("New name", project=named, url="https://a.org/acme/safe/pull/1"))
    fill(kb, record("Open", project="web", url="https://a.org/acme/safer/pull/1"))
    assert projects(kb) == {"first-name": 3, "web": 1}
    kb.forget(project="first-name")
    later = record("Later", project=named, url="https://a.org/acme/safe/pull/2")
    assert fill(kb, comment, later).outcomes == {"kept out": 2}


PLACES = [
    {"url": "https://reviews.example.org/D5"},
    {"url": "https://reviews.example.org/change/5"},
    {"url": "https://reviews.example.org/change/5#c1", "review": "5"},
    {"url": "mid:one@example.org", "review_title": "Rotate the keys"},
]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("ids", [(None, "r1"), ("r1", None), ("r1", "r1"), (None, None)])
def test_a_second_copy_never_widens_who_may_read(kb, place, ids):
    first, second = ({"body": "Hide the keys", "author": "ana", "id": id, **place} for id in ids)
    fill(kb, first | {"project": "vault"})
    kb.restrict("vault", "C01")
    fill(kb, second, second | {"project": "web"})
    assert projects(kb) == {"vault": 1}
    kb.forget(project="vault")
    assert fill(kb, second, second | {"project": "web"}).outcomes == {"kept out": 2}
    kb.undo_forget(project="vault")
    fill(kb, second)
    assert projects(kb) == {"vault": 1}


def test_the_same_number_in_another_project_is_another_review(kb):
    fill(kb, record("Secret", project="vault", url="https://a.org/1") | {"review": "5"})
    kb.restrict("vault", "C01")
    other = record("Open", project="web", url="https://a.org/2") | {"review": "5"}
    fill(kb, other)
    kb.forget(project="vault")
    assert fill(kb, other).outcomes == {"unchanged": 1}


def test_a_review_moves_to_where_fewer_may_read_it(kb):
    fill(kb, record("Close the socket", review=1))
    kb.restrict("vault", "C01", future=True)
    fill(kb, record("Hide the socket", review=1) | {"project": "vault"})
    assert projects(kb) == {"vault": 2}
    assert not kb.ask("socket", projects=["acme/api"]).excerpts


def test_forgotten_mail_stays_out_without_its_project_name(kb):
    stored = kb.ingest(SAMPLE, project="vault").outcomes.total()
    for name in projects(kb):
        kb.forget(project=name)
    assert kb.ingest(SAMPLE).outcomes == {"kept out": stored}


def test_ingest_restricts_in_the_transaction_of_the_first_comment(kb, run, monkeypatch):
    seen, finish = [], writer.Batch.finish

    def watched(batch):
        seen.append(batch._db.column("SELECT channels FROM projects"))
        finish(batch)

    monkeypatch.setattr(writer.Batch, "finish", watched)
    write_records("a", [record("Secret", project="vault")])
    for _ in range(2):
        assert run("ingest", "a", "--channel", "C01", "--channel", "C02").status == 0
    assert seen == [["C01 C02"]] * 2
    (project,) = json.loads(run("status", "--json").out)["projects"]
    assert project["channels"] == ["C01", "C02"]
    with pytest.raises(PrecedentError, match="members of C01 or C02 only"):
        kb.ingest("a", channels="C03")
    kb.ingest("a", project="vault", channels="C03")
    assert kb.restrictions() == {"vault": ["C03"]}


def test_letter_case_makes_no_second_project(kb):
    fill(kb, *(record("Fine", project=name) for name in ("Équipe/api", "e\u0301quipe/API")))
    assert projects(kb) == {"Équipe/api": 2}
    with writer.storing(database(kb)) as batch:
        batch.remove([1], reason="deleted")
    assert kb.forget(project="ÉQUIPE/API").comments == 1
    assert database(kb).table("tombstones").count == 0


def test_sync_takes_several_channels_and_reports_each_repository(github, run):
    assert run("sync", "acme/api", "--channel", "C01", "--channel", "C02").status == 0
    with Precedent() as kb:
        assert kb.restrictions() == {"acme/api": ["C01", "C02"]}
        failed, synced = kb.sync("https://ana:hunter2@elsewhere.example/a/b", "acme/api")
        assert (bool(failed.error), synced.error) == (True, None)
        assert "hunter2" not in repr(failed)
        assert [source.project for source in kb.sources()] == ["acme/api"]


@pytest.mark.parametrize("target", [{"comment": "r1"}, {"review": "api#1"}])
def test_undo_starts_over_only_the_source_that_had_it(kb, target):
    for name in ("acme/api", "acme/web"):
        follow(kb, f"https://example.org/{name}", name, cursor="{}")
    fill(kb, record("Fine", id="r1", review=1))
    kb.forget(**target)
    kb.undo_forget(**target)
    assert [each.cursor for each in Repositories(database(kb)).followed()] == [None, "{}"]


def test_a_review_returns_to_its_repository_when_its_project_is_opened(kb):
    follow(kb, "https://example.org/acme/api", "acme/api")
    kb.restrict("notes", "C01", future=True)
    fill(kb, record("Hide the keys") | {"project": "notes"})
    kb.restrict("acme/api", "C01")
    kb.restrict("notes", None)
    assert projects(kb) == {"acme/api": 1}


def test_a_new_repository_at_a_forgotten_ones_address_loses_no_review(kb):
    follow(kb, "https://example.org/acme/api", "acme/api")
    fill(kb, record("Old", review=1))
    kb.forget(project="acme/api")
    follow(kb, "https://example.org/acme/api", "second")
    assert fill(kb, record("New", review=1) | {"project": "second"}).outcomes == {"new": 1}
