"""Replies that Bitbucket and Azure DevOps really gave, or that their makers publish."""

import json

import pytest

from bot import Precedent
from bot.forges.azure import payloads as azure
from bot.forges.bitbucket import payloads as cloud
from bot.forges.bitbucket_server import payloads as center
from bot.forges.code import Span
from tests.support import CORPUS, needs_shared
from tests.support.forges import NOT_FOUND, server

pytestmark = needs_shared
LINK = "https://example.org/review"


def recorded(name):
    return json.loads((CORPUS / "forge-replies" / f"{name}.json").read_text())


def sync_from(monkeypatch, setting, replies, link):
    """Syncs from a server that gives each reply to the paths that end in its key."""

    def answer(request):
        return next((v for end, v in replies.items() if request.path.endswith(end)), NOT_FOUND)

    with server(answer) as running:
        monkeypatch.setenv(setting, running.url + ("/main" if "AZURE" in setting else ""))
        with Precedent(create=True) as configured:
            (report,) = configured.sync(link.format(running.url), everyone=True)
            assert (report.error, configured.sources()[0].set_aside) == (None, [])
            return sorted(configured.export(), key=lambda comment: comment.created_at)


def test_bitbucket_cloud(monkeypatch):
    pull = recorded("bitbucket-cloud/pull-request")
    on_a_line = recorded("bitbucket-cloud/line-comment-activity")["comment"]
    general, on_files = (recorded(f"bitbucket-cloud/{n}") for n in ("comments", "file-comments"))
    replies = {
        "/foo/bar": pull["destination"]["repository"],
        "/pullrequests": {"values": [pull]},
        "/comments": {"values": [*general, on_a_line, *on_files]},
    }
    stored = sync_from(monkeypatch, "BITBUCKET_API_URL", replies, "bitbucket.org/foo/bar")
    said = {each["content"]["raw"] for each in replies["/comments"]["values"]}
    assert {each.body for each in stored} == said
    assert [(each.path, each.line) for each in stored] == [
        *[(None, None)] * len(general),
        (None, 211),
        *[(each["inline"]["path"], None) for each in on_files],
    ]
    assert stored[0].review_url == pull["links"]["html"]["href"]
    assert (stored[0].review_state, stored[0].review_author) == ("open", pull["author"]["nickname"])
    assert cloud.Note(**on_a_line).inline.span == Span(211, 211, is_old=True)
    review_url = on_files[0]["pullrequest"]["links"]["html"]["href"]
    comment = cloud.Note(**on_files[0]).to_comment(review_url)
    assert comment.url == on_files[0]["links"]["html"]["href"]


def test_bitbucket_cloud_says_what_a_token_lacks(monkeypatch):
    refusal = recorded("bitbucket-cloud/error-scope")
    with server(lambda request: (403, refusal, {})) as running:
        monkeypatch.setenv("BITBUCKET_API_URL", running.url)
        with Precedent(create=True) as configured:
            (report,) = configured.sync("bitbucket.org/foo/bar")
    assert f'It says: "{refusal["error"]["message"]}"' in report.error


def test_bitbucket_data_center(monkeypatch):
    both = recorded("bitbucket-data-center/comments-newer-than-pull-request")
    pull = both["pull_request"]
    replies = {
        "/repo1": pull["toRef"]["repository"],
        "/pull-requests": {"values": [pull], "isLastPage": True},
        "/activities": {"values": both["activities"], "isLastPage": True},
    }
    link = "{}/scm/playg/repo1.git"
    edited, task = sync_from(monkeypatch, "BITBUCKET_SERVER_URL", replies, link)
    assert (edited.project, edited.review, edited.author) == ("PLAYG/repo1", "#3", "user1")
    assert edited.review_url.endswith(pull["links"]["self"][0]["href"].partition(":7990")[2])
    assert edited.created_at.timestamp() == pytest.approx(1663815617, abs=1)
    assert edited.updated_at > task.created_at > edited.created_at
    assert (task.path, task.line, task.code) == ("bad.js", 1, "@@ -0,0 +1,1 @@\n+console")


def test_bitbucket_server_of_2018():
    pull = center.PullRequest(**recorded("bitbucket-data-center/pull-request"))
    assert (pull.changed_at, pull.author.name) == (None, "test")
    activities = [center.Activity(**each) for each in recorded("bitbucket-data-center/activities")]
    found = [(c.id, c.path, c.last_code_line()) for c in center.comments_in(activities, LINK)]
    assert found == [("c10", None, ""), ("c2", "banana", "+bar"), ("c1", None, "")]


def test_azure_devops(monkeypatch):
    pull = recorded("azure-devops/pull-request-with-threads-2023")
    replies = {
        "/repositories/test": pull["repository"],
        "/pullrequests": {"value": [pull]},
        "/threads": {"value": pull["threads"]},
    }
    stored = sync_from(monkeypatch, "AZURE_DEVOPS_URL", replies, "{}/main/_git/test")
    assert [each.id for each in stored] == ["2-4-1", "2-5-1"]  # Both are number 1 in their threads.
    assert {(c.project, c.author, c.review_state) for c in stored} == {
        ("main/test/test", "test", "merged")
    }
    assert not any("gmail" in each.model_dump_json() for each in stored)


def test_azure_devops_samples_of_2016():
    (pull,) = recorded("azure-devops/pull-requests-2016")["value"]
    assert azure.PullRequest(**pull).closed_at.year == 2016
    threads = [azure.Thread(**each) for each in recorded("azure-devops/threads-2016")["value"]]
    found = [(c.id, c.path, c.line) for each in threads for c in each.to_comments(20, LINK, {})]
    assert found == [("20-147-1", None, None), ("20-148-1", "new_feature.cpp", 5)]
    pushes = [azure.Iteration(id=n, sourceRefCommit={"commitId": f"head{n}"}) for n in (1, 2, 3)]
    assert threads[-1].commit_in(pushes) == "head2"
