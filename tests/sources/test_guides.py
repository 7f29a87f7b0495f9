"""Written guides on their way in and out: by sync, from a file, and through restores."""

import json
from pathlib import Path

import pytest

from bot import ForgottenError, PrecedentError, Viewer, limits
from bot.service import doctor
from tests.support import fill, record
from tests.support.forges import Gerrit, GitHub, GitLab, serving

LINK = "https://wiki.example.org/style"
GUIDE = "# Rules\n\n## Linting\n\nRun `make lint` before you push.\n"
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture(params=[GitHub, GitLab, Gerrit])
def forge(request, monkeypatch):
    made = GitHub(comments=1) if request.param is GitHub else request.param()
    with serving(made, monkeypatch) as running:
        yield running


@pytest.fixture
def github(monkeypatch):
    with serving(GitHub(comments=1), monkeypatch) as running:
        running.tree.commit("CONTRIBUTING.md", GUIDE)
        yield running


def sync(kb, *arguments, **options):
    (report,) = kb.sync(*arguments, **options)
    assert not report.error
    return report


def bodies(kb):
    with kb._knowledge.snapshot(Viewer.operator()) as snapshot:
        found = snapshot.guides.likeliest([], 99, snapshot.scope.projects, [])
    return {guide.title: body for guide, body in found}


def ingest(kb, text=GUIDE, url=LINK, **options):
    Path("style.md").write_bytes(text.encode())
    return kb.ingest("style.md", url=url, **{"project": "acme/api"} | options)


def for_files(requests):
    words = ("/git/", "/commits", "/repository/tree", "/branches/", "/HEAD", "/gitiles/")
    return [each for each in requests if any(word in each.path for word in words)]


def test_a_sync_follows_new_edited_and_deleted_guides(forge, kb):
    forge.tree.commit("CONTRIBUTING.md", GUIDE, "2023-03-01")
    commit = forge.tree.head
    for path in ("docs/Style Guide.md", "README.md", "src/STYLE.md", "docs/style.css"):
        forge.tree.commit(path, "Use tabs.")
    assert "Written guides: 2 new." in sync(kb, forge.project).summary()
    first, second = kb.guides()
    assert (first.title, f"{first.updated_at:%F %H}") == ("CONTRIBUTING.md", "2023-03-01 10")
    assert first.url.endswith(f"/{commit}/CONTRIBUTING.md")
    assert second.url.endswith("/docs/Style%20Guide.md")

    forge.requests.clear()
    assert not sync(kb).guides
    assert len(for_files(forge.requests)) == (2 if isinstance(forge, Gerrit) else 1)

    forge.tree.commit("CONTRIBUTING.md", f"Run ruff, with {TOKEN}.")
    forge.tree.commit("docs/Style Guide.md", None)
    assert sync(kb).guides == {"updated": 1, "removed": 1}
    assert bodies(kb) == {"CONTRIBUTING.md": "Run ruff, with [secret]."}
    assert b"make lint" not in kb.path.read_bytes()


def test_a_token_that_may_not_read_files_is_no_error(forge, kb):
    forge.tree.commit("CONTRIBUTING.md", GUIDE)
    forge.tree.is_forbidden = True
    sync(kb, forge.project)
    (check,) = doctor._check_guides(kb.status().sources)
    assert (check.status, "style guides" in check.finding) == ("ok", True)
    assert ("Contents" in check.finding) == isinstance(forge, GitHub)

    forge.tree.is_forbidden = False
    sync(kb)
    assert not doctor._check_guides(kb.status().sources)
    forge.tree.is_forbidden = True
    sync(kb)
    assert bodies(kb) == {"CONTRIBUTING.md": GUIDE}


@pytest.mark.parametrize("forge", [Gerrit], indirect=True)
def test_gerrit_without_gitiles_gives_the_usual_guides_without_a_date(forge, kb):
    forge.tree.has_gitiles = False
    forge.tree.commit("SUBMITTING_PATCHES.md", GUIDE)
    sync(kb, forge.project)
    assert [(each.title, each.updated_at) for each in kb.guides()] == [
        ("SUBMITTING_PATCHES.md", None)
    ]


def test_a_tree_that_is_too_large_to_list_is_walked(github, kb):
    github.tree.is_truncated = True
    github.tree.commit("docs/contributing/cpp-style-guide.md", "No casts.")
    sync(kb, github.project)
    assert set(bodies(kb)) == {"CONTRIBUTING.md", "docs/contributing/cpp-style-guide.md"}


def test_a_guide_that_outgrows_the_limit_is_dropped_and_named(github, kb):
    sync(kb, github.project)
    github.tree.commit("CONTRIBUTING.md", "x" * (limits.GUIDE_BYTES + 1))
    sync(kb)
    assert not kb.guides()
    assert "CONTRIBUTING.md is over 256 kB" in kb.sources()[0].guides_problem


def test_a_groups_member_is_asked_for_files_only_after_a_push(site, kb):
    repository = site.create("acme/api")
    repository.tree.commit("CONTRIBUTING.md", GUIDE)
    sync(kb, "acme/*")
    repository.tree.commit("CONTRIBUTING.md", "Run ruff.")
    assert not sync(kb).guides
    repository.flags["pushed_at"] = "2024-01-01T00:00:00Z"
    assert sync(kb).guides == {"updated": 1}


def test_a_guide_follows_a_rename_and_hides_with_its_repository(site, kb):
    repository = site.create("acme/api")
    repository.tree.commit("CONTRIBUTING.md", GUIDE)
    sync(kb, "acme/api")
    site.rename(repository, "acme/core")
    repository.tree.is_forbidden = True
    sync(kb)
    assert kb.guides(Viewer())[0].url.startswith("https://github.com/acme/core/blob/")
    repository.private = True
    kb.sync()
    assert (len(kb.guides()), kb.guides(Viewer())) == (1, [])


def test_a_guides_link_names_its_project_if_that_is_stored(kb):
    fill(kb, record("Rotate the key.", project="acme/vault"))
    ingest(kb, url="https://example.org/acme/vault/blob/main/x.md", project=None)
    assert [each.project for each in kb.guides()] == ["acme/vault"]
    for link in (LINK, "https://example.org/acme/other/blob/main/x.md"):
        with pytest.raises(PrecedentError, match="--project"):
            ingest(kb, url=link, project=None)


def test_a_guide_from_a_closed_repository_is_not_filed_in_the_open(github, kb):
    sync(kb, github.project, channels="CSECRET")
    ingest(kb, url=f"{github.project}/blob/main/docs/x.md", project="handbook")
    assert not kb.guides(Viewer())
    assert {each.project for each in kb.guides()} == {"acme/api"}


@pytest.mark.parametrize("event", ["turns private", "restricted", "forgotten", "handbook opened"])
def test_a_guide_filed_elsewhere_closes_with_the_repository_that_it_is_from(site, kb, event):
    repository = site.create("acme/api")
    sync(kb, "acme/api")
    ingest(kb, url="https://github.com/acme/api/blob/main/docs/x.md", project="handbook")
    kb.backup("backup.db")
    if event == "turns private":
        repository.private = True
        kb.sync()
    elif event == "forgotten":
        kb.forget(project="acme/api")
    elif event == "restricted":
        kb.restrict("acme/api", "CSECRET")
    else:
        for name, channel in (("handbook", "CSECRET"), ("api", "CSECRET"), ("handbook", None)):
            kb.restrict(name, channel)
    assert (len(kb.guides()), kb.guides(Viewer())) == (event != "forgotten", [])
    kb.restore("backup.db")
    assert not kb.guides(Viewer())


@pytest.mark.parametrize("is_restricted_first", [True, False])
def test_a_guide_closes_with_a_repository_that_is_known_only_from_files(kb, is_restricted_first):
    fill(kb, record("Rotate the key.", project="acme/vault"))
    link = "https://example.org/acme/vault/blob/main/x.md"
    steps = [lambda: ingest(kb, url=link), lambda: kb.restrict("acme/vault", "CSECRET")]
    for step in reversed(steps) if is_restricted_first else steps:
        step()
    assert ([each.project for each in kb.guides()], kb.guides(Viewer())) == (["acme/vault"], [])


def test_a_synced_guide_can_be_removed_once_its_repository_is_unfollowed(github, kb):
    sync(kb, github.project)
    (guide,) = kb.guides()
    with pytest.raises(PrecedentError, match="A sync keeps"):
        kb.remove_guide(guide.url)
    kb.unfollow(github.project)
    kb.remove_guide(guide.url)
    assert not kb.guides()
    sync(kb, github.project)
    assert kb.guides() == [guide]


@pytest.mark.parametrize("name", ["handbook", "hand*", "https://wiki.example.org/*"])
def test_a_project_that_has_only_a_guide_can_be_restricted(kb, name):
    ingest(kb, project="handbook")
    kb.restrict(name, "CSECRET")
    assert (len(kb.guides(Viewer(channels={"CSECRET"}))), kb.guides(Viewer())) == (1, [])


def test_a_forgotten_project_takes_its_guides_along_for_good(kb):
    ingest(kb)
    kb.backup("backup.db")
    kb.forget(project="api")
    assert b"make lint" not in kb.path.read_bytes()
    with pytest.raises(ForgottenError):
        ingest(kb)
    kb.restore("backup.db")
    assert not kb.guides()


def test_a_restore_brings_guides_back_but_no_words_removed_since(github, kb):
    sync(kb, github.project)
    ingest(kb, "Old words.")
    ingest(kb, "Removed words.", url=f"{LINK}/2")
    kb.backup("backup.db")
    ingest(kb, "New words.")
    kb.remove_guide(f"{LINK}/2")
    github.tree.commit("CONTRIBUTING.md", None)
    github.tree.commit("README.md", "Hello.")
    sync(kb)
    kb.restore("backup.db")
    assert (bodies(kb), len(kb.guides())) == ({"style.md": "New words."}, 1)
    with type(kb)("other.db", create=True) as other:
        other.restore("backup.db")
        assert len(other.guides()) == 3


def test_the_command_stores_lists_and_removes_a_guide(kb, run):
    Path("CONTRIBUTING.md").write_bytes(b"\xef\xbb\xbf" + GUIDE.replace("\n", "\r\n").encode())
    refused = run("ingest", "CONTRIBUTING.md")
    assert (refused.status, "--url" in refused.err) == (1, True)
    assert "Name the project" in run("ingest", "CONTRIBUTING.md", "--url", LINK).err
    assert "1 new" in run("ingest", "CONTRIBUTING.md", "--url", LINK, "--project", "api").out
    assert bodies(kb) == {"CONTRIBUTING.md": GUIDE}
    listed = json.loads(run("guides", "--json").out)
    assert (listed["url"], listed["updated_at"]) == (LINK, None)
    assert LINK in run("guides").out
    assert run("guides", "--remove", f"{LINK}/x").status == 1
    assert run("guides", "--remove", LINK).status == 0
    assert not kb.guides()


@pytest.mark.parametrize(
    ("content", "url", "cause"),
    [
        (b"x" * (limits.GUIDE_BYTES + 1), LINK, "over 256 kB"),
        (b"- a\n" * (limits.GUIDE_LINES + 1), LINK, "over 5,000 lines"),
        ("Rules".encode("utf-16"), LINK, "not UTF-8"),
        (b"# A heading alone\n", LINK, "text to quote"),
        (b"Rules.", "javascript:alert(1)", "web address"),
    ],
    ids=["large", "long", "utf-16", "empty", "link"],
)
def test_a_bad_guide_is_refused_and_the_earlier_one_stays(kb, content, url, cause):
    ingest(kb)
    Path("style.md").write_bytes(content)
    with pytest.raises(PrecedentError, match=cause):
        kb.ingest("style.md", url=url, project="api")
    assert bodies(kb) == {"style.md": GUIDE}
