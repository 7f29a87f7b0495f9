"""Follows a GitLab group and a Gerrit prefix."""

import json
import re
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from tests.support import exported
from tests.support.forges import NOT_FOUND, paged, server, stamp

pytestmark = pytest.mark.slow

NAMES = ["org/team/app", "org/team/sub/lib", "org/team/vault", "org/other"]


def bodies(kb):
    return {comment["body"] for comment in exported(kb)}


def gitlab(forge, request):
    path, query = unquote(request.path).removeprefix("/api/v4"), request.query
    projects = [
        {"id": n, "path_with_namespace": name, "visibility": "private" if n == 2 else "public"}
        for n, name in enumerate(NAMES)
    ]
    if found := re.fullmatch(r"/groups/(.+)/projects", path):
        assert query["include_subgroups"] == "true"
        return paged([p for p in projects if NAMES[p["id"]].startswith(f"{found[1]}/")], query)
    if found := re.fullmatch(r"/(?:groups/.+|projects/(\d+))/merge_requests", path):
        requests = [
            {"id": n, "iid": n, "project_id": project, "title": "Tidy", "state": "merged"}
            | {"updated_at": at, "web_url": f"{forge.url}/{NAMES[project]}/-/merge_requests/{n}"}
            for n, (project, at) in enumerate(forge.reviews)
            if found[1] in (None, str(project))
            and query.get("updated_after", "") <= at <= query.get("updated_before", "~")
        ]
        return paged(sorted(requests, key=lambda each: each["updated_at"]), query)
    if found := re.search(r"(\d+)/discussions", path):
        note = {"id": int(found[1]), "body": f"On {found[1]}", "author": {"username": "ana"}}
        return [{"id": "t", "notes": [note | {"created_at": stamp(1), "updated_at": stamp(1)}]}]
    return NOT_FOUND


def gerrit(forge, request):
    query = request.query
    visible = [name for name in NAMES if request.token or "vault" not in name]
    if request.path.endswith("/projects/"):
        names = [name for name in ["All-Projects", *visible] if name.startswith(query.get("p", ""))]
        return ")]}'\n" + json.dumps({name: {} for name in names[int(query["S"]) :][:2]})
    if not request.path.endswith("/changes/"):
        return NOT_FOUND
    terms = dict(re.findall(r'(\w+):"([^"]+)"', query["q"]))
    changes = []
    for n, (project, at) in enumerate(forge.reviews):
        at = at.replace("T", " ").rstrip("Z")
        message = {"id": f"m{n}", "author": {"name": "Ana"}, "date": at, "message": f"On {n}"}
        change = {"_number": n, "project": NAMES[project], "subject": "Tidy", "status": "MERGED"}
        is_due = terms.get("after", "") <= at <= terms.get("before", "~")
        if is_due and terms.get("project", NAMES[project]) == NAMES[project]:
            changes.append(
                change | {"updated": at, "total_comment_count": 0, "messages": [message]}
            )
    return ")]}'\n" + json.dumps(sorted(changes, key=lambda each: each["updated"], reverse=True))


@pytest.mark.parametrize(
    ("answer", "path", "expected", "quiet_cost"),
    [
        (gitlab, "/org/team", {"On 0", "On 1"}, 2),
        (gitlab, "/groups/org/team/-/merge_requests", {"On 0", "On 1"}, 2),
        (gitlab, "/org", {"On 0", "On 1", "On 3"}, 2),
        (gerrit, "/org/team/*", {"On 0", "On 1"}, 6),
        (gerrit, "/", {"On 0", "On 1", "On 3"}, 8),
    ],
)
def test_a_group_is_followed_and_only_changed_projects_are_asked(
    run, kb, monkeypatch, answer, path, expected, quiet_cost
):
    forge = SimpleNamespace(reviews=[(project, stamp(project)) for project in range(4)])
    with server(lambda request: answer(forge, request)) as running:
        forge.url = running.url
        monkeypatch.setenv(f"{answer.__name__.upper()}_URL", running.url)
        for name in ("GITLAB_TOKEN", "GERRIT_USER", "GERRIT_PASSWORD"):
            monkeypatch.setenv(name, "made-up")
        result = run("sync", running.url + path)
        assert (result.status, "org/team/vault" in result.err, bodies(kb)) == (0, True, expected)
        running.requests.clear()
        run("sync")
        assert len(running.requests) == quiet_cost
        forge.reviews.append((1, stamp()))
        run("sync")
        assert bodies(kb) == expected | {"On 4"}
        assert run("sync", running.url + path, "--channel", "C0TEAM").status == 0
        channels = {tuple(project.channels) for project in kb.status().projects}
        assert ("On 2" in bodies(kb), channels) == (True, {("C0TEAM",)})
        assert (run("unfollow", running.url + path).status, kb.sources()) == (0, [])
