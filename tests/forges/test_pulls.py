"""What is particular to Gitea, Bitbucket and Azure DevOps, and to the walk that they share."""

from contextlib import closing
from datetime import timedelta
from importlib import import_module

import pytest

from bot import Viewer
from bot.errors import PrecedentError
from bot.forges.addresses import forge_for, group_for
from bot.forges.azure import payloads as azure
from bot.forges.bitbucket import payloads as cloud
from bot.forges.bitbucket_server import payloads as center
from bot.forges.http import RequestError
from bot.service.setup import forge_called, new_account
from bot.settings import Settings, load_settings
from tests.forges.stand_in import serving
from tests.forges.world import LONG_AGO
from tests.support import texts
from tests.support.forges import NOT_FOUND

LINK = "https://example.org/review"
SETTINGS = {
    "gitea_url": "https://tea.test/api/v1",
    "bitbucket_server_url": "https://bb.test/bb",
    "azure_devops_url": "https://dev.azure.com/acme",
}
CENTER, AZURE = "https://bb.test/bb", "https://dev.azure.com/acme"


def on(*names):
    return pytest.mark.parametrize("forge", names, indirect=True)


@pytest.fixture(params=["gitea", "bitbucket", "bitbucket_server", "azure"])
def forge(request, monkeypatch):
    stand_in = import_module(f"tests.forges.stand_ins.{request.param}").Server()
    with serving(stand_in, monkeypatch):
        yield stand_in


def bodies(kb):
    return {comment.body for comment in kb.export()}


def add_merged(world, count):
    reviews = [world.open(world.web, "Tidy more") for _ in range(count)]
    for number, review in enumerate(reviews):
        world.write(review, f"Remark {number}.")
        world.close(review, "merged")
    return reviews


def test_a_review_deleted_during_a_pass_hides_no_other(forge, kb, monkeypatch):
    monkeypatch.setattr("bot.forges.azure.api.LARGEST_PAGE", 2)
    reviews = add_merged(forge.world, 5)
    for age, review in enumerate(reversed(reviews), 1):
        review.closed_at = review.updated_at = review.updated_at - timedelta(days=age + 1)

    def delete_the_newest(request):
        reviews[-1].is_hidden |= f"/{reviews[-2].number}/" in request.path

    forge.interfere = delete_the_newest
    kb.sync(forge.link(forge.world.web))
    assert reviews[-1].is_hidden and bodies(kb) >= {f"Remark {n}." for n in range(5)}


def test_an_edit_soon_after_shows_at_the_next_pass_and_code_is_fetched_only_then(forge, kb):
    world = forge.world
    comment = world.write(world.open(world.web, "Tidy more"), "Name it.", line=9)
    kb.sync(forge.link(world.web))
    forge.requests.clear()
    assert not +kb.sync()[0].outcomes
    assert not any("path" in request.query for request in forge.requests)
    world.edit(comment, "Name it well.")
    kb.sync()
    assert {c.body for c in kb.export() if c.code} == {"Name it well."}


def test_guides_are_found_past_a_first_page_and_followed(forge, kb):
    web = forge.world.web
    web.files = dict.fromkeys(["a.py", "b.py", "docs/a.png", "docs/b.png"], "")
    web.files |= dict.fromkeys(["CONTRIBUTING.md", "docs/style guide.md"], "# Money\n\nUse cents.")
    kb.sync(forge.link(web))
    assert sorted(guide.title for guide in kb.guides()) == list(web.files)[-2:]
    assert all(web.commit in each.url and each.updated_at == LONG_AGO for each in kb.guides())
    del web.files["CONTRIBUTING.md"]
    kb.sync()
    assert [guide.title for guide in kb.guides()] == ["docs/style guide.md"]


def test_a_renamed_repository_is_followed_without_a_redirect(forge, kb):
    kb.sync(forge.link(forge.world.web))
    forge.world.web.name = "site"
    assert [report.error for report in kb.sync()] == [None]
    assert [source.address for source in kb.sources()] == [forge.link(forge.world.web)]
    (comment,) = kb.export()
    assert comment.url == forge.comment_link(forge.world.web.reviews[0].comments[0])


@on("gitea", "bitbucket", "bitbucket_server")
def test_a_private_repository_that_takes_the_name_during_a_sync_is_not_read(forge, kb):
    world = forge.world

    def swap_names(request):
        if request.path.endswith(("issues", "requests")):
            world.web.name, world.vault.name = "old", "web"

    link, forge.interfere = forge.link(world.web), swap_names
    assert "took its name" in kb.sync(link)[0].error
    assert bodies(kb) == set()


@on("gitea", "bitbucket_server", "azure")
@pytest.mark.parametrize("refusal", [(403, {}, {}), "<html>Sign in</html>"])
def test_what_is_marked_public_is_private_if_strangers_must_sign_in(forge, kb, refusal):
    kb.sync(forge.group_link("zoo"))
    assert texts(kb.ask("tool", viewer=Viewer()))
    forge.interfere = lambda request: not request.token and refusal
    kb.sync()
    assert not texts(kb.ask("tool", viewer=Viewer()))
    assert "private" in kb.sync(forge.link(forge.world.web))[0].error


@on("bitbucket_server", "azure")
def test_an_audience_given_to_a_group_holds_for_its_later_repositories(forge, kb):
    world = forge.world
    world.repositories.remove(world.web)
    kb.sync(forge.group_link("acme"), channels="C0TEAM")
    world.repositories.append(world.web)
    kb.sync()
    assert [list(project.channels) for project in kb.status().projects] == [["C0TEAM"]] * 3
    kb.unfollow(forge.group_link("acme"))
    assert kb.sources() == []


@on("bitbucket_server")
def test_a_quiet_pass_lists_no_further_than_its_date(forge, kb):
    for review in add_merged(forge.world, 8):
        review.closed_at -= timedelta(days=9)
    kb.sync(forge.link(forge.world.web))
    forge.requests.clear()
    kb.sync()
    assert [r.query["start"] for r in forge.requests if r.query.get("state") == "ALL"] == ["0"]


@pytest.mark.parametrize(
    ("address", "spellings"),
    [
        (
            "https://tea.test/acme/api",
            ["git@tea.test:acme/api.git", "tea.test/acme/api/pulls/7/files#issuecomment-1"],
        ),
        ("https://tea.test/acme/*", ["tea.test/acme", "tea.test/org/acme"]),
        ("https://tea.test/org/*", []),
        ("https://tea.test/*", ["https://tea.test", "tea.test/explore/repos"]),
        (
            "https://bitbucket.org/acme/api",
            ["git@bitbucket.org:acme/api.git", "https://ana@bitbucket.org/acme/api/src/main/"],
        ),
        ("https://bitbucket.org/acme/*", ["bitbucket.org/acme/workspace/repositories"]),
        (
            f"{CENTER}/projects/ACME/repos/api",
            [
                f"{CENTER}/projects/acme/repos/api/browse?at=main",
                f"{CENTER}/scm/acme/api.git",
                f"{CENTER}/ACME/api",
                "ssh://git@bb.test:7999/acme/api.git",
            ],
        ),
        (f"{CENTER}/users/ana/repos/api", [f"{CENTER}/projects/%7EANA/repos/api"]),
        (f"{CENTER}/projects/ACME/repos/*", [f"{CENTER}/projects/ACME", f"{CENTER}/acme/*"]),
        (f"{CENTER}/users/ana/repos/web-*", [f"{CENTER}/~ana/web-*"]),
        (f"{CENTER}/*", [CENTER, f"{CENTER}/projects"]),
        (
            f"{AZURE}/My%20Shop/_git/api",
            [
                "https://acme@dev.azure.com/acme/My%20Shop/_git/api?path=/a.py",
                "acme.visualstudio.com/DefaultCollection/My%20Shop/_git/api/pullrequest/7",
                f"{AZURE}/My Shop/api",
            ],
        ),
        (f"{AZURE}/api/_git/api", [f"{AZURE}/_git/api", "acme.visualstudio.com/_git/api"]),
        (
            f"{AZURE}/shop/_git/*",
            [f"{AZURE}/shop", f"{AZURE}/shop/*", "acme.visualstudio.com/shop"],
        ),
        (f"{AZURE}/*", [AZURE, "https://acme.visualstudio.com/DefaultCollection"]),
    ],
)
def test_each_spelling_leads_to_one_address(address, spellings):
    settings = Settings(**SETTINGS)
    for each in [address, *spellings]:
        assert (group_for(each, settings) or forge_for(each, settings)).address == address


def test_an_azure_token_is_for_one_organisation():
    with pytest.raises(PrecedentError, match="covers one organisation"):
        forge_for("https://dev.azure.com/acme2/shop/_git/api", Settings(**SETTINGS))
    for link in (AZURE, f"{AZURE}/shop/_git/api"):
        settings = Settings(azure_devops_url="https://dev.azure.com")
        with pytest.raises(PrecedentError, match="organisation or"):
            group_for(link, settings) or forge_for(link, settings)


@pytest.mark.parametrize(
    ("kind", "site", "rest"),
    [
        ("AzureDevOps", AZURE, "/shop/_git/api"),
        ("AzureDevOps", "https://acme.visualstudio.com", "/shop/_git/api"),
        ("AzureDevOps", "https://tfs.test/tfs/Main", "/shop"),
        ("BitbucketServer", CENTER, "/projects/ACME"),
        ("BitbucketServer", "https://bb.test", "/projects/ACME/repos/api"),
    ],
)
def test_init_takes_the_servers_address_from_a_link(kind, site, rest):
    assert new_account(forge_called(kind), site + rest, Settings()).usual_url == site


def test_a_mention_shows_a_name_where_the_reply_has_one():
    html = '<span class="ap-mention" data-atlassian-id="5:a">@Ana &amp; Co</span>'
    content = {"raw": "@{5:a} see git log @{u}", "html": html}
    note = cloud.Note(id=1, created_on=LONG_AGO, content=content)
    assert note.to_comment(LINK).body == "@Ana & Co see git log @{u}"
    guid = "0a1b2c3d-0000-0000-0000-000000000000"
    said = {"id": 1, "publishedDate": LONG_AGO, "content": f"@<{guid.upper()}> why?"}
    (comment,) = azure.Thread(id=1, comments=[said]).to_comments(1, LINK, {guid: "@Ana"})
    assert comment.body == "@Ana why?"


@pytest.mark.parametrize(("left", "commit"), [(2, "base2"), (1, "head1")])
def test_old_lines_on_azure_are_those_of_what_the_push_was_compared_with(left, commit):
    compared = {"firstComparingIteration": left, "secondComparingIteration": 2}
    thread = azure.Thread(
        id=1,
        threadContext={"filePath": "/a.py", "leftFileStart": {"line": 3}},
        pullRequestThreadContext={"iterationContext": compared},
    )
    pushes = [
        azure.Iteration(
            id=n, sourceRefCommit={"commitId": f"head{n}"}, commonRefCommit={"commitId": f"base{n}"}
        )
        for n in (1, 2)
    ]
    assert thread.commit_in(pushes) == commit


def test_a_data_center_comment_that_is_listed_twice_is_its_latest_version_in_its_thread():
    def event(action, comment, **more):
        fields = {"id": 1, "action": "COMMENTED", "commentAction": action, "comment": comment}
        return center.Activity(**fields, **more)

    reply = {"id": 2, "text": "First words."}
    anchor = {"path": {"components": ["src", "a.py"]}, "line": 4}
    events = [
        event("DELETED", {"id": 3}),
        event("REPLIED", reply | {"version": 1, "text": "Last words."}),
        event("ADDED", {"id": 3, "text": "Taken back."}),
        event("ADDED", {"id": 1, "text": "Why?", "comments": [reply]}, commentAnchor=anchor),
    ]
    for order in (events, events[::-1]):
        found = {(c.body, c.reply_to, c.path) for c in center.comments_in(order, LINK)}
        assert found == {("Why?", None, "src/a.py"), ("Last words.", "c1", "src/a.py")}


@on("gitea")
def test_what_gitea_imported_is_not_put_in_the_importers_mouth(forge, kb):
    (review,) = forge.world.web.reviews
    review.created_at = review.comments[0].created_at = LONG_AGO - timedelta(days=1)
    forge.world.write(review, "Still true.")
    kb.sync(forge.link(forge.world.web))
    found = {(each.body, each.author, each.review_author) for each in kb.export()}
    assert found == {("Keep web small.", None, None), ("Still true.", "ana", None)}


@on("bitbucket", "bitbucket_server", "azure")
def test_files_that_are_not_found_are_gone_only_if_there_is_no_branch(forge):
    reader = forge_for(forge.link(forge.world.web), load_settings())
    with closing(reader.api):
        assert reader.files().revision(None) is None
        forge.world.web.files["STYLE.md"] = "Be brief."
        assert reader.files().revision(None) == forge.world.web.commit
        forge.interfere = lambda request: (
            request.path.endswith(("src", "commits", "items")) and NOT_FOUND
        )
        with pytest.raises(RequestError):
            reader.files().revision(None)
