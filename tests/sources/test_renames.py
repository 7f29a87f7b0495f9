"""Restriction and forgetting follow a repository through renames and running syncs."""

import pytest

from bot import Precedent, PrecedentError
from bot.jobs.sync.run import InterruptedSyncError
from tests.support import database, exported, fill, record
from tests.support.forges import follow, stamp, sync_one

pytestmark = pytest.mark.slow


@pytest.fixture
def vault(site, run):
    vault = site.create("acme/vault", private=True)
    assert run("sync", "acme/vault", "--channel", "C0TEAM").status == 0
    return vault


def readers(kb):
    """Maps each comment's id to the channels of its copies."""
    channels = {
        project.name: next(iter(project.channels), None) for project in kb.status().projects
    }
    found = {}
    for comment in exported(kb):
        found.setdefault(comment["id"], set()).add(channels[comment["project"]])
    return found


def held(repository, channel):
    return {key: {channel} for key in repository.comments}


def followed(kb):
    return {s.address.removeprefix("https://github.com/"): s.project for s in kb.status().sources}


def as_first_release(kb):
    """Drops the ids of repositories, which release 0.1.0 did not store."""
    database(kb).execute("UPDATE repositories SET forge_id = NULL")
    database(kb).execute("DELETE FROM repositories WHERE NOT is_followed")


def sync_interrupted_by(repository, act, channels=None):
    """Syncs, and calls `act` while the sync waits out a rate limit after its first page."""
    limits = [(429, {}, {"Retry-After": 0})]
    repository.interfere = lambda r: r.path.endswith("/pulls/comments") and limits and limits.pop()
    with Precedent(create=True) as other:
        other.progress.warn = lambda message: "rate limit" in message and act()
        sync_one(other, repository.name, channels)


def test_a_project_forgotten_during_its_sync_stays_out(site, kb, run):
    vault, web = site.create("acme/vault", private=True), site.create("acme/web")

    def replace():
        assert run("forget", "--project", "acme/vault", "--yes").status == 0
        assert run("sync", "acme/web", "--everyone").status == 0

    with pytest.raises(InterruptedSyncError, match="no longer followed"):
        sync_interrupted_by(vault, replace, ("C0TEAM",))
    assert kb.status().sources[0].last_error is None
    run("sync")
    assert (followed(kb), readers(kb)) == ({"acme/web": "acme/web"}, held(web, None))


def test_an_undo_during_a_sync_is_not_overwritten(vault, kb, run):
    run("forget", "--author", "ana", "--yes")
    with pytest.raises(InterruptedSyncError, match="starts over"):
        sync_interrupted_by(vault, lambda: run("forget", "--author", "ana", "--undo"))
    run("sync")
    assert readers(kb) == held(vault, "C0TEAM")


def test_a_rename_during_a_sync_brings_back_nothing_forgotten(site, vault, kb, run):
    run("forget", "--review", "#3", "--yes")
    vault.write("r190", 3, "In the forgotten review", stamp(50))
    with pytest.raises(PrecedentError, match="renamed during"):
        sync_interrupted_by(vault, lambda: site.rename(vault, "acme/safe"))
    assert run("sync").status == 0
    assert sorted(readers(kb)) == ["r101", "r102"]


@pytest.mark.parametrize("has_id", [True, False])
def test_the_new_name_is_the_same_source(site, vault, kb, run, has_id):
    if not has_id:
        as_first_release(kb)
    site.rename(vault, "acme/safe")
    vault.private = False
    assert run("sync", "acme/safe").status == 0
    assert (followed(kb), readers(kb)) == ({"acme/safe": "acme/vault"}, held(vault, "C0TEAM"))


@pytest.mark.parametrize(
    ("has_id", "name"), [(True, "acme/safe"), (True, "acme/vault"), (False, "acme/vault")]
)
def test_a_forgotten_repository_stays_out_under_a_new_name(site, vault, kb, run, has_id, name):
    run("forget", "--project", "acme/vault", "--yes")
    if not has_id:
        as_first_release(kb)
    site.rename(vault, "acme/safe")
    assert "forgotten" in run("sync", name, "--everyone").err
    assert (followed(kb), readers(kb)) == ({}, {})
    run("forget", "--project", "acme/vault", "--undo")
    assert run("sync", name, "--channel", "C0TEAM").status == 0
    assert readers(kb) == held(vault, "C0TEAM")


@pytest.mark.parametrize("restricted", ["acme/vault", "acme/safe"])
@pytest.mark.parametrize("synced", ["acme/vault", "acme/safe"])
def test_a_repository_followed_under_two_names_keeps_its_restriction(
    site, kb, run, restricted, synced
):
    vault = site.create("acme/vault")
    run("sync", "acme/vault")
    run("forget", "--review", "#3", "--yes")
    site.rename(vault, "acme/safe")
    as_first_release(kb)
    follow(kb, "https://github.com/acme/safe", "acme/safe")
    run("restrict", restricted, "--channel", "C0TEAM")
    assert run("sync", synced).status == 0
    assert followed(kb) == {"acme/safe": "acme/vault"}
    assert readers(kb) == {"r101": {"C0TEAM"}, "r102": {"C0TEAM"}}


@pytest.mark.parametrize("flags", [[], ["--everyone"]])
def test_another_repository_under_a_freed_name_is_kept_apart(site, vault, kb, run, flags):
    run("forget", "--review", "#3", "--yes")
    site.rename(vault, "acme/safe")
    newcomer = site.create("acme/vault")
    assert "has moved to" in run("sync", "acme/vault", *flags).err
    assert len(followed(kb)) == 1 + len(flags)
    run("sync", "acme/vault")
    assert run("sync", "--full").status == 0
    assert followed(kb) == {"acme/safe": "acme/vault", "acme/vault": "github.com/acme/vault"}
    assert readers(kb) == {"r101": {"C0TEAM"}, "r102": {"C0TEAM"}} | held(newcomer, None)


def test_two_repositories_that_swap_names_keep_their_own_readers(site, vault, kb, run):
    web = site.create("acme/web")
    run("sync", "acme/web")
    vault.name, web.name = web.name, vault.name
    assert run("sync", "--full").status == 0
    assert followed(kb) == {"acme/web": "acme/vault", "acme/vault": "acme/web"}
    assert readers(kb) == held(vault, "C0TEAM") | held(web, None)


def test_a_deleted_repository_is_not_replaced_by_its_namesake(site, vault, kb, run):
    site.repositories.remove(vault)
    newcomer = site.create("acme/vault")
    assert "not the one that was followed" in run("sync", "acme/vault", "--full", "--everyone").err
    assert readers(kb) == held(vault, "C0TEAM")
    run("forget", "--project", "acme/vault", "--yes")
    assert run("sync", "acme/vault").status == 0
    assert readers(kb) == held(newcomer, None)


def test_a_rename_onto_another_repositorys_forgotten_name_loses_nothing(site, vault, kb, run):
    web = site.create("acme/web")
    run("sync", "acme/web")
    run("forget", "--project", "acme/web", "--yes")
    site.rename(web, "acme/attic")
    site.rename(vault, "acme/web")
    vault.write("r190", 1, "Since the rename", stamp(50))
    assert run("sync", "--full").status == 0
    assert readers(kb) == held(vault, "C0TEAM")
    assert "forgotten" in run("sync", "acme/attic").err


def test_an_audience_is_not_handed_to_a_private_repository_behind_a_redirect(site, kb, run):
    web = site.create("acme/web")
    run("sync", "acme/web", "--everyone")
    site.repositories.remove(web)
    site.rename(site.create("acme/web", private=True), "acme/secret")
    assert "It is private" in run("sync").err
    assert readers(kb) == held(web, None)


def test_what_was_ingested_under_a_new_name_joins_the_restricted_project(site, vault, kb, run):
    site.rename(vault, "acme/safe")
    link = "https://github.com/acme/safe/pull/9#discussion_r77"
    fill(kb, {"id": "r77", "body": "Hide the keys.", "url": link})
    run("sync")
    assert readers(kb) == held(vault, "C0TEAM") | {"r77": {"C0TEAM"}}


def test_a_forgotten_repositorys_files_stay_out_of_its_namesake(site, vault, kb, run):
    old = [comment | {"project": None} for comment in exported(kb)]
    run("forget", "--project", "acme/vault", "--yes")
    site.rename(vault, "acme/safe")
    newcomer = site.create("acme/vault")
    run("sync", "acme/vault")
    fill(kb, *old)
    assert readers(kb) == held(newcomer, None)


def test_a_newcomer_is_not_barred_by_the_reviews_of_a_forgotten_repository(site, kb, run):
    old = site.create("acme/vault")
    fill(
        kb,
        record("Mailed", id="m1", url="https://github.com/acme/safe/pull/1", project="acme/vault"),
    )
    run("sync", "acme/vault")
    run("forget", "--project", "acme/vault", "--yes")
    site.repositories.remove(old)
    newcomer = site.create("acme/safe")
    assert run("sync", "acme/safe").status == 0
    assert readers(kb) == held(newcomer, None)


@pytest.mark.parametrize("flags", [[], ["--everyone"]])
def test_a_repository_that_turns_private_is_hidden_until_it_has_an_audience(site, kb, run, flags):
    web = site.create("acme/web")
    run("sync", "acme/web", *flags)
    web.private = True
    for _ in range(2):
        assert run("sync").status == 1
        assert (kb.restrictions(), kb.status().hidden) == ({}, ["acme/web"])
    assert kb.ask("remark in repository").excerpts
    assert not kb.ask("remark in repository", projects=kb.restrictions()).excerpts
    run("restrict", "acme/web", "--everyone")
    assert run("sync").status == 0
    assert (kb.restrictions(), kb.status().hidden) == ({"acme/web": []}, [])


def test_a_public_repository_is_hidden_while_it_is_out_of_sight(site, kb, run):
    web = site.create("acme/web")
    run("sync", "acme/web")
    site.repositories.remove(web)
    run("sync")
    assert (kb.restrictions(), kb.status().comments) == ({}, 3)
    site.repositories.append(web)
    run("sync")
    assert kb.restrictions() == {"acme/web": []}
    site.repositories.remove(web)
    run("sync")
    run("restrict", "acme/web", "--everyone")
    run("sync")
    assert kb.restrictions() == {"acme/web": []}
