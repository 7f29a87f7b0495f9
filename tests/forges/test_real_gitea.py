"""Gitea itself, which cuts its pages at three items here."""

from pathlib import Path

import pytest

from bot import Precedent, Viewer
from bot.service.doctor import _check_sources
from tests.forges.world import LINES, PATH
from tests.support import texts, until
from tests.support.gitea import needs_gitea, running_gitea
from tests.support.slack import links, serving

pytestmark = [needs_gitea, pytest.mark.slow]

API = "/repos/acme/api"
ADVICE = "The order matters: charge only after the row is committed."
GUIDE = "# Contributing\n\n## Money\n\nKeep every amount in cents, and never in a float.\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as gitea:
        gitea.send("ana", "POST", "/orgs", username="acme")
        for name in ("api", "empty", "spare"):
            gitea.send("ana", "POST", "/orgs/acme/repos", name=name, default_branch="main")
        gitea.send("ana", "POST", "/orgs/acme/repos", name="vault", private=True)
        gitea.commit("acme/api", {"docs/CONTRIBUTING.md": GUIDE})
        gitea.commit("acme/api", {PATH: "\n".join(LINES)}, branch="main", new_branch="retry")
        yield gitea


@pytest.fixture
def gitea(server, monkeypatch):
    """The server with one new pull request. The token is an admin's, who is shown all drafts."""
    monkeypatch.setenv("GITEA_URL", server.url)
    monkeypatch.setenv("GITEA_TOKEN", server.token("ana", "read:repository", "read:issue"))
    fields = {"head": "retry", "base": "main", "title": "Retry the charge"}
    pull = server.send("ana", "POST", f"{API}/pulls", **fields)
    server.number, server.link = pull["number"], pull["html_url"]
    yield server
    server.send("ana", "DELETE", f"{API}/issues/{server.number}")
    server.send("ana", "PATCH", API, private=False)


def review(gitea, user, summary="", event="COMMENT", lines=None):
    """Returns the id of the summary's comment, or else of the first one on a line."""
    comments = [
        {"path": PATH, "new_position": n, "body": body} for n, body in (lines or {}).items()
    ]
    path = f"{API}/pulls/{gitea.number}/reviews"
    made = gitea.send(user, "POST", path, event=event, body=summary, comments=comments)
    if not summary:
        made = gitea.send(user, "GET", f"{path}/{made['id']}/comments")[0]
    return made["html_url"].rpartition("-")[2]


def test_slack_follows_a_remark_that_is_written_edited_deleted_and_made_private(gitea):
    with Precedent(create=True) as kb:
        assert not kb.sync(f"{gitea.url}/acme/api")[0].error
    with serving(Path.cwd(), PRECEDENT_SYNC_MINUTES="0.01") as slack:
        remark = review(gitea, "ben", lines={9: "Charge only after the ledger row is committed."})
        review(gitea, "ben", "Please move the migration into a change of its own.")
        until(lambda: "row is committed" in slack.slash("charge ledger").text)
        assert f"{gitea.link}#issuecomment-{remark}" in links(slack.slash("ledger").body).values()

        comment = f"{API}/issues/comments/{remark}"
        gitea.send("ben", "PATCH", comment, body="Charge only after the ledger row is flushed.")
        until(lambda: "row is flushed" in slack.slash("charge ledger").text)

        gitea.send("ben", "DELETE", comment)
        until(lambda: "ledger row" not in slack.slash("charge ledger").text)

        assert "change of its own" in slack.slash("migration").text
        gitea.send("ana", "PATCH", API, private=True)
        until(lambda: "change of its own" not in slack.slash("migration").text)
    with Precedent() as kb:
        assert [project.hidden for project in kb.status().projects] == [True]


def test_an_organisation_is_read_with_threads_summaries_and_guides_but_no_drafts(gitea, kb):
    # So many comments on lines leave a whole page of the timeline empty.
    nits = {line: f"Name step {line}." for line in range(1, 8)}
    summary = review(gitea, "ben", "Please poll.", "REQUEST_CHANGES", nits | {9: ADVICE})
    review(gitea, "ana", lines={9: "Swapped them, thanks."})
    withdrawn = review(gitea, "ben", "This one is withdrawn.")
    review(gitea, "ben", "Now it is fine.", "APPROVED")
    review(gitea, "ben", "A draft's summary.", "PENDING", {2: "A draft on a line."})
    gitea.send("ben", "POST", f"{API}/issues/{gitea.number}/comments", body="Mind the retries.")
    gitea.send("ben", "PATCH", f"{API}/issues/comments/{summary}", body="Please wait instead.")
    gitea.send("ben", "DELETE", f"{API}/issues/comments/{withdrawn}")
    gitea.send("ana", "PATCH", f"{API}/issues/{gitea.number}", state="closed")

    assert [report.error for report in kb.sync(f"{gitea.url}/acme")] == [None]
    assert [source.set_aside for source in kb.sources()] == [[], [], []]
    assert kb.status().groups[0].waiting == ["acme/vault"]
    stored = {comment.body: comment for comment in kb.export()}
    general = {"Please wait instead.", "Now it is fine.", "Mind the retries."}
    assert stored.keys() == {*nits.values(), ADVICE, "Swapped them, thanks.", *general}
    advice = stored[ADVICE]
    assert (advice.author, advice.path, advice.line) == ("ben", PATH, 9)
    assert (advice.review_author, advice.review_state) == ("ana", "closed")
    assert advice.last_code_line() == f"+{LINES[8]}"
    replies = {body: each.reply_to for body, each in stored.items() if each.reply_to}
    assert replies == {"Swapped them, thanks.": advice.id}
    (guide,) = kb.guides()
    assert guide.title == "docs/CONTRIBUTING.md" and guide.updated_at
    assert "in cents" in gitea.client.get(guide.url).text
    assert [source.guides_problem for source in kb.sources()] == [None] * 3
    assert kb.check(gitea.link).subject == "1 file"

    assert ADVICE in texts(kb.ask("charge committed", viewer=Viewer()))
    gitea.send("ana", "PATCH", "/orgs/acme", visibility="limited")
    kb.sync()
    gitea.send("ana", "PATCH", "/orgs/acme", visibility="public")
    assert texts(kb.ask("charge committed", viewer=Viewer())) == []


def test_doctor_names_the_scope_that_a_token_lacks(gitea, kb, monkeypatch):
    kb.sync(gitea.link)
    assert [check.is_well for check in _check_sources(kb)] == [True]
    monkeypatch.setenv("GITEA_TOKEN", gitea.token("ana", "read:repository"))
    with Precedent() as narrower:
        (check,) = _check_sources(narrower)
    assert not check.is_well and "read:issue" in check.finding
