import subprocess
import time

import pytest

from bot import syncing
from bot.errors import PrecedentError
from tests.support import COMMAND, exported, fill, record, until
from tests.support.forges import CUT, GitHub, server, stamp

TOKEN = "ghp_made_up"


@pytest.fixture
def hub(monkeypatch):
    hub = GitHub()
    with server(hub) as running:
        monkeypatch.setenv("GITHUB_API_URL", running.url)
        monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
        hub.requests = running.requests
        yield hub


@pytest.fixture
def waits(monkeypatch):
    """The pauses that a sync asks for, which it is spared."""
    asked = []
    monkeypatch.setattr(time, "sleep", asked.append)
    return asked


def assert_mirrors(kb, hub):
    stored = {comment["id"]: comment["body"] for comment in exported(kb)}
    assert stored == {key: comment["body"] for key, comment in hub.comments.items()}


def on_listing(hub, nth, act):
    """Calls `act` at the nth request for inline comments."""

    def interfere(request):
        count = sum(each.path.endswith("/pulls/comments") for each in hub.requests)
        return act() if request.path.endswith("/pulls/comments") and count == nth else None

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


def test_a_quiet_repository_costs_at_most_five_requests(hub, kb, run, waits):
    hub.write("v2", 3, "Fresh summary")
    run("sync", "acme/api")
    hub.requests.clear()
    assert run("sync").status == 0
    assert len(hub.requests) <= 5


def test_edits_replace_and_deletions_go_with_a_full_sync(hub, kb, run, waits):
    run("sync", "acme/api")
    old_copy = exported(kb)
    fill(kb, record("Only in a file", id="x1"))
    hub.write("r7", 2, "Edited")
    hub.write("v1", 2, "Edited summary")
    run("sync")
    assert {"Edited", "Edited summary"} < {comment["body"] for comment in exported(kb)}
    del hub.comments["r8"], hub.comments["c1"]
    assert "2 removed" in run("sync", "--full").out
    fill(kb, *old_copy)
    hub.comments["x1"] = {"body": "Only in a file"}
    assert_mirrors(kb, hub)


@pytest.mark.parametrize("is_tie", [False, True])
def test_an_edit_during_a_listing_loses_nothing(hub, kb, run, waits, is_tie):
    for key, comment in hub.comments.items():
        comment["updated_at"] = stamp(1) if is_tie and key[0] == "r" else comment["updated_at"]
    on_listing(hub, 3, lambda: hub.write("r3", 1, "Edited meanwhile"))
    run("sync", "acme/api")
    assert_mirrors(kb, hub)


@pytest.mark.parametrize(
    "fault",
    [
        CUT,
        (502, "<html>", {}),
        (403, {}, {"Retry-After": 77}),
        (429, {}, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3600}),
        (403, {"message": "You have exceeded a secondary rate limit"}, {}),
    ],
)
def test_passing_faults_are_waited_out(hub, kb, run, waits, fault):
    on_listing(hub, 2, lambda: fault)
    result = run("sync", "acme/api")
    assert result.status == 0
    assert_mirrors(kb, hub)
    if fault is not CUT and fault[0] != 502:
        assert "waiting until" in result.err
        assert max(waits) >= 60


def test_a_page_that_fails_is_made_smaller(hub, kb, run, waits):
    hub.interfere = lambda request: int(request.query.get("per_page", 0)) > 25 and (502, "", {})
    assert run("sync", "acme/api").status == 0
    assert_mirrors(kb, hub)


def test_a_cap_on_depth_loses_nothing(hub, kb, run):
    hub.pulls |= {n: {"updated_at": stamp(n), "title": "Later"} for n in range(4, 121)}
    for number in range(1, 151):
        hub.write(f"r{number}", 1 + number % 100, "Tied", stamp(1))
    hub.interfere = lambda request: request.query.get("page", "1") != "1" and (422, {}, {})
    assert run("sync", "acme/api").status == 0
    assert_mirrors(kb, hub)


def test_a_failed_full_sync_removes_nothing(hub, kb, run, waits):
    run("sync", "acme/api")
    on_listing(hub, 5, lambda: (401, {}, {}))
    assert run("sync", "--full").status == 1
    assert_mirrors(kb, hub)


def test_a_killed_sync_goes_on_and_a_second_one_is_turned_away(hub, kb, run):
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


def test_the_token_does_not_follow_a_redirect_elsewhere(hub, run):
    with server(lambda request: {}) as other:
        hub.interfere = lambda request: (301, "", {"Location": f"{other.url}/repos/a/b"})
        assert run("sync", "acme/api").status == 1
        assert other.requests == []


def test_a_private_repository_waits_for_its_audience(hub, kb, run):
    hub.private = True
    assert "--channel" in run("sync", "acme/api").err
    assert (kb.status().comments, kb.status().sources) == (0, [])
    assert run("sync", "acme/api", "--channel", "C0TEAM").status == 0
    assert kb.audiences() == {"acme/api": "C0TEAM"}
    assert run("sync").status == 0


def test_a_renamed_repository_keeps_its_project_and_what_was_forgotten(hub, kb, run):
    run("sync", "acme/api", "--channel", "C0TEAM")
    run("forget", "--review", "#3", "--yes")
    count = kb.status().comments
    hub.name = "acme/core"
    assert "has moved to https://github.com/acme/core" in run("sync").err
    assert (kb.audiences(), kb.status().comments) == ({"acme/api": "C0TEAM"}, count)
    assert all("acme/core" in comment["url"] for comment in exported(kb))


def test_a_failing_source_stops_no_other(hub, kb, run):
    hub.interfere = lambda request: "missing" in request.path and (404, {}, {})
    assert run("sync", "acme/missing", "acme/api").status == 1
    assert_mirrors(kb, hub)


def test_background_syncs_give_way_to_a_long_rate_limit(hub, kb):
    on_listing(hub, 2, lambda: (429, {}, {"Retry-After": 3000}))
    with pytest.raises(PrecedentError, match="rate limit holds until"):
        syncing.sync(kb.db, "acme/api", kb.settings, kb.progress, longest_wait=90)
    assert kb.status().comments == 100
