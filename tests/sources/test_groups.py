"""Follows a whole GitHub organisation: who gets in, in what order, and at what cost."""

import time
from datetime import date
from functools import partial

import pytest

from bot.service.doctor import _check_sources
from tests.support import database, exported, fill, record
from tests.support.forges import GitHubSite, server, stamp

pytestmark = pytest.mark.slow

DAY = 86_400


@pytest.fixture
def site(monkeypatch):
    site = GitHubSite()
    site.waits = []
    monkeypatch.setattr(time, "sleep", site.waits.append)
    site.answer = site
    with server(lambda request: site.answer(request)) as running:
        monkeypatch.setenv("GITHUB_API_URL", running.url)
        monkeypatch.setenv("GITHUB_TOKEN", "ghp_made_up")
        site.requests = running.requests
        yield site


def followed(kb):
    return sorted(source.project for source in kb.status().sources)


def ids(kb):
    return {comment["id"] for comment in exported(kb)}


def all_ids(*repositories):
    return {key for repository in repositories for key in repository.comments}


def cost(site, act):
    site.requests.clear()
    act()
    return sum(request.status != 304 for request in site.requests)


@pytest.mark.parametrize("address", ["acme/*", "https://github.com/orgs/acme/repositories?q=a"])
def test_public_repositories_are_followed_and_the_rest_is_accounted_for(site, kb, run, address):
    api, fork = site.create("acme/api"), site.create("acme/fork")
    fork.flags["fork"] = True
    site.create("acme/vault", private=True)
    result = run("sync", address)
    assert (result.status, ids(kb)) == (0, all_ids(api))
    assert "1 followed, 1 new. Left out: 1 forked, 1 private." in result.out
    assert "acme/vault" in result.err
    assert kb.status().groups[0].waiting == ["acme/vault"]
    web = site.create("acme/web")
    run("sync", "acme/fork")
    fork.write("r290", 1, "Later")
    assert run("sync").status == 0
    assert ids(kb) == all_ids(api, fork, web)


def test_everyone_opens_only_the_private_repositories_of_today(site, kb, run):
    site.create("acme/vault", private=True)
    site.create("acme/keys", private=True)
    run("sync", "acme/keys", "--channel", "C0KEYS")
    assert "keep their own channels: acme/keys" in run("sync", "acme/*", "--everyone").err
    site.create("acme/later", private=True)
    assert "acme/later" in run("sync").err
    assert kb.restrictions() == {"acme/keys": ["C0KEYS"], "acme/vault": []}


@pytest.mark.parametrize("pattern", ["acme/*", "https://github.com/acme"])
def test_a_groups_channel_covers_later_repositories_until_it_is_lifted(site, kb, run, pattern):
    site.create("acme/api")
    run("sync", "acme/*", "--channel", "C0TEAM")
    site.create("acme/later", private=True)
    run("sync")
    assert kb.restrictions() == {"acme/api": ["C0TEAM"], "acme/later": ["C0TEAM"]}
    run("restrict", pattern, "--everyone")
    site.create("acme/last", private=True)
    run("sync")
    assert kb.restrictions() == {"acme/api": [], "acme/later": ["C0TEAM"]}


def test_a_member_that_turns_private_is_hidden_and_no_longer_read(site, kb, run):
    api = site.create("acme/api")
    run("sync", "acme/*", "--everyone")
    api.private = True
    api.write("r190", 1, "Now a secret")
    run("sync")
    assert (kb.restrictions(), kb.status().hidden, "r190" in ids(kb)) == ({}, ["acme/api"], False)
    assert run("status").out.startswith("Hidden in Slack and MCP")
    assert run("sync", "acme/*", "--channel", "C0TEAM").status == 0
    assert (kb.restrictions(), "r190" in ids(kb)) == ({"acme/api": ["C0TEAM"]}, True)


def test_a_pattern_restricts_and_filters_present_and_later_projects(kb, run):
    def add(project):
        fill(kb, record("Close the socket", project=project, url=f"https://x.test/{project}"))

    add("acme/api")
    add("other/api")
    assert "1 project, and any" in run("restrict", "ACME/*", "--channel", "C0TEAM").out
    run("restrict", "acme/secret-*", "--channel", "C0FEW", "--future")
    add("acme/team/web")
    add("acme/secret-1")
    assert kb.restrictions() == {
        "acme/api": ["C0TEAM"],
        "other/api": [],
        "acme/team/web": ["C0TEAM"],
        "acme/secret-1": ["C0FEW"],
    }
    assert kb.ask("socket project:other/*").projects == ["other/api"]
    assert "no project" in kb.ask("socket project:acme/*", projects=["other/api"]).notice
    assert run("restrict", "nobody/*", "--everyone").status == 1


def test_an_archived_repository_is_read_once(site, kb, run):
    old = site.create("acme/old")
    old.flags["archived"] = True
    run("sync", "acme/*")
    site.requests.clear()
    run("sync")
    assert (ids(kb), [r.path for r in site.requests]) == (all_ids(old), ["/orgs/acme/repos"])
    old.flags["archived"] = False
    old.write("r190", 1, "Alive again")
    run("sync")
    assert ids(kb) == all_ids(old)


def test_a_renamed_member_stays_one_project_and_a_forgotten_one_stays_out(site, kb, run):
    api = site.create("acme/api")
    site.create("acme/web")
    run("sync", "acme/*")
    run("forget", "--project", "acme/web", "--yes")
    site.rename(api, "acme/core")
    assert "1 forgotten" in run("sync").out
    assert (followed(kb), ids(kb)) == (["acme/api"], all_ids(api))


def test_unfollowing_keeps_the_history_and_the_group_does_not_undo_it(site, kb, run):
    api, web = site.create("acme/api"), site.create("acme/web")
    run("sync", "acme/*")
    assert run("unfollow", "acme/api").status == 0
    run("sync")
    assert followed(kb) == ["acme/web"]
    run("sync", "acme/api")
    assert len(kb.unfollow("https://github.com/acme")) == 3
    assert (cost(site, kb.sync), ids(kb)) == (0, all_ids(api, web))
    assert run("unfollow", "acme/*").status == 1


def test_recent_reviews_of_all_repositories_come_before_older_history(site, kb):
    dormant, active = site.create("acme/dormant"), site.create("acme/lively")
    dormant.pulls |= {
        n: {"updated_at": stamp(400 * DAY + n), "title": "Late"} for n in range(4, 20)
    }
    dormant.write("r190", 4, "In its last months", stamp(400 * DAY))
    active.write("r290", 1, "Today")
    kb.sync("acme/*", history_seconds=0)
    assert (ids(kb), kb.status().groups[0].history_pending) == ({"r290"}, 2)
    kb.sync()
    order = database(kb).column("SELECT id FROM comments WHERE url LIKE '%dormant%' ORDER BY pk")
    assert (order[0], ids(kb)) == ("r190", all_ids(dormant, active))
    assert kb.status().groups[0].history_pending == 0


@pytest.mark.parametrize("address", ["acme/*", "acme/api"])
def test_since_bounds_every_sync_until_an_earlier_day_is_given(site, kb, run, address):
    api = site.create("acme/api")
    api.write("r190", 1, "A year on", stamp(400 * DAY))
    run("sync", address, "--since", "2021-01-01")
    run("sync", "--full")
    assert (ids(kb), kb.sources()[0].read_from) == ({"r190"}, date(2021, 1, 1))
    run("sync", address, "--since", "2019")
    assert ids(kb) == all_ids(api)


@pytest.mark.parametrize("reply", [(200, [], {}), (404, {}, {})])
def test_a_fault_at_any_request_loses_nothing(site, kb, reply):
    api = site.create("acme/api")
    api.write("v190", 1, "An old summary", stamp(1))
    api.write("c191", 2, "A fresh word")

    def answer(nth, request):
        # Nothing tells an empty list of summaries from that of a pull request that has none.
        is_undetectable = reply[0] == 200 and request.path.endswith("/reviews")
        return reply if len(site.requests) == nth and not is_undetectable else site(request)

    for nth in range(1, cost(site, lambda: kb.sync("acme/*")) + 1):
        kb.forget(project="acme/api")
        kb.undo_forget(project="acme/api")
        site.requests.clear()
        site.answer = partial(answer, nth)
        kb.sync()
        kb.sync()
        assert ids(kb) == all_ids(api), nth


@pytest.mark.parametrize(("addresses", "each"), [(["acme/*"], 2), (["acme/a", "acme/b"], 5)])
def test_a_quiet_pass_is_free_and_a_change_is_seen(site, kb, monkeypatch, addresses, each):
    one, other = site.create("acme/a"), site.create("acme/b")
    for repository in (one, other):
        repository.tree.commit("CONTRIBUTING.md", "Run the linter.")
    listing = len(kb.sync(*addresses)) == 1
    assert cost(site, kb.sync) == listing
    kb.settings.github_token = type(kb.settings.github_token)("ghp_renewed")
    assert cost(site, kb.sync) == listing + 2 * each
    assert cost(site, kb.sync) == listing
    for number, key in enumerate(["r190", "c190", "v190"], 1):
        one.write(key, number, f"News as {key}")
        kb.sync()
        assert ids(kb) == all_ids(one, other)
    assert cost(site, kb.sync) == listing


def test_a_tenth_of_the_allowance_is_left(site, kb):
    def metered(request):
        reply = site(request)
        _, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
        meter = {"limit": 20, "remaining": 20 - len(site.requests), "reset": int(time.time()) + 999}
        return 200, body, headers | {f"X-RateLimit-{key}": n for key, n in meter.items()}

    site.answer = metered
    reports = kb.sync(*(site.create(f"acme/r{n}").name for n in range(4)), longest_wait=90)
    assert (len(site.requests), "rate limit" in reports[-1].error) == (18, True)


def test_many_sources_are_summed_up_with_their_problems_first(site, kb, run):
    repositories = [site.create(f"acme/r{n}") for n in range(12)]
    for repository in repositories[5:7]:
        repository.interfere = lambda request: (403, {}, {})
    assert run("sync", "acme/*").status == 1
    lines = run("status").out.splitlines()
    assert (lines[0], lines[1].startswith("  acme/r5 and acme/r6: ")) == ("Problems", True)
    assert "  12 sources: 10 read to the end, 2 not read yet. --all lists them." in lines
    assert "https://github.com/acme/r11" in run("status", "--all").out
    site.requests.clear()
    assert [check.is_well for check in _check_sources(kb)] == [False, True, True]
    assert len(site.requests) == 1


def test_a_group_that_cannot_be_listed_is_one_failure(site, kb, run):
    site.create("acme/api")
    assert (run("sync", "nobody/*").status, kb.status().groups) == (1, [])
    run("sync", "acme/*")
    site.answer = lambda request: (401, {}, {})
    assert run("sync").err.count("\n") == 1
    assert all("refused the token" in source.last_error for source in kb.sources())
    site.answer = site
    run("sync")
    assert [source.last_error for source in kb.sources()] == [None]
