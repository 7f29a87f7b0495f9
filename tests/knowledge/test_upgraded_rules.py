"""What release 0.2.0 followed, restricted and forgot stays so.

It wrote `formats/2-with-rules.db.gz` from the made-up repositories of `site` and a few records.
"""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot import Precedent, Viewer
from tests.support import exported, fill
from tests.support.forges import Gerrit, GitHubSite, server, serving

KEY = "AKIA" + "MADEUP00MADEUP00"
API = "https://github.com/acme/api/pull/9#issuecomment-"
AUDIENCES = {
    **{f"acme/{name}": [] for name in ("api", "gone", "left", "old", "shared")},
    "acme/vault": ["C0FEW"],
    "bitbucket.org": ["C0BIT"],
    "code.example.org": [],
    "labs/one": ["C0LAB"],
}


@pytest.fixture
def old_file():
    packed = Path(__file__).parent / "formats/2-with-rules.db.gz"
    Path("precedent.db").write_bytes(gzip.decompress(packed.read_bytes()))


@pytest.fixture
def site(monkeypatch):
    site = GitHubSite()
    for name in ("api", "vault", "shared", "deal", "old", "gone", "left", "waiting"):
        site.create(f"acme/{name}", private=name in ("vault", "shared", "deal", "waiting"))
    site.rename(site.repositories[4], "acme/new")
    with server(site) as running:
        monkeypatch.setenv("GITHUB_API_URL", running.url)
        yield site


def said(url, body, author="ana"):
    return {"url": url, "body": body, "author": author}


def test_every_audience_holds_and_a_sync_goes_on(old_file, site):
    with Precedent() as kb:
        before = exported(kb)
        assert (len(before), kb.restrictions()) == (22, AUDIENCES)
        assert kb.status().hidden == ["acme/deal", "acme/waiting"]
        site.rename(site.repositories[5], "acme/back")
        site.repositories[6].write("r790", 1, "Written since it was unfollowed")
        reports = kb.sync()
        assert [report.source for report in reports if report.error] == [
            "https://github.com/acme/deal"
        ]
        assert "1 forgotten, 1 unfollowed, 1 private" in reports[0].summary()
        assert (exported(kb), kb.restrictions()) == (before, AUDIENCES)
        assert kb.restrict("https://github.com/acme/old", "C01").projects == ["acme/old"]


def test_what_was_forgotten_stays_out(old_file):
    with Precedent() as kb:
        report = fill(
            kb,
            said("https://github.com/acme/old/pull/3#issuecomment-1", "In a forgotten review"),
            said("https://github.com/acme/gone/pull/1#issuecomment-1", "In a forgotten project"),
            said("https://code.example.org/team/lib/pulls/8#issuecomment-3", "On a forgotten host"),
            said(f"{API}5", f"Forget {KEY} too"),
            said(f"{API}7", "Back again", author="Zed Adams"),
        )
        assert report.outcomes == {"kept out": 5}
        kb.undo_forget(author="Zed Adams")
        assert fill(kb, said(f"{API}7", "Back again", author="Zed Adams")).outcomes == {"new": 1}


def test_stored_secrets_are_masked_and_their_comment_is_still_known(old_file):
    with Precedent() as kb:
        (comment,) = [each for each in kb.export() if each.url == f"{API}4"]
        assert (comment.body, comment.code) == ("Use [secret] for now", '+KEY = "[secret]"')
        assert KEY.lower().encode() not in Path("precedent.db").read_bytes().lower()
        again = said(f"{API}4", f"Use {KEY} for now") | {"code": f'+KEY = "{KEY}"'}
        assert fill(kb, again).outcomes == {"unchanged": 1}


def test_links_that_now_name_a_repository_stay_in_their_restricted_host(old_file):
    pull = "https://bitbucket.org/team/app/pull-requests"
    with Precedent() as kb:
        assert [p.reviews for p in kb.status().projects if p.name == "bitbucket.org"] == [1]
        report = fill(
            kb, said(f"{pull}/5/diff#comment-1", "On one tab"), said(f"{pull}/6", "A tab")
        )
        assert report.outcomes == {"unchanged": 1, "new": 1}
        assert not kb.ask("tab", viewer=Viewer()).excerpts


def test_gerrit_changes_that_were_read_signed_in_go_at_the_first_sync(old_file, monkeypatch):
    with serving(Gerrit(), monkeypatch) as gerrit:
        gerrit.changes[2]["is_restricted"] = True
        link = gerrit.project.replace("/r/", "/r/c/") + "/+/3"
        with closing(sqlite3.connect("precedent.db")) as db, db:
            db.execute("DELETE FROM followed_groups")
            db.execute("DELETE FROM sources WHERE project != 'acme/api'")
            db.execute("UPDATE sources SET address = ?, repository_id = NULL", [gerrit.project])
            db.execute(
                "UPDATE reviews SET key = ?, review_url = ? WHERE key LIKE '%api/pull/3'",
                [link.removeprefix("http://"), link],
            )
        with Precedent() as kb:
            kb.sync()
            assert "acme/api (hidden reviews)" in kb.status().hidden


def test_a_short_name_or_link_that_restricted_nothing_now_does(old_file):
    with closing(sqlite3.connect("precedent.db")) as db, db:
        strays = [("api", "C01"), ("https://github.com/acme/new", "C02"), ("vault", "C03")]
        db.executemany("INSERT INTO projects (name, channel) VALUES (?, ?)", strays)
    with Precedent() as kb:
        channels = [kb.restrictions()[f"acme/{name}"] for name in ("api", "old", "vault", "left")]
        assert channels == [["C01"], ["C02"], ["C0FEW"], []]
