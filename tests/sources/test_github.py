import json
import subprocess
import time
from datetime import date

import pytest

from bot.errors import PrecedentError
from bot.knowledge.following.provenance import Provenance
from tests.support import COMMAND, exported, fill, record, until
from tests.support.forges import CUT, NOT_FOUND, GitHub, server, stamp, sync_one

pytestmark = pytest.mark.slow

TOKEN = "ghp_made_up"
SLEEP = time.sleep
EMPTY, BROKEN = (200, [], {}), (500, "", {})


@pytest.fixture
def hub(monkeypatch):
    hub = GitHub(comments=9)
    with server(hub) as running:
        monkeypatch.setenv("GITHUB_API_URL", running.url)
        monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
        hub.requests = running.requests
        yield hub


@pytest.fixture
def three_pages(hub):
    hub.comments = GitHub(comments=250).comments


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses that a sync asks for, which it is spared."""
    asked = []
    monkeypatch.setattr(time, "sleep", asked.append)
    return asked


def assert_mirrors(kb, hub):
    stored = {comment["id"]: comment["body"] for comment in exported(kb)}
    assert stored == {key: comment["body"] for key, comment in hub.comments.items()}


def channels(kb):
    return {project.name: project.channels for project in kb.status().projects}


def lists_inline_comments(request):
    return request.path.endswith("/pulls/comments") and request.query["direction"] == "asc"


def on_listing(hub, nth, act):
    """Calls `act` at the nth request for inline comments."""

    def interfere(request):
        count = sum(map(lists_inline_comments, hub.requests))
        return act() if lists_inline_comments(request) and count == nth else None

    hub.interfere = interfere


@pytest.mark.parametrize(
    "address",
    [
        "acme/api",
        "https://github.com/acme/api.git",
        "https://github.com/acme/api/pull/2/files",
        "git@github.com:acme/api.git",
        "github.com/acme/api/",
    ],
)
def test_any_spelling_of_the_address_syncs_all_three_kinds(hub, kb, run, address):
    assert run("sync", address).status == 0
    assert_mirrors(kb, hub)
    first = exported(kb)[0]
    facts = [first[name] for name in ("project", "review_title", "review_state", "review_author")]
    assert facts == ["acme/api", "Change 1", "merged", "ben"]


def test_a_quiet_repository_costs_at_most_five_requests(hub, kb, run):
    hub.write("v2", 3, "Fresh summary")
    run("sync", "acme/api")
    hub.requests.clear()
    assert run("sync").status == 0
    assert len(hub.requests) <= 5


def test_edits_replace_and_deletions_go_with_a_full_sync(hub, kb, run):
    run("sync", "acme/api")
    old_copy = exported(kb)
    fill(kb, record("Only in a file", id="x1"))
    hub.write("r7", 2, "Edited")
    hub.write("v1", 2, "Edited summary")
    run("sync")
    assert {"Edited", "Edited summary"} < {comment["body"] for comment in exported(kb)}
    del hub.comments["r8"], hub.comments["c1"]
    assert "9 already known, 2 removed" in run("sync", "--full").out
    fill(kb, *old_copy)
    hub.comments["x1"] = {"body": "Only in a file"}
    assert_mirrors(kb, hub)


@pytest.mark.parametrize("is_tie", [False, True])
def test_an_edit_during_a_listing_loses_nothing(hub, three_pages, kb, run, is_tie):
    for key, comment in hub.comments.items():
        comment["updated_at"] = stamp(1) if is_tie and key[0] == "r" else comment["updated_at"]
    on_listing(hub, 3, lambda: hub.write("r3", 1, "Edited meanwhile"))
    run("sync", "acme/api")
    assert_mirrors(kb, hub)


@pytest.mark.parametrize(
    "fault",
    [
        (403, {}, {"Retry-After": 77}),
        (429, {}, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3600}),
        (403, {"message": "You have exceeded a secondary rate limit"}, {}),
    ],
)
def test_each_kind_of_rate_limit_is_waited_out(hub, three_pages, kb, run, waits, fault):
    on_listing(hub, 2, lambda: fault)
    result = run("sync", "acme/api")
    assert result.status == 0
    assert_mirrors(kb, hub)
    assert "waiting until" in result.err
    assert max(waits) >= 60


@pytest.mark.parametrize("status", [502, 408])
def test_a_page_that_fails_is_made_smaller(hub, kb, run, status):
    hub.interfere = lambda request: int(request.query.get("per_page", 0)) > 25 and (status, "", {})
    assert run("sync", "acme/api").status == 0
    assert_mirrors(kb, hub)


def test_a_cap_on_depth_loses_nothing(hub, kb, run):
    hub.pulls |= {n: {"updated_at": stamp(n), "title": "Later"} for n in range(4, 121)}
    for number in range(1, 151):
        hub.write(f"r{number}", 1 + number % 100, "Tied", stamp(1))
    hub.interfere = lambda request: request.query.get("page", "1") != "1" and (422, {}, {})
    assert run("sync", "acme/api").status == 0
    assert_mirrors(kb, hub)


@pytest.mark.parametrize("since", [None, date(2020, 1, 1)])
def test_a_failing_list_of_comments_loses_none_in_a_first_sync_or_older_history(hub, kb, since):
    hub.write("r900", 2, "On a pull request that has older comments too")
    failing(hub, BROKEN, "/pulls/comments", "/issues/comments")
    if since:
        kb.sync("acme/api", since=date(2021, 1, 1))
    kb.sync("acme/api", since=since)
    assert_mirrors(kb, hub)


def test_a_failing_list_of_comments_is_not_passed_over_while_no_pull_request_is_listed(hub, kb):
    replies = {"pulls": EMPTY, "comments": BROKEN}
    hub.interfere = lambda request: replies.get(request.path.rpartition("/")[2])
    assert kb.sync("acme/api")[0].error
    failing(hub, None)
    kb.sync("acme/api")
    assert_mirrors(kb, hub)


def test_a_failed_full_sync_removes_nothing(hub, three_pages, kb, run):
    run("sync", "acme/api")
    on_listing(hub, 5, lambda: (401, {}, {}))
    assert run("sync", "--full").status == 1
    assert_mirrors(kb, hub)


def test_a_killed_sync_goes_on_and_a_second_one_is_turned_away(
    hub, three_pages, kb, run, monkeypatch
):
    monkeypatch.setattr(time, "sleep", SLEEP)
    hub.requests.clear()
    held = []
    on_listing(hub, 3, lambda: (held.append(1), until(lambda: len(held) > 1), CUT)[2])
    first = subprocess.Popen([*COMMAND, "sync", "acme/api"])
    until(lambda: held)
    assert "already being synced" in run("sync", "acme/api").err
    assert kb.ask("remark number 5").excerpts
    first.kill()
    first.wait()
    held.append(2)
    hub.requests.clear()
    hub.interfere = lambda request: None
    assert run("sync").status == 0
    assert all("since" in r.query for r in hub.requests if r.path.endswith("pulls/comments"))
    assert_mirrors(kb, hub)


@pytest.mark.parametrize(("status", "cause"), [(401, "GITHUB_TOKEN"), (404, "private")])
def test_a_refusal_is_one_line_without_the_token(hub, kb, run, status, cause):
    run("sync", "acme/api")
    hub.interfere = lambda request: (status, {"message": TOKEN}, {})
    result = run("sync")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert cause in result.err
    assert cause in run("status").out
    assert TOKEN not in result.err + str(kb.status())


def test_an_unknown_host_is_not_contacted(hub, run):
    with server(lambda request: {}) as other:
        result = run("sync", f"{other.url}/acme/api")
        assert (result.status, other.requests) == (1, [])
    assert "GITHUB_API_URL" in result.err


def test_a_private_repository_waits_for_its_audience(hub, kb, run):
    hub.private = True
    assert "--channel" in run("sync", "acme/api").err
    assert (kb.status().comments, kb.status().sources) == (0, [])
    assert run("sync", "acme/api", "--channel", "C0TEAM").status == 0
    assert channels(kb) == {"acme/api": ["C0TEAM"]}
    assert run("sync").status == 0


def test_a_renamed_repository_keeps_its_project_and_what_was_forgotten(hub, kb, run):
    run("sync", "acme/api", "--channel", "C0TEAM")
    run("forget", "--review", "#3", "--yes")
    count = kb.status().comments
    hub.name = "acme/core"
    assert "has moved to https://github.com/acme/core" in run("sync").err
    assert (channels(kb), kb.status().comments) == ({"acme/api": ["C0TEAM"]}, count)
    assert all("acme/core" in comment["url"] for comment in exported(kb))


def test_a_failing_source_stops_no_other(hub, kb, run):
    hub.interfere = lambda request: "missing" in request.path and (404, {}, {})
    assert run("sync", "acme/missing", "acme/api").status == 1
    assert_mirrors(kb, hub)


def test_background_syncs_give_way_to_a_long_rate_limit(hub, three_pages, kb):
    on_listing(hub, 2, lambda: (429, {}, {"Retry-After": 3000}))
    with pytest.raises(PrecedentError, match="rate limit holds until"):
        sync_one(kb, "acme/api", longest_wait=90)
    assert kb.status().comments == 100


def failing(hub, reply, *endings):
    hub.interfere = lambda request: request.path.endswith(endings) and reply


def set_aside(kb):
    return [review.url for source in kb.status().sources for review in source.set_aside]


@pytest.mark.parametrize("reply", [NOT_FOUND, BROKEN, CUT, (200, "<html>", {}), (403, {}, {})])
def test_a_review_that_cannot_be_read_is_set_aside_and_tried_again(hub, kb, run, reply):
    link = "https://github.com/acme/api/pull/2"
    hub.write("v3", 3, "Another summary", stamp(7))
    failing(hub, reply, "/2/reviews")
    result = run("sync", "acme/api")
    assert (result.status, kb.status().comments) == (0, len(hub.comments) - 1)
    assert f"Set aside {link}" in result.err
    assert f"set aside: {link}" in run("status").out
    assert json.loads(run("status", "--json").out)["sources"][0]["set_aside"][0]["url"] == link
    failing(hub, None)
    run("sync")
    assert_mirrors(kb, hub)
    assert set_aside(kb) == []


@pytest.mark.parametrize("reply", [NOT_FOUND, BROKEN, EMPTY])
@pytest.mark.parametrize(
    "ending", ["/reviews", "/comments", "/pulls/comments", "/issues/comments", "/pulls"]
)
def test_a_full_sync_removes_nothing_without_proof(hub, kb, run, reply, ending):
    run("sync", "acme/api")
    failing(hub, reply, ending)
    run("sync", "--full")
    assert_mirrors(kb, hub)
    failing(hub, None)
    assert run("sync").status == 0
    assert_mirrors(kb, hub)
    assert set_aside(kb) == []


@pytest.mark.parametrize("reply", [NOT_FOUND, EMPTY])
@pytest.mark.parametrize("ending", ["/pulls", "/pulls/comments", "/issues/comments"])
def test_a_failed_list_moves_no_cursor(hub, kb, run, reply, ending):
    hub.pulls[4] = {"updated_at": stamp(4), "title": "Known from the list alone"}
    hub.write("v4", 4, "Its only remark", stamp(4))
    failing(hub, reply, ending)
    run("sync", "acme/api")
    failing(hub, None)
    assert run("sync").status == 0
    assert_mirrors(kb, hub)


def test_an_empty_page_in_the_middle_of_a_list_skips_nothing(hub, three_pages, kb, run):
    hub.pulls |= {n: {"updated_at": stamp(n), "title": "Later"} for n in range(4, 105)}
    hub.interfere = lambda request: request.query.get("page") == "2" and EMPTY
    assert "empty page" in run("sync", "acme/api").err
    hub.requests.clear()
    on_listing(hub, 2, lambda: EMPTY)
    run("sync")
    run("sync")
    assert_mirrors(kb, hub)


def test_a_repository_that_vanishes_for_a_while_fails_the_sync_and_loses_nothing(hub, kb, run):
    hub.interfere = lambda _: any("reviews" in r.path for r in hub.requests) and NOT_FOUND
    assert (run("sync", "acme/api").status, set_aside(kb)) == (1, [])
    failing(hub, None)
    run("sync")
    assert_mirrors(kb, hub)


def test_a_deleted_summary_goes_once_github_confirms_it(hub, kb, run):
    run("sync", "acme/api")
    del hub.comments["v1"]
    hub.pulls[2]["updated_at"] = stamp()
    assert "1 removed" in run("sync").out
    assert_mirrors(kb, hub)


def test_a_review_that_is_gone_is_kept_and_named_until_it_is_forgotten(hub, kb, run):
    run("sync", "acme/api")
    count = kb.status().comments
    del hub.pulls[3]
    hub.comments = {key: each for key, each in hub.comments.items() if each["pull"] != 3}
    run("sync", "--full")
    assert (kb.status().comments, set_aside(kb)) == (count, ["https://github.com/acme/api/pull/3"])
    run("forget", "--review", "#3", "--yes")
    run("sync")
    assert set_aside(kb) == []
    assert_mirrors(kb, hub)


def test_a_failing_list_in_a_later_sync_reads_only_what_changed(hub, kb, run):
    hub.pulls |= {n: {"updated_at": stamp(1), "title": "Later"} for n in range(4, 30)}
    run("sync", "acme/api")
    hub.write("r900", 5, "New")
    hub.comments["r7"] |= {"body": "Edited", "updated_at": stamp(5000)}
    failing(hub, BROKEN, "/pulls/comments")
    hub.requests.clear()
    assert "one pull request at a time" in run("sync").err
    asked = [r.path for r in hub.requests if r.path.split("/")[-2].isdecimal()]
    assert asked == ["/repos/acme/api/pulls/5/comments", "/repos/acme/api/pulls/5/reviews"]
    failing(hub, None)
    run("sync")
    assert_mirrors(kb, hub)


@pytest.mark.parametrize("name", ["acme/D365", "d3/shapes"])
def test_a_comment_on_an_issue_is_left_out_whatever_the_repository_is_called(hub, kb, run, name):
    hub.name = name
    hub.write("c2", 1, "On an issue", stamp(8))
    hub.comments["c2"]["html_url"] = f"https://github.com/{name}/issues/4#issuecomment-2"
    assert run("sync", name).status == 0
    del hub.comments["c2"]
    assert_mirrors(kb, hub)


def test_an_unforeseen_failure_is_recorded_like_any_other(hub, kb, monkeypatch):
    def fail(*_):
        raise KeyError(f"{TOKEN} at http://ana:s3cret@127.0.0.1")

    monkeypatch.setattr(Provenance, "note_supplied", fail)
    with pytest.raises(PrecedentError, match="KeyError") as failed:
        sync_one(kb, "acme/api")
    error = kb.status().sources[0].last_error
    assert error in str(failed.value)
    assert TOKEN not in error
    assert "s3cret" not in error


def test_a_wrong_variable_or_setting_is_the_sources_last_error(hub, kb, run, monkeypatch):
    run("sync", "acme/api")
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    run("sync")
    assert "SSL_CERT_FILE" in kb.status().sources[0].last_error
    monkeypatch.setenv("GITHUB_API_URL", "http://127.0.0.2:9/api/v3")
    run("sync")
    assert "GITHUB_API_URL" in kb.status().sources[0].last_error


def test_a_refusal_gives_githubs_reason_and_its_sign_on_link(hub, run):
    link = "https://github.com/orgs/acme/sso?authorization_request=A1"
    message = "Protected by \x1b[31mSAML\n" + "x" * 5000
    hub.interfere = lambda _: (403, {"message": message}, {"X-GitHub-SSO": f"required; url={link}"})
    error = run("sync", "acme/api").err
    assert "SAML" in error
    assert link in error
    assert ("\x1b" in error, error.count("\n"), len(error) < 500) == (False, 1, True)


def test_pull_requests_that_are_turned_off_are_named_as_the_cause(hub, run):
    repo = {"id": 1, "full_name": "acme/api", "private": False, "has_pull_requests": False}
    hub.interfere = lambda request: repo
    assert "turned off" in run("sync", "acme/api").err


def test_a_long_back_off_is_announced(hub, run):
    hub.interfere = lambda request: BROKEN
    assert "trying again" in run("sync", "acme/api").err


def test_comments_hidden_as_spam_are_left_out_and_removed(hub, kb, run):
    for number, reason in enumerate(
        ["SPAM", "low-quality", "off-topic", "resolved", "OUTDATED"], 2
    ):
        hub.write(f"c{number}", 1, f"Hidden as {reason}", stamp(9))
        hub.comments[f"c{number}"]["minimized"] = {"reason": reason}
    run("sync", "acme/api")
    copy = [comment for comment in exported(kb) if comment["id"] == "c1"]
    hub.comments["c1"] |= {"minimized": {"reason": "OFF_TOPIC"}, "updated_at": stamp(20)}
    assert "1 removed" in run("sync").out
    fill(kb, *copy)
    assert [c["id"] for c in exported(kb) if c["id"].startswith("c")] == ["c5", "c6"]


def test_a_draft_waits_until_its_review_is_submitted(hub, kb, run):
    hub.write("v2", 1, "Not sure yet", stamp(9))
    hub.comments["v2"]["submitted_at"] = None
    hub.comments["r3"]["pull_request_review_id"] = 2
    hub.comments["r1"]["pull_request_review_id"] = 1
    run("sync", "acme/api")
    assert set(hub.comments) - {comment["id"] for comment in exported(kb)} == {"r3", "v2"}
    hub.write("v2", 1, "Sure now")
    hub.comments["r3"]["updated_at"] = stamp()
    run("sync")
    assert_mirrors(kb, hub)


def test_a_draft_stays_out_while_the_account_cannot_be_looked_up(hub, kb, run):
    hub.comments["v1"]["submitted_at"] = None
    hub.comments["r1"]["pull_request_review_id"] = 1
    failing(hub, NOT_FOUND, "/user")
    run("sync", "acme/api")
    assert set(hub.comments) - {comment["id"] for comment in exported(kb)} >= {"r1", "v1"}
    assert set_aside(kb) == ["https://github.com/acme/api/pull/2"]
