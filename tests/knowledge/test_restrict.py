"""`restrict` does what it says or fails, and what is known to be private is closed."""

import json
from pathlib import Path

import pytest

from bot import AmbiguousNameError, NotFoundError, Precedent, PrecedentError, Viewer
from tests.support import exported, fill, record, write_records
from tests.support.forges import Gerrit, serving

VAULT = "https://github.com/acme/vault"


def said_in(repository, number=1, host="github.com", **fields):
    url = f"https://{host}/{repository}/pull/{number}#issuecomment-{number}"
    return record("Rotate the keys", **{"project": None, "url": url} | fields)


def shown(kb, *channels):
    answer = kb.ask("keys", 50, viewer=Viewer(channels))
    return {each.project for excerpt in answer.excerpts for each in (excerpt, *excerpt.repeats)}


NAMES = ["acme/vault", "ACME/Vault/", "vault", " vault ", "acme/v*", "github.com/acme/v*"]
LINKS = [VAULT, f"{VAULT}/", f"{VAULT}.git", f"{VAULT}/pull/1/files", f"{VAULT}/tree/main/src"]
LINKS += ["github.com/acme/vault", "git@github.com:acme/vault.git", f"{VAULT}?tab=readme"]
LINKS += ["ssh://git@github.com:22/acme/vault", "https://ana:pw@www.github.com/acme/vault"]


@pytest.mark.parametrize("is_followed", [False, True])
def test_every_way_to_name_a_project_restricts_it_and_no_other(site, kb, is_followed):
    fill(kb, said_in("acme/vault"), said_in("acme/vault-docs-x/y"), said_in("other/web"))
    fill(kb, said_in("acme/api"))
    if is_followed:
        kb.sync(site.create("acme/vault").name)
    for name in NAMES + LINKS:
        assert "acme/vault" in kb.restrict(name, "C01").projects, name
        assert shown(kb) >= {"acme/api", "other/web"}, name
        assert "acme/vault" in shown(kb, "C01") - shown(kb), name
        kb.restrict(name, None)
        assert "acme/vault" in shown(kb), name


@pytest.mark.parametrize(
    "name",
    ["https://github.com/acme", "https://github.com/acme/*", "https://github.com/orgs/acme/people"],
)
def test_a_groups_link_covers_projects_from_files_now_and_later(kb, name):
    fill(kb, said_in("acme/vault"), said_in("acme/web", host="gitlab.com"), said_in("acmes/api"))
    assert kb.restrict(name, "C01").projects == ["acme/vault"]
    fill(kb, said_in("acme/later"), said_in("acme/noted", project="acme/web"))
    assert shown(kb) == {"acme/web", "acmes/api"}
    assert [c["project"] for c in exported(kb) if "noted" in c["url"]] == ["acme/noted"]


def test_an_owner_named_like_a_revision_is_no_review(site, kb):
    kb.sync(site.create("d4/pub").name, site.create("d4/secret").name, channels="C01")
    kb.restrict("https://github.com/d4/pub", None)
    assert kb.restrictions() == {"d4/pub": [], "d4/secret": ["C01"]}


@pytest.mark.parametrize("name", ["acme/valut", "amce/*", "https://github.com/amce", VAULT + "s"])
def test_a_name_that_matches_nothing_fails_unless_it_is_for_the_future(kb, run, name):
    fill(kb, said_in("acme/vault"))
    refused = run("restrict", name, "--channel", "C01")
    assert (refused.status, refused.out, "--future" in refused.err) == (1, "", True)
    assert (kb.restrictions(), kb.status().future) == ({"acme/vault": []}, {})
    assert run("restrict", name, "--channel", "C01", "--channel", "C02", "--future").status == 0
    assert list(kb.status().future.values()) == [["C01", "C02"]]
    fill(kb, *map(said_in, ["Acme/Valut", "amce/api", "acme/vaults"]))
    assert len(shown(kb)) == 3 < len(shown(kb, "C02"))
    assert run("restrict", "typo", "--everyone", "--future").status == 1


def test_a_short_name_that_fits_two_projects_is_refused(kb):
    fill(kb, said_in("acme/vault"), said_in("other/vault"))
    with pytest.raises(AmbiguousNameError, match="acme/vault and other/vault"):
        kb.restrict("vault", "C01")


def test_a_name_given_in_advance_does_not_stand_in_for_the_real_project(kb):
    kb.restrict("vault", "C01", future=True)
    fill(kb, said_in("acme/vault"))
    assert kb.restrict("vault", "C01").projects == ["acme/vault"]


def test_a_pattern_neither_widens_nor_reveals(site, kb, run):
    vault, deal = site.create("acme/vault", private=True), site.create("acme/deal")
    kb.sync(vault.name, channels="C0FEW")
    kb.sync(site.create("acme/api").name, site.create("acme/sec-1").name, deal.name)
    kb.restrict("acme/sec-*", "C0SEC")
    deal.private = True
    kb.sync()
    own = {"acme/sec-1": ["C0SEC"], "acme/vault": ["C0FEW"]}
    for flags, channels in ((["--channel", "C0ALL"], ["C0ALL"]), (["--everyone"], [])):
        out = run("restrict", "acme/*", *flags).out
        assert kb.restrictions() == own | {"acme/api": channels}
        assert "(1 project" in out
        assert "channels until you name each: acme/sec-1 and acme/vault" in out
        assert "hidden until you name each: acme/deal" in out
    with pytest.raises(PrecedentError, match="name each"):
        kb.restrict("acme/v*", "C0ALL")
    assert kb.status().future == {"acme/sec-*": ["C0SEC"]}


def test_a_pattern_changes_and_lifts_what_it_gave_but_not_under_another(kb):
    fill(kb, said_in("acme/api"), said_in("acme/sec-1"))
    kb.restrict("acme/*", "C01")
    kb.restrict("acme/*", "C02")
    kb.restrict("acme/sec-*", "C03")
    assert kb.restrictions() == {"acme/api": ["C02"], "acme/sec-1": ["C03"]}
    assert kb.restrict("acme/sec-*", None).kept == ["acme/sec-1"]
    with pytest.raises(NotFoundError):
        kb.restrict("nobody/*", None)


def test_a_restricted_project_flag_beats_the_link(kb, run):
    kb.restrict("vault", "C01", future=True)
    write_records("a", [said_in("acme/secrets")])
    run("ingest", "a", "--project", "vault")
    assert (shown(kb), shown(kb, "C01")) == (set(), {"vault"})
    write_records("b", [said_in("acme/web")])
    assert "Filed under acme/web" in run("ingest", "b", "--project", "notes").out


def test_a_link_into_a_restricted_repository_beats_an_open_project(kb):
    fill(kb, said_in("acme/vault"))
    kb.restrict("acme/vault", "C01")
    fill(kb, said_in("acme/vault", 2, project="notes"))
    assert shown(kb) == set()


def test_a_record_that_says_private_hides_its_project_until_it_has_an_audience(kb, run):
    fill(kb, said_in("acme/vault"), said_in("acme/api"))
    write_records("a", [said_in("acme/vault", 2, private=True)])
    assert "hidden until given an audience: acme/vault" in run("ingest", "a").out
    assert (shown(kb, "C01"), kb.status().hidden) == ({"acme/api"}, ["acme/vault"])
    with Precedent("copy.db", create=True) as copy:
        fill(copy, *exported(kb))
        assert shown(copy) == {"acme/api"}
    kb.restrict("vault", None)
    run("ingest", "a")
    assert shown(kb) == {"acme/api", "acme/vault"}


@pytest.mark.parametrize("address", ["acme/*", "acme/vault"])
@pytest.mark.parametrize("is_fork", [False, True])
def test_files_of_a_repository_that_a_sync_found_private_are_hidden(site, kb, address, is_fork):
    site.create("acme/vault", private=True).flags["fork"] = is_fork
    fill(kb, said_in("acme/vault", project="notes"))
    kb.sync(address)
    fill(kb, said_in("acme/vault", 2))
    assert (shown(kb), kb.status().hidden, kb.status().sources) == (set(), ["acme/vault"], [])
    with pytest.raises(PrecedentError, match="hidden"):
        kb.ingest("records.jsonl", channels="C01")


@pytest.mark.parametrize("is_synced_first", [False, True])
def test_a_public_namesake_on_another_server_opens_no_private_export(site, kb, is_synced_first):
    site.create("acme/api").comments = {}
    if is_synced_first:
        kb.sync("acme/api")
    fill(kb, said_in("acme/api", host="git.example.org", private=True))
    kb.sync("acme/api")
    assert (shown(kb), kb.status().comments) == (set(), 1)


def test_restricted_mail_stays_closed_when_its_hidden_repository_turns_public(site, kb):
    web = site.create("acme/web")
    kb.sync("acme/web")
    web.private = True
    kb.sync()
    kb.restrict("notes", "C01", future=True)
    kb.ingest(write_records("a", [said_in("acme/web")]), project="notes")
    assert not kb.ask("remark in repository", viewer=Viewer("C01")).excerpts
    web.private = False
    kb.sync("acme/web", full=True)
    assert (shown(kb), shown(kb, "C01")) == (set(), {"notes"})


@pytest.mark.parametrize("everyone", [False, True])
def test_what_a_passing_fault_hid_comes_back_as_it_was(kb, monkeypatch, everyone):
    for name in ("GERRIT_USER", "GERRIT_PASSWORD"):
        monkeypatch.setenv(name, "made-up")
    with serving(Gerrit(), monkeypatch) as gerrit, Precedent() as kb:
        kb.sync(gerrit.project, everyone=everyone)
        gerrit.interfere = lambda request: not request.token and (403, "", {})
        assert (bool(kb.sync()[0].error), kb.status().hidden) == (True, ["tools/build"])
        gerrit.interfere = lambda request: None
        gerrit.requests.clear()
        assert (kb.sync()[0].error, kb.restrictions()) == (None, {"tools/build": []})
        assert bool(gerrit.requests[-1].token) == everyone


def test_a_private_review_is_closed_inside_an_open_repository(kb, run):
    fill(kb, said_in("acme/api", author="zed", path="deal.py"), said_in("acme/api", 2))
    fill(kb, said_in("acme/api", private="review", review_title="Keys of the merger"))
    fill(kb, said_in("acme/api", project="notes"))
    for viewer in (Viewer(), Viewer.operator()):
        answers = [kb.ask(q, viewer=viewer) for q in ("keys", "api#1", "from:zed", "path:deal.py")]
        assert [e.review for answer in answers for e in (*answer.excerpts, *answer.changes)] == [
            "#2"
        ]
    assert "zed" not in kb.ask("keys from:zeb", viewer=Viewer()).model_dump_json()
    projects = json.loads(run("status", "--json").out)["projects"]
    assert [(p["name"], p["comments"], p["hidden"]) for p in projects] == [
        ("acme/api", 1, False),
        ("acme/api (hidden reviews)", 3, True),
    ]
    kb.restrict("acme/*", "C01")
    assert shown(kb, "C01") == {"acme/api"}
    assert kb.forget(project="api").comments == 4
    assert b"merger" not in Path("precedent.db").read_bytes()


def test_a_viewers_projects_count_in_any_letter_case(kb):
    fill(kb, said_in("acme/api"))
    assert kb.ask("keys", projects=["ACME/Api"]).excerpts
    assert not kb.ask("keys", viewer=Viewer().within("acme/web"), projects=["acme/api"]).excerpts


def test_a_groups_channel_is_narrowed_by_a_longer_pattern_and_widened_by_no_pattern(site, kb):
    for name in ("acme/api", "acme/sec-1", "acme/vault"):
        site.create(name, private=name != "acme/api")
    kb.sync("acme/*", channels="C0ENG")
    kb.restrict("acme/sec-*", "C0SEC")
    site.create("acme/sec-2", private=True)
    kb.sync()
    assert kb.restrict("acme/*", "C0ALL").kept == ["acme/sec-1", "acme/sec-2", "acme/vault"]
    assert kb.restrictions() == {
        "acme/api": ["C0ALL"],
        "acme/sec-1": ["C0SEC"],
        "acme/sec-2": ["C0SEC"],
        "acme/vault": ["C0ENG"],
    }
    kb.sync("acme/*", channels="C0NEW")
    assert [kb.restrictions()[name] for name in ("acme/sec-1", "acme/vault")] == [
        ["C0SEC"],
        ["C0NEW"],
    ]


def test_a_name_given_in_advance_covers_a_repository_that_is_renamed_to_it(site, kb):
    kb.sync((repository := site.create("acme/old")).name)
    kb.restrict("acme/new", "C01", future=True)
    site.rename(repository, "acme/new")
    kb.sync()
    assert kb.restrictions()["acme/old"] == ["C01"]


@pytest.mark.parametrize("audience", [{"everyone": True}, {"channels": "C01"}])
def test_a_groups_audience_opens_no_other_repository_that_has_a_review_of_it(site, kb, audience):
    site.create("acme/api")
    fill(kb, said_in("other/vault", private=True))
    kb.ingest(write_records("a", [said_in("acme/web")]), project="other/vault")
    kb.sync("acme/*", **audience)
    assert kb.status().hidden == ["other/vault"]


@pytest.mark.parametrize("arrives_by", ["file", "sync"])
def test_a_short_name_given_in_advance_covers_the_project_that_arrives(site, kb, arrives_by):
    kb.restrict("vault", "C01", future=True)
    if arrives_by == "file":
        fill(kb, said_in("acme/vault"), said_in("acme/my-vault"))
    else:
        kb.sync(site.create("acme/vault").name, site.create("acme/my-vault").name)
    assert kb.restrictions() == {"acme/my-vault": [], "acme/vault": ["C01"], "vault": ["C01"]}


@pytest.mark.parametrize("name", ["acme/new", "new"])
def test_a_renamed_repository_goes_by_its_new_name_too(site, kb, name):
    kb.sync((repository := site.create("acme/old")).name)
    site.rename(repository, "acme/new")
    kb.sync()
    assert kb.restrict(name, "C01", future=True).projects == ["acme/old"]


@pytest.mark.parametrize("how", ["restrict", "in advance", "private", "channel"])
def test_closing_a_repository_takes_its_reviews_out_of_open_projects(kb, how):
    fill(kb, said_in("acme/vault", 2, project="notes"), said_in("other/vault", project="mail"))
    if how != "in advance":
        file = write_records("a", [said_in("acme/vault", private=how == "private" or None)])
        kb.ingest(file, channels="C01" if how == "channel" else ())
    if how in ("restrict", "in advance"):
        kb.restrict("acme/vault", "C01", future=True)
    assert shown(kb) == {"mail"}


def test_a_forgotten_repository_comes_back_under_no_other_project(kb):
    fill(kb, said_in("acme/vault"), said_in("acme/vault", 2, project="notes"))
    assert kb.forget(project="acme/vault").comments == 2
    namesake = said_in("acme/vault", host="git.example.org", project="elsewhere")
    fill(kb, said_in("acme/vault", 3, project="notes"), namesake)
    assert [comment["project"] for comment in exported(kb)] == ["elsewhere"]


@pytest.mark.parametrize(
    ("first", "second"), [("*-keys", "acme/db-*"), ("acme/*", "https://github.com/acme/*")]
)
def test_a_pattern_that_is_only_longer_takes_nothing_from_another(site, kb, first, second):
    kb.restrict(first, "C0FEW", future=True)
    kb.sync(site.create("acme/db-keys", private=True).name)
    assert kb.restrict(second, "C0ALL", future=True).kept == ["acme/db-keys"]
    assert kb.restrictions() == {"acme/db-keys": ["C0FEW"]}


@pytest.mark.parametrize("channel", [None, "C0ALL"])
def test_a_link_opens_no_project_that_has_other_repositories_reviews(kb, channel):
    kb.restrict("security", "C0FEW", future=True)
    mail = write_records("a", [said_in("acme/api"), said_in("acme/vault", 2)])
    kb.ingest(mail, project="security")
    with pytest.raises(PrecedentError, match="by itself: security"):
        kb.restrict("https://github.com/acme/api", channel)
    assert kb.restrictions() == {"security": ["C0FEW"]}


def test_lifting_a_pattern_lets_no_sync_read_restricted_branches(monkeypatch):
    for name in ("GERRIT_USER", "GERRIT_PASSWORD"):
        monkeypatch.setenv(name, "made-up")
    with serving(Gerrit(), monkeypatch) as gerrit, Precedent(create=True) as kb:
        kb.sync(gerrit.project)
        kb.restrict("tools/*", "C01")
        kb.restrict("tools/*", None)
        kb.sync()
        assert (kb.restrictions(), gerrit.requests[-1].token) == ({"tools/build": []}, None)


def add_secret_mail(kb, how="project"):
    """Stores a remark on acme/api#1 that is for C0FEW alone."""
    mail = said_in("acme/api", id="c7", project="security") | {"body": "An exploit is known"}
    if how == "project":
        kb.restrict("security", "C0FEW", future=True)
        kb.ingest(write_records("mail", [mail]), project="security")
    else:
        kb.ingest(write_records("mail", [mail]), channels="C0FEW")


def readers_of(kb, word):
    return [each for each in ("C0ENG", "C0FEW") if kb.ask(word, viewer=Viewer(each)).excerpts]


@pytest.mark.parametrize("how", ["project", "channel"])
@pytest.mark.parametrize("is_synced_first", [False, True])
def test_a_review_with_two_unrelated_audiences_shows_each_its_own(site, kb, how, is_synced_first):
    site.create("acme/api")
    if is_synced_first:
        kb.sync("acme/api", channels="C0ENG")
    add_secret_mail(kb, how)
    kb.sync("acme/api", channels="C0ENG", full=True)
    assert kb.ingest("mail").outcomes == {"unchanged": 1}
    assert (readers_of(kb, "exploit"), readers_of(kb, "remark")) == (["C0FEW"], ["C0ENG"])


@pytest.mark.parametrize("channels", [(), "C0ENG"])
@pytest.mark.parametrize("is_hidden_first", [False, True])
def test_a_hidden_review_returns_to_the_readers_that_each_part_had(
    site, kb, channels, is_hidden_first
):
    kb.sync(site.create("acme/api").name, channels=channels)
    steps = [add_secret_mail, lambda kb: fill(kb, said_in("acme/api", private="review"))]
    for step in reversed(steps) if is_hidden_first else steps:
        step(kb)
    assert readers_of(kb, "exploit") == readers_of(kb, "keys") == []
    kb.sync(full=True)
    assert (readers_of(kb, "exploit"), kb.status().hidden) == (["C0FEW"], [])


def test_restrict_names_the_projects_in_which_others_still_read_its_reviews(site, kb, run):
    kb.sync(site.create("acme/api").name)
    add_secret_mail(kb)
    out = run("restrict", "acme/api", "--channel", "C0ENG").out
    assert "Some of its reviews lie in security, whose readers still see them." in out


def test_a_hidden_project_flag_beats_a_restricted_repository(site, kb):
    kb.sync(site.create("acme/api").name, channels="C0ENG")
    fill(kb, said_in("acme/vault", private=True))
    kb.ingest(write_records("a", [said_in("acme/api")]), project="acme/vault")
    assert (readers_of(kb, "keys"), readers_of(kb, "remark")) == ([], ["C0ENG"])


@pytest.mark.parametrize("is_hidden_first", [False, True])
def test_a_restore_keeps_the_parts_of_a_hidden_review_apart(site, kb, is_hidden_first):
    kb.sync(site.create("acme/api").name, channels="C0ENG")
    add_secret_mail(kb)
    steps = [lambda: kb.backup("backup"), lambda: fill(kb, said_in("acme/api", private="review"))]
    for step in reversed(steps) if is_hidden_first else steps:
        step()
    kb.restore("backup")
    assert readers_of(kb, "exploit") == []
    kb.sync(full=True)
    assert (readers_of(kb, "exploit"), readers_of(kb, "remark")) == (["C0FEW"], ["C0ENG"])


def test_a_private_export_is_for_the_restricted_project_that_it_is_ingested_into(kb):
    fill(kb, said_in("acme/vault", private=True) | {"body": "The merger is near"})
    kb.restrict("security", "C0FEW", future=True)
    export = [said_in("acme/vault", number, private=True) for number in (1, 2)]
    export[0]["url"] += "0"
    kb.ingest(write_records("a", export), project="security")
    fill(kb, said_in("acme/vault", 2, url=f"{VAULT}/pull/2#c3") | {"body": "On the merger"})
    assert (readers_of(kb, "keys"), readers_of(kb, "merger")) == (["C0FEW"], [])
    assert kb.status().hidden == ["acme/vault"]


def test_a_private_record_hides_the_repository_in_its_link_whatever_project_it_names(kb):
    fill(kb, said_in("acme/web", project="notes"), said_in("acme/vault", project="notes"))
    fill(kb, said_in("acme/vault", 2, project="notes", private=True))
    fill(kb, said_in("acme/vault", 3))
    assert [(p.name, p.comments, p.hidden) for p in kb.status().projects] == [
        ("acme/vault", 3, True),
        ("notes", 1, False),
    ]
