"""Syncs against a strict stand-in for GitHub, and replies recorded from Gerrit and GitLab."""

import json
import re

import pytest

from tests.support import CORPUS, needs_shared, shared_tool
from tests.support.forges import server

pytestmark = [needs_shared, pytest.mark.slow]
PROJECT = "bitcoin-core/gui"


@pytest.fixture(scope="module")
def early_records():
    everything = shared_tool("github_standin").GitHub().records(PROJECT)
    return [record for record in everything if int(record["review"][1:]) < 160]


@pytest.mark.parametrize(
    "fault", [None, "primary", "502", "cut", "edit", "delete", "depth", "heavy"]
)
def test_a_sync_gives_what_the_github_stand_in_serves(early_records, run, monkeypatch, fault):
    with shared_tool("github_standin").GitHub(records=early_records) as hub:
        for name, value in hub.env.items():
            monkeypatch.setenv(name, value)
        if fault == "depth":
            hub.depth = 100
        elif fault == "heavy":
            hub.heavy = 30
        elif fault:
            hub.fail(fault, match="pulls/comments", after=2, seconds=1)
        assert run("sync", PROJECT, *["--full"] * (fault == "delete")).status == 0
        if fault == "delete":
            assert run("sync", "--full").status == 0
        hub.heavy, before = 100, len(hub.requests)
        assert run("sync").status == 0
        assert 0 < len(hub.requests) - before <= 6
        served = {each["id"]: each for each in hub.records(PROJECT)}
    synced = {each["id"]: each for each in map(json.loads, run("export").out.splitlines())}
    assert synced.keys() == served.keys()
    for key, expected in served.items():
        fields = expected.keys() - {"review_description"}
        assert {name: synced[key][name] for name in fields} == {
            name: expected[name] for name in fields
        }


def recorded(pattern):
    files = sorted((CORPUS / "forge-replies").glob(pattern))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def test_recorded_gerrit_replies_are_read(run, monkeypatch):
    replies = recorded("gerrit*.jsonl")
    comments = next(r["body"] for r in replies if "/changes/24894/comments" in r["url"])
    listed = [
        c
        for r in replies
        if re.search(r"/changes/?\?", r["url"])
        for c in json.loads(r["body"][4:])
    ]
    changes = [change | {"_more_changes": False} for change in listed]

    def answer(request):
        if request.path == "/changes/":
            return ")]}'\n" + json.dumps(changes)
        if request.path.endswith("/content"):
            return 404, "", {}
        return comments if request.path.endswith("~24894/comments") else ")]}'\n{}"

    with server(answer) as gerrit:
        monkeypatch.setenv("GERRIT_URL", gerrit.url)
        assert run("sync", f"{gerrit.url}/go").status == 0
    stored = list(map(json.loads, run("export").out.splitlines()))
    assert sum("/comment/" in comment["url"] for comment in stored) == 22
    assert not any(re.match("Patch Set|Uploaded|Change has been", c["body"]) for c in stored)


def test_recorded_gitlab_discussions_are_read(run, monkeypatch):
    replies = [
        r for r in recorded("gitlab*.jsonl") if "/discussions" in r["url"] and r["status"] == 200
    ]
    threads = [thread for reply in replies for thread in json.loads(reply["body"])]

    def answer(request):
        if request.path.endswith("/discussions"):
            return threads
        if request.path.endswith("/merge_requests"):
            link = f"{gitlab.url}/a/b/-/merge_requests/1"
            return [
                {
                    "id": 1,
                    "iid": 1,
                    "title": "T",
                    "state": "opened",
                    "web_url": link,
                    "updated_at": "2020-01-01T00:00:00Z",
                }
            ]
        project = {"id": 1, "path_with_namespace": "a/b", "visibility": "public"}
        return (404, {}, {}) if request.path.endswith("/raw") else project

    with server(answer) as gitlab:
        monkeypatch.setenv("GITLAB_URL", gitlab.url)
        assert run("sync", f"{gitlab.url}/a/b").status == 0
    written = {
        f"n{note['id']}" for thread in threads for note in thread["notes"] if not note["system"]
    }
    assert written
    assert {json.loads(line)["id"] for line in run("export").out.splitlines()} == written
