"""What is Phabricator's own: policies, Remarkup, copies from mail, and a real Phorge's replies."""

import json
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import Precedent, Viewer
from bot.errors import NotFoundError
from bot.forges.phabricator.remarkup import to_markdown
from tests.forges.stand_in import serving
from tests.forges.stand_ins.phabricator import Server
from tests.support import CORPUS, needs_shared, texts
from tests.support.forges import days_later, is_on_disk, server

SITE = "https://phab.test"


@pytest.fixture
def forge(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with serving(Server(), monkeypatch) as forge:
        yield forge


def bodies(kb):
    return {comment.body for comment in kb.export()}


@pytest.mark.parametrize("policy", ["users", "admin", "PHID-PROJ-security"])
def test_a_revision_that_fewer_may_view_than_its_repository_is_not_kept(forge, kb, policy):
    world = forge.world
    review, closed = world.api.reviews[-1], world.vault.reviews[0]
    kb.sync(forge.link(world.api), everyone=True)
    forge.policies = {review.number: policy, closed.number: policy}
    world.write(review, "Now it can be told.")
    kb.sync(forge.link(world.api), forge.link(world.vault), everyone=True)
    assert not is_on_disk("zebrafrost") and not is_on_disk("can be told")
    assert ("Keep vault small." in bodies(kb)) == (policy == "users")
    with pytest.raises(NotFoundError):
        kb.check(forge.review_link(review), viewer=Viewer())


def test_public_means_private_on_a_server_that_admits_no_stranger(forge, kb):
    forge.admits_strangers, forge.unfiled = False, {forge.world.web.reviews[0].number}
    kb.sync(forge.server_link())
    assert (bodies(kb), len(kb.status().groups[0].waiting)) == (set(), 5)


def test_a_revision_goes_with_its_repository_or_with_none(forge, kb, monkeypatch):
    world = forge.world
    forge.unfiled = {world.web.reviews[0].number}
    kb.sync(forge.server_link())
    assert {c.project for c in kb.export() if c.body == "Keep web small."} == {"no-repository"}
    world.vault.all_reviews.append(moved := world.api.all_reviews.pop())
    moved.repository = world.vault
    days_later(monkeypatch, 6.5)
    kb.sync()
    assert not is_on_disk("zebrafrost")


def test_a_renamed_repository_is_still_followed(forge, kb):
    web = forge.world.web
    kb.sync(forge.link(web))
    web.name = "site"
    forge.world.write(web.reviews[0], "One more thought.")
    assert [report.error for report in kb.sync()] == [None]
    assert ([c.project for c in kb.export()], kb.sources()[0].address) == (
        ["acme-web"] * 2,
        forge.link(web).rstrip("/"),
    )


def test_a_pass_goes_on_although_the_revision_that_it_stopped_at_is_hidden(forge, kb):
    api = forge.world.api

    def hide_the_second(request):
        api.all_reviews[1].is_hidden |= '"after": "2"' in request.form.get("params", "")

    forge.interfere = hide_the_second
    assert kb.sync(forge.link(api))[0].error is None
    assert api.all_reviews[1].is_hidden and "The staging word is zebrafrost." in bodies(kb)


WRITTEN = "As in D7, use ##retry()## //once//; see [[https://wiki.test/a | the guide]].\n\n# First"
MAILED = (
    "As in D7 <{url}/D7>, use ##retry()## //once//; "
    "see the guide <https://wiki.test/a>.\n\n1. First"
)
MAIL = """From: ana <noreply@phab.test>
Subject: [Differential] D4: Tidy
Message-ID: <1@phab.test>

ana added a comment.

Keep web smal.

================
Comment at: pay.py:3
+step(3)
----------------
{remark}


{url}/D4
"""


@pytest.fixture
def mailed(forge):
    """A mail with two comments. One was edited since, and the other is marked up otherwise."""
    review = forge.world.web.reviews[0]
    forge.first_bodies[review.comments[0].id] = "Keep web smal."
    forge.world.write(review, WRITTEN, line=3)
    Path("mail.eml").write_text(MAIL.replace("{remark}", MAILED).format(url=forge.url))
    return review


@pytest.mark.parametrize("order", [1, -1])
def test_a_comment_from_mail_and_from_a_sync_is_one_with_its_date_and_link(
    forge, kb, mailed, order
):
    for step in [lambda: kb.ingest("mail.eml"), lambda: kb.sync(forge.link(mailed.repository))][
        ::order
    ]:
        step()
        assert len(list(kb.export())) == 2
    assert [(c.project, c.created_at, c.url, c.body) for c in kb.export()] == [
        ("acme-web", c.created_at, forge.comment_link(c), to_markdown(c.body, forge.url))
        for c in mailed.comments
    ]
    mailed.repository.is_private = True
    kb.sync()
    assert kb.ingest("mail.eml").outcomes == {"unchanged": 2}
    assert (texts(kb.ask("guide", viewer=Viewer())), is_on_disk("web smal.")) == ([], False)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("event", ["closed from the start", "closed", "forgotten"])
def test_the_mail_of_a_closed_or_forgotten_revision_is_not_shown(forge, kb, mailed, order, event):
    def close():
        if event != "closed from the start":
            kb.sync(forge.link(mailed.repository))
        if event == "forgotten":
            kb.forget(project="acme-web")
        else:
            forge.policies[mailed.number] = "admin"
            kb.sync(forge.link(mailed.repository), full=True)

    for step in [lambda: kb.ingest("mail.eml"), close][::order]:
        step()
    kb.ingest("mail.eml")
    assert [project.comments for project in kb.projects(Viewer()) if project.comments] == []


def test_a_mail_brings_no_deleted_comment_back(forge, kb, mailed):
    kb.sync(forge.link(mailed.repository))
    for comment in mailed.comments:
        forge.world.delete(comment)
    kb.sync(full=True)
    assert kb.ingest("mail.eml").outcomes == {"kept out": 2}


def test_a_sync_brings_no_comment_back_that_was_forgotten_as_mail(forge, kb, mailed):
    kb.ingest("mail.eml")
    for comment in list(kb.export()):
        kb.forget(comment=comment.id)
    kb.sync(forge.link(mailed.repository))
    assert bodies(kb) == set()


@pytest.mark.parametrize(
    ("remarkup", "markdown"),
    [
        ("Use ##a//b//c## //once//, !!now!!.", "Use `a//b//c` *once*, **now**."),
        ("`//x//` https://a.test//b// a // b // c", "`//x//` https://a.test//b// a // b // c"),
        ("[[ https://a.test/x_(y) | this ]]", "[this](https://a.test/x_%28y%29)"),
        (
            "[[/T4|task]] [[eng/style guide]]",
            f"[task]({SITE}/T4) [eng/style guide]({SITE}/w/eng/style%20guide)",
        ),
        ("Add [[nodiscard]] to a[[0]].", "Add [[nodiscard]] to a[[0]]."),
        ("{F12, size=full} {D3}", f"[F12]({SITE}/F12) [D3]({SITE}/D3)"),
        ("== Plan ==\r\n\r\n# one\r\n# two", "## Plan\n\n1. one\n1. two"),
        ("  - a\n  - b\n\n- c\n-- d", "  - a\n  - b\n\n- c\n  - d"),
        (
            "Try:\n\n  lang=c, counterexample\n  # x //y//\n\n  z;\n\nOk",
            "Try:\n\n```c\n# x //y//\n\nz;\n```\n\nOk",
        ),
        ("```lang=python\nf()\n```", "```python\nf()\n```"),
        ("```f(x);\ng();```\nSo", "```\nf(x);\ng();\n```\nSo"),
        ("```\nreturn\n```", "```\nreturn\n```"),
        (
            ">>! In D1#2, @ben wrote:\n> Why?\nBecause.",
            "> In D1#2, @ben wrote:\n> Why?\n\nBecause.",
        ),
        ("(NOTE) %%%//as is//%%%", "//as is//"),
    ],
)
def test_remarkup_becomes_markdown(remarkup, markdown):
    assert to_markdown(remarkup, SITE) == markdown


MARKS = ["//", "##", "```", "`", "%%%", "[[", "]]", "|", "\n", "\n\n", "  ", "= ", "# ", ">", "!!"]


@given(st.lists(st.sampled_from([*MARKS, "word", " "]), max_size=14).map("".join))
def test_no_word_is_lost(text):
    assert to_markdown(text, SITE).count("word") >= text.count("word")


RECORDED = CORPUS / "forge-replies/phabricator-real"
FILES = {
    "diffusion.repository.search": "repositories",
    "differential.revision.search": "revisions",
    "user.search": "users",
    "differential.querydiffs": "querydiffs-1",
    "differential.diff.search": "diffs",
    "differential.getrawdiff": "rawdiff-1",
}


def replay(request):
    """Gives the recorded reply to a method, less the items that its constraints leave out."""
    if request.method == "GET":
        return f"<title>{'Widget' if 'widget' in request.path else 'Login'}</title>"
    asked = json.loads(request.form["params"])
    name = FILES.get(request.path.removeprefix("/api/"), "error-unknown-method")
    if "objectIdentifier" in asked:
        name = f"transactions-{asked['objectIdentifier']}"
    if name == "transactions-D1":
        name += "-page-2" if asked.get("after") == "46" else "-page-1"
    if asked["__conduit__"] != {"token": "api-made-up"}:
        name = "error-bad-token" if asked["__conduit__"] else "error-no-token"
    reply = json.loads((RECORDED / f"{name}.json").read_text())
    for key, wanted in asked.get("constraints", {}).items():
        if name in ("repositories", "revisions") and key != "modifiedStart":
            data = reply["result"]["data"]
            data[:] = [each for each in data if (each | each["fields"])[key[:-1]] in wanted]
    return reply


@pytest.fixture
def phorge(monkeypatch):
    with server(replay) as running:
        monkeypatch.setenv("PHABRICATOR_URL", running.url)
        monkeypatch.setenv("PHABRICATOR_TOKEN", "api-made-up")
        yield running


@needs_shared
def test_a_real_phorges_replies(phorge, kb):
    assert [report.error for report in kb.sync(f"{phorge.url}/")] == [None]
    assert kb.status().groups[0].waiting == ["billing"]
    stored = {comment.id: comment for comment in kb.export()}
    assert {(c.project, c.review) for c in stored.values()} == {
        ("widget", "D1"),
        ("no-repository", "D4"),
    }
    assert {key: c.url.partition("/D1")[2] for key, c in stored.items() if c.review == "D1"} == {
        "t45": "#45",
        "t47": "#46",
        "t48": "?id=1#inline-2",
        "t49": "?id=1#inline-3",
        "t50": "?id=1#inline-4",
        "t52": "#52",
        "t54": "#54",
        "t59": "?id=1#inline-12",
    }
    inline, edited = stored["t48"], stored["t52"]
    assert (inline.author, inline.line, inline.code.split("\n")[0]) == ("ben", 8, "@@ -7,0 +6,4 @@")
    assert (stored["t59"].reply_to, [key for key, c in stored.items() if c.is_bot]) == (
        "t48",
        ["t54"],
    )
    assert "exponential" in edited.body and edited.updated_at > edited.created_at
    assert [line[0] for line in stored["t49"].code.split("\n")[-3:]] == ["-", "-", "+"]
    assert kb.check(f"{phorge.url}/D1").subject == "1 file"


@needs_shared
@pytest.mark.parametrize(("token", "said"), [("api-" + "a" * 28, "refused"), ("", "needs a token")])
def test_a_real_phorges_refusals(phorge, monkeypatch, token, said):
    monkeypatch.setenv("PHABRICATOR_TOKEN", token)
    with Precedent(create=True) as kb:
        error = kb.sync(f"{phorge.url}/source/widget/")[0].error
    assert said in error and "PHABRICATOR_TOKEN" in error and "api-" not in error
