"""An imported comment and a synced one are one comment, whichever comes first."""

import json
from itertools import permutations

import pytest

from tests.sources import test_github, test_gitlab_and_gerrit
from tests.support import exported, exports
from tests.support.forges import stamp
from tests.support.mail import save

pytestmark = pytest.mark.slow

hub = test_github.hub
gitlab = test_gitlab_and_gerrit.gitlab
gerrit = test_gitlab_and_gerrit.gerrit
small_gerrit = test_gitlab_and_gerrit.small_gerrit


def assert_as_if_only_synced(kb, run, address, steps):
    """Takes the steps, each "sync" or a file's text, and compares with a sync alone."""
    for step in steps:
        result = run("sync", address) if step == "sync" else run("ingest", save(step))
        assert result.status == 0, result.err
        assert "0 new, 0 updated, 0 already" not in result.out
    assert run("sync", address, "--db", "synced.db").status == 0
    synced = map(json.loads, run("export", "--db", "synced.db").out.splitlines())
    names = ("id", "project", "author", "body", "url", "path", "line", "review_title")

    def facts(comments):
        return sorted([comment.get(name) for name in names] for comment in comments)

    assert facts(exported(kb)) == facts(synced)


FIRST = "https://github.com/acme/api/pull/1#issuecomment-1"
GITHUB_FILES = [
    json.dumps(exports.pull(title="Old title", comment_data=[exports.rest(4, "Before the edit")])),
    json.dumps(exports.event("IssueComment", comment=exports.rest(1, "Old", html_url=FIRST))),
    json.dumps({"url": exports.PULL, "reviews": [exports.gh_text("Please split this change")]}),
    json.dumps({"comments": [exports.gh_text("Before the edit", url=FIRST)]}),
    exports.apache_mail("commented on PR", FIRST, "   Before the edit"),
]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("text", GITHUB_FILES, ids=["backup", "event", "review", "gh", "apache"])
def test_github(hub, kb, run, text, order):
    hub.write("r4", 2, "After the edit", stamp(50))
    assert_as_if_only_synced(kb, run, "acme/api", ["sync", text][::order])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("dash", ["/-", ""])
def test_gitlab(gitlab, kb, run, order, dash):
    handle = gitlab.threads[0][0]["author"]["username"]
    link = f"{gitlab.project}{dash}/merge_requests/4#note_1"
    text = f"Ana started a new discussion on lib/a b.py: {link}\n\n > +x\n\nBefore the edit"
    mail = exports.gitlab_mail(text, link, f'"Ana (@{handle})"')
    assert_as_if_only_synced(kb, run, gitlab.project, ["sync", mail][::order])


@pytest.mark.parametrize("order", list(permutations(["sync", "mail", "query"])), ids="-".join)
def test_gerrit(small_gerrit, kb, run, order):
    link = f"{small_gerrit.url}/r/c/tools/build/+/1"
    message = "Patch Set 2: Code-Review-1\n\n(1 comment)\n\nAsk Ana Quell about the cache."
    # The comment is on lines 3 and 4. Mail names the first, and the query the last.
    inline = [("src/a.c", 4, "Free it"), ("/PATCHSET_LEVEL", 0, "Overall fine")]
    steps = {
        "sync": "sync",
        "query": json.dumps(exports.query([message], inline, f"{small_gerrit.url}/r/1")),
        "mail": exports.gerrit_mail(
            f"{message}\n\nPatchset:\n\nPS2: \nOverall fine\n\n\nFile src/a.c:\n\n"
            f"{link}/comment/a?usp=email :\nPS2, Line 3: line 3\n           : line 4\nFree it",
            link,
        ),
    }
    assert_as_if_only_synced(kb, run, small_gerrit.project, [steps[name] for name in order])
