import json
import time

import pytest

from tests.support import exported
from tests.support.forges import NOT_FOUND, Gerrit, GitLab, follow, note, serving, stamp

pytestmark = pytest.mark.slow

BROKEN = (500, "", {})


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


def failing(forge, reply, *endings):
    forge.interfere = lambda request: request.path.endswith(endings) and reply


def ids(kb):
    return sorted(comment["id"] for comment in exported(kb))


def set_aside(kb):
    return [review.url for review in kb.status().sources[0].set_aside]


@pytest.fixture
def gitlab(monkeypatch):
    with serving(GitLab(), monkeypatch) as forge:
        yield forge


def test_gitlab_notes_come_with_their_thread_and_code(gitlab, kb, run):
    assert run("sync", f"{gitlab.project}/-/merge_requests/4").status == 0
    by_id = {comment["id"]: comment for comment in exported(kb)}
    assert list(by_id) == ["n1", "n3", "n4", "n6", "n7"]
    assert by_id["n1"]["code"] == "@@ -2,4 +2,4 @@\n new 2\n new 3\n new 4\n new 5"
    assert by_id["n1"]["url"] == f"{gitlab.project}/-/merge_requests/4#note_1"
    assert (by_id["n1"]["project"], by_id["n1"]["review"]) == ("org/team/app", "!4")
    assert (by_id["n4"]["path"], by_id["n4"]["code"][-5:]) == ("lib/a.py", "old 2")
    assert (by_id["n3"]["reply_to"], by_id["n6"]["code"], by_id["n7"]["is_bot"]) == (
        "n1",
        None,
        True,
    )


def test_gitlab_rereads_a_merge_request_that_may_hide_a_later_note(gitlab, kb, run):
    gitlab.request["updated_at"] = stamp()
    run("sync", gitlab.project)
    gitlab.threads[1:] = [[note(8, "Within the same minute")]]
    run("sync")
    assert [comment["id"] for comment in exported(kb)] == ["n1", "n3", "n8"]


def test_gitlab_names_the_token_that_it_needs(gitlab, run, monkeypatch):
    monkeypatch.delenv("GITLAB_TOKEN")
    assert "Set GITLAB_TOKEN" in run("sync", gitlab.project).err


@pytest.fixture
def gerrit(monkeypatch):
    with serving(Gerrit(changes=205), monkeypatch) as forge:
        yield forge


@pytest.mark.parametrize("is_old", [False, True])
def test_gerrit_comments_and_messages_arrive_without_the_noise(gerrit, kb, run, is_old):
    gerrit.is_old = is_old
    assert run("sync", f"{gerrit.url}/r/c/tools/build/+/1/2").status == 0
    assert kb.status().reviews == 204
    first = {c["id"]: c for c in exported(kb) if c["review"] == "#1"}
    assert sorted(first) == ["a", "b", "m2"]
    assert first["m2"]["body"] == "Ask Ana Quell about the cache."
    assert (first["a"]["line"], first["a"]["code"][-6:], first["b"]["path"]) == (3, "line 4", None)
    assert first["a"]["url"] == f"{gerrit.url}/r/c/tools/build/+/1/comment/a/"
    gerrit.requests.clear()
    run("sync")
    assert len(gerrit.requests) == 3


def sign_in(monkeypatch):
    monkeypatch.setenv("GERRIT_USER", "ana")
    monkeypatch.setenv("GERRIT_PASSWORD", "made-up")


def test_a_gerrit_project_that_strangers_cannot_see_is_private(gerrit, run, monkeypatch):
    gerrit.is_private = True
    sign_in(monkeypatch)
    assert "private" in run("sync", f"{gerrit.url}/r/tools/build").err
    assert run("sync", f"{gerrit.url}/r/admin/repos/tools/build,general", "--everyone").status == 0
    assert all(r.path.startswith("/r/a/") for r in gerrit.requests if r.token)


@pytest.fixture
def small_gerrit(gerrit):
    del gerrit.changes[4:]
    return gerrit


NO_CHANGES, NO_COMMENTS = (200, ")]}'\n[]", {}), (200, ")]}'\n{}", {})
FAULTS = [
    ("gitlab", "/discussions", NOT_FOUND, "/4"),
    ("gitlab", "/discussions", BROKEN, "/4"),
    ("gitlab", "/discussions", (200, [], {}), "/4"),
    ("gitlab", "/merge_requests", (200, [], {}), None),
    ("gitlab", "/merge_requests", NOT_FOUND, None),
    ("small_gerrit", "/comments", NOT_FOUND, "/+/1"),
    ("small_gerrit", "/comments", BROKEN, "/+/1"),
    ("small_gerrit", "/comments", NO_COMMENTS, "/+/1"),
    ("small_gerrit", "/changes/", NO_CHANGES, None),
    ("small_gerrit", "/changes/", NOT_FOUND, None),
]
ALL_IDS = {"gitlab": ["n1", "n3", "n4", "n6", "n7"], "small_gerrit": ["a", "b", "m2", "x3", "x4"]}


@pytest.mark.parametrize(("name", "ending", "reply", "review"), FAULTS)
def test_a_fault_neither_skips_nor_removes_a_comment(request, kb, run, name, ending, reply, review):
    forge = request.getfixturevalue(name)
    failing(forge, reply, ending)
    result = run("sync", forge.project)
    if review:
        (link,) = set_aside(kb)
        assert (result.status, link.endswith(review), link in result.err) == (0, True, True)
    failing(forge, None)
    run("sync")
    assert (ids(kb), set_aside(kb)) == (ALL_IDS[name], [])
    failing(forge, reply, ending)
    run("sync", "--full")
    assert ids(kb) == ALL_IDS[name]


def test_gitlab_keeps_a_comment_whose_code_cannot_be_read(gitlab, kb, run):
    failing(gitlab, BROKEN, "/raw")
    run("sync", gitlab.project)
    assert (ids(kb), set_aside(kb)) == (ALL_IDS["gitlab"], [])


def test_gerrit_keeps_a_comment_whose_code_cannot_be_read(small_gerrit, kb, run):
    small_gerrit.is_old = True
    small_gerrit.interfere = lambda r: (
        ("enable-context" in r.query or r.path.endswith("/content")) and BROKEN
    )
    run("sync", small_gerrit.project)
    assert (ids(kb), set_aside(kb)) == (ALL_IDS["small_gerrit"], [])


def test_a_quiet_gitlab_project_costs_three_requests(gitlab, run):
    run("sync", gitlab.project)
    gitlab.requests.clear()
    run("sync")
    assert len(gitlab.requests) == 3


def test_gitlabs_own_bots_are_marked(gitlab, kb, run):
    bots = ["GitLabDuo", "GitLab-Admin-Bot", "service_account_group_3_ab", "support-bot"]
    people = ["abbot", "duo", "yann-le-bot", "service_accountant"]
    gitlab.threads[:] = [
        [note(n, "Hm", author={"username": name})] for n, name in enumerate(bots + people, 1)
    ]
    run("sync", gitlab.project)
    assert [comment["author"] for comment in exported(kb) if comment["is_bot"]] == bots


def test_an_empty_page_in_the_middle_of_gerrits_list_skips_nothing(gerrit, kb, run):
    gerrit.interfere = lambda r: "before" in r.query.get("q", "") and NO_CHANGES
    assert run("sync", gerrit.project).status == 1
    failing(gerrit, None)
    run("sync")
    assert kb.status().reviews == 204


def test_a_change_that_turns_private_is_removed(small_gerrit, kb, run):
    run("sync", small_gerrit.project)
    small_gerrit.changes[2]["is_private"] = True
    run("sync", "--full")
    assert ids(kb) == ["a", "b", "m2", "x4"]


def test_the_reason_for_abandoning_a_change_is_kept(small_gerrit, kb, run):
    tagged = small_gerrit.changes[2]["messages"][0] | {"tag": "autogenerated:gerrit:abandon"}
    texts = ["Abandoned", "Abandoned\n\nThe cache made it slower.", "Abandoned\n\nAuto-Abandoned"]
    small_gerrit.changes[2]["messages"] = [tagged | {"id": text, "message": text} for text in texts]
    run("sync", small_gerrit.project)
    assert [c["body"] for c in exported(kb) if c["review"] == "#3"] == ["The cache made it slower."]


@pytest.mark.parametrize("path", ["1", "c/1", "#/c/1/", "#/c/1/2/src/a.c", "q/1", "1/2"])
def test_a_change_number_leads_to_its_project(small_gerrit, kb, run, path):
    result = run("sync", f"{small_gerrit.url}/r/{path}")
    assert "moved" not in result.err
    assert kb.status().sources[0].address == small_gerrit.project


def test_restricted_branches_wait_for_an_audience(small_gerrit, kb, run, monkeypatch):
    sign_in(monkeypatch)
    small_gerrit.changes[2]["is_restricted"] = True
    assert "without signing in" in run("sync", small_gerrit.project).err
    assert ("x3" in ids(kb), kb.status().sources[0].warning) == (False, None)
    run("sync", small_gerrit.project, "--channel", "C0TEAM")
    assert ids(kb) == ALL_IDS["small_gerrit"]


def follow_as_first_release(kb, address, cursor):
    follow(kb, address, "old", cursor=json.dumps(cursor))


def test_a_gerrit_cursor_of_the_first_release_goes_on_where_it_stood(gerrit, kb, run):
    walk = {"began": "2021-01-01 00:00:00", "before": "2019-01-01 10:00:07"}
    read = {"204": "2019-01-01 10:00:06 0 1"}
    follow_as_first_release(kb, gerrit.project, {"walk": walk, "read": read})
    run("sync")
    assert ids(kb) == ["x203", "x205"]


@pytest.mark.parametrize(
    ("cursor", "count"),
    [
        ({"since": stamp(11), "read": {}}, 0),
        ({"since": stamp(9), "read": {"4": f"{stamp(9)} 5"}}, 0),
        ({"since": stamp(9), "read": {"4": f"{stamp(9)} 4"}}, 5),
    ],
)
def test_a_gitlab_cursor_of_the_first_release_goes_on_where_it_stood(
    gitlab, kb, run, cursor, count
):
    follow_as_first_release(kb, gitlab.project, cursor)
    assert (run("sync").status, kb.status().comments) == (0, count)
