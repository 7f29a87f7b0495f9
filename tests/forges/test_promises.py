"""What holds for every forge. A forge joins with a file in `stand_ins/`."""

import itertools
import logging
import time
from contextlib import closing
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote

import pytest

from bot import Precedent, Viewer, links
from bot.errors import NotFoundError, PrecedentError
from bot.forges.addresses import forge_for
from bot.jobs.changes import fetch_change
from bot.service.doctor import _check_sources
from bot.settings.servers import with_number
from bot.text.diffs import files_in
from tests.forges.stand_in import credentials_in, serving
from tests.forges.world import BOT, DIFF, LINES, PATH
from tests.support import texts
from tests.support.forges import CUT, days_later, is_on_disk, server

STAND_INS = {
    path.stem: import_module(f"tests.forges.stand_ins.{path.stem}").Server
    for path in sorted(Path(__file__).with_name("stand_ins").glob("*.py"))
}
TEAM = Viewer(channels=frozenset({"C0TEAM"}))
RULE = "# Names\n\nName every test after what it proves, and never after quokkas.\n"
RATE_LIMIT = (429, "Too many requests", {"Retry-After": 77})


@pytest.fixture(scope="module")
def elsewhere():
    with server(lambda request: {}) as running:
        yield running


@pytest.fixture(params=STAND_INS, autouse=True)
def forge(request, monkeypatch, elsewhere, caplog):
    """In every test, no other server is asked, and the token is neither logged nor stored."""
    forge = STAND_INS[request.param]()
    forge.elsewhere, forge.waits, token = elsewhere.url, [], forge.token
    monkeypatch.setattr(time, "sleep", forge.waits.append)
    caplog.set_level(logging.INFO)
    elsewhere.requests.clear()
    with serving(forge, monkeypatch):
        yield forge
    assert elsewhere.requests == []
    assert not any(token in record.getMessage() for record in caplog.get_records("call"))
    assert not is_on_disk(token)


@pytest.fixture
def world(forge):
    return forge.world


def sync(kb, *addresses, **options):
    reports = kb.sync(*addresses, **options)
    assert [report.error for report in reports if report.error] == []
    assert [source.set_aside for source in kb.sources() if source.set_aside] == []
    return reports


def stored(kb):
    return sorted(
        comment.body for comment in kb.export() if comment.author != BOT and not comment.is_bot
    )


def said_in(*repositories):
    reviews = [review for repository in repositories for review in repository.reviews]
    return sorted(c.body for review in reviews for c in review.published if c.author != BOT)


def is_quoted(kb, word, viewer=Viewer()):  # noqa: B008
    return any(word in text for text in texts(kb.ask(word, viewer=viewer)))


def token_setting(forge):
    return next(name for name, value in forge.settings().items() if value == forge.token)


def test_a_comment_has_its_place_code_thread_link_and_review(forge, world, kb):
    sync(kb, forge.link(world.api))
    assert stored(kb) == said_in(world.api)
    by_body = {comment.body: comment for comment in kb.export()}
    described = {c.review_title: c.review_description for c in kb.export() if c.review_description}
    for review in world.api.reviews:
        assert described[review.title] == review.description
        for said in review.published:
            got = by_body.get(said.body)
            if said.author == BOT:
                assert "bots" in forge.lacks or got.is_bot
                continue
            assert (got.author, got.created_at) == (said.author, said.created_at)
            assert (got.url, got.review_url) == (
                forge.comment_link(said),
                forge.review_link(review),
            )
            assert got.review_title == review.title
            assert (got.review_author, got.review_state) == (review.author, review.state)
            assert got.review_closed_at == review.closed_at or review.state != "merged"
            assert (got.path, got.line) == (said.line and PATH, said.line)
            assert got.last_code_line().lstrip("+") == (LINES[said.line - 1] if said.line else "")
            if "replies" not in forge.lacks:
                assert got.reply_to == (said.parent and by_body[said.parent.body].id)


def test_what_is_new_arrives_once(forge, world, kb):
    merged, _, still_open = world.api.reviews
    sync(kb, forge.review_link(merged))
    world.write(still_open, "One more thought.")
    world.close(still_open, "merged")
    world.write(world.open(world.api, "Drop the flag"), "Say why in the message.", line=3)
    assert sync(kb)[0].outcomes["new"] == 2
    assert stored(kb) == said_in(world.api)
    assert {c.review_state for c in kb.export() if c.review_title == still_open.title} == {"merged"}
    assert set(+sync(kb)[0].outcomes) <= {"unchanged"}


def test_a_group_is_one_link_and_takes_in_new_repositories(forge, world, kb):
    del world.api.all_reviews[:2]
    world.repositories.remove(world.web)
    sync(kb, forge.group_link("acme"))
    assert stored(kb) == said_in(world.api)
    assert ["vault" in name for name in kb.status().groups[0].waiting] == [True]
    world.repositories.append(world.web)
    world.write(world.api.reviews[-1], "One more thought.")
    sync(kb)
    assert stored(kb) == said_in(world.api, world.web)


def test_a_whole_server_is_one_link(forge, world, kb):
    world.repositories.remove(world.api)
    sync(kb, forge.server_link())
    assert stored(kb) == said_in(world.web, world.tool)
    sync(kb, forge.server_link(), channels="C0TEAM")
    assert stored(kb) == said_in(*world.repositories)
    assert (is_quoted(kb, "vault"), is_quoted(kb, "vault", TEAM)) == (False, True)
    kb.unfollow(forge.server_link())
    assert kb.sources() == []


def test_a_private_repository_is_closed_until_it_has_an_audience(forge, world, kb):
    assert "private" in kb.sync(forge.link(world.vault))[0].error
    assert (stored(kb), kb.sources()) == ([], [])
    sync(kb, forge.link(world.vault), channels="C0TEAM")
    assert (is_quoted(kb, "vault"), is_quoted(kb, "vault", TEAM)) == (False, True)


def test_a_repository_that_turns_private_is_hidden_at_the_next_pass(forge, world, kb):
    sync(kb, forge.link(world.web))
    assert is_quoted(kb, "web")
    world.web.is_private = True
    kb.sync()
    assert not is_quoted(kb, "web")


def test_rate_limits_and_passing_faults_are_waited_out(forge, world, kb):
    faults = itertools.cycle(
        [RATE_LIMIT, None, (408, "", {}), None, CUT, None, (502, "", {}), None]
    )
    forge.interfere = lambda request: next(faults)
    sync(kb, forge.link(world.api))
    assert (stored(kb), max(forge.waits) >= 77) == (said_in(world.api), True)


class Crash(BaseException):
    pass


def test_a_sync_goes_on_after_a_crash(forge, world, kb, monkeypatch):
    def crash(seconds):
        if seconds >= 77:
            raise Crash

    for number in range(3):
        review = world.open(world.web, "Tidy more")
        world.write(review, f"Remark {number}.", line=3)
        world.close(review, "merged")
    with Precedent("whole.db", create=True) as undisturbed:
        sync(undisturbed, forge.link(world.web))
    whole = len(forge.requests)
    monkeypatch.setattr(time, "sleep", crash)
    forge.interfere = lambda request: len(forge.requests) > allowed and RATE_LIMIT
    # Each attempt gets further. Only if it keeps what it has read does it need fewer requests.
    for allowed in range(2, whole):  # noqa: B007
        forge.requests.clear()
        try:
            sync(kb, forge.link(world.web))
            break
        except Crash:
            continue
    else:
        pytest.fail("It starts over each time.")
    assert stored(kb) == said_in(world.web)


def test_the_sweep_finds_silent_edits_and_deletions_within_a_week(forge, world, kb, monkeypatch):
    sync(kb, forge.link(world.api))
    merged, _, still_open = world.api.reviews
    world.edit(merged.comments[2], "Please keep the migration.")
    world.delete(merged.comments[3])
    world.delete(still_open.comments[0])
    days_later(monkeypatch, 6.5)
    sync(kb)
    assert (stored(kb), is_on_disk("zebrafrost")) == (said_in(world.api), False)


def test_words_go_at_the_next_pass_in_which_their_review_is_active(forge, world, kb):
    world.web.reviews[0].comments[0].body = "The staging word is zebrafrost."
    review = world.web.reviews[0]
    edited = world.write(review, "I said zebrafrost too.", line=3)
    sync(kb, forge.link(world.web))
    world.delete(review.comments[0])
    world.edit(edited, "I said nothing.")
    world.write(review, "We took that back.")
    sync(kb)
    kb.backup("backup.db")
    assert (stored(kb), is_on_disk("zebrafrost")) == (said_in(world.web), False)


def test_a_review_that_stays_out_of_sight_is_kept_but_not_shown(forge, world, kb, monkeypatch):
    world.web.reviews[0].comments[0].body = "The staging word is zebrafrost."
    sync(kb, forge.link(world.web))
    before, review = list(kb.export()), world.web.reviews[-1]
    review.is_hidden = True
    days_later(monkeypatch, 6.5)
    for _ in range(3):
        assert is_quoted(kb, "zebrafrost")
        kb.sync()
    assert (is_quoted(kb, "zebrafrost"), len(list(kb.export()))) == (False, len(before))
    review.is_hidden = False
    sync(kb)
    assert (list(kb.export()), is_quoted(kb, "zebrafrost")) == (before, True)


def test_what_is_forgotten_stays_out_until_it_is_let_in_again(forge, world, kb):
    sync(kb, forge.link(world.web))
    link = forge.review_link(world.web.reviews[0])
    kb.forget(review=link)
    sync(kb, full=True)
    assert stored(kb) == []
    kb.undo_forget(review=link)
    sync(kb)
    assert stored(kb) == said_in(world.web)


def test_a_server_that_fails_from_any_request_on_removes_nothing(forge, world, kb):
    sync(kb, forge.link(world.web))
    faults = itertools.cycle([(404, {}, {}), (200, "<html>", {}), (503, "", {})])
    forge.interfere = lambda request: len(forge.requests) > allowed and fault
    for allowed, fault in zip(range(1, len(forge.requests), 2), faults, strict=False):  # noqa: B007
        forge.requests.clear()
        kb.sync(full=True)
        assert stored(kb) == said_in(world.web)
    forge.interfere = lambda request: None
    sync(kb)
    assert is_quoted(kb, "web")


def test_a_review_is_checked_by_its_link_for_those_who_may_see_it(forge, world, kb):
    sync(kb, forge.link(world.web))
    sync(kb, forge.link(world.vault), channels="C0TEAM")
    link = forge.review_link(world.web.reviews[-1])
    (file,), _, project = fetch_change(link, Viewer(), kb._knowledge, kb.settings)
    (expected,) = files_in(DIFF)
    assert (file.path, file.hunks[-1][-1]) == (PATH, expected.hunks[-1][-1])
    assert project == kb.sources()[0].project
    closed = forge.review_link(world.vault.reviews[0])
    assert kb.check(closed, viewer=TEAM).subject == "1 file"
    forge.requests.clear()
    for link in (closed, forge.review_link(world.tool.reviews[0])):
        with pytest.raises(NotFoundError):
            kb.check(link, viewer=Viewer())
    assert forge.requests == [] or not links.review_in(closed).repository
    assert kb.check(forge.review_link(world.tool.reviews[0])).subject == "1 file"


def test_written_guides_are_kept_current_and_have_their_repositorys_audience(forge, world, kb):
    def guides():
        return {guide.title: guide for guide in kb.guides(TEAM)}

    files = world.vault.files = {"CONTRIBUTING.md": RULE, "docs/style-guide.md": RULE, PATH: "pass"}
    sync(kb, forge.link(world.vault), channels="C0TEAM")
    assert (guides().keys(), kb.guides(Viewer())) == (files.keys() - {PATH}, [])
    for path, guide in guides().items():
        assert world.vault.commit in guide.url and path in unquote(guide.url)
        assert "guide dates" in forge.lacks or guide.updated_at == world.vault.files_changed_at
    del files["docs/style-guide.md"]
    files["CONTRIBUTING.md"] = RULE.replace("quokkas", "wombats")
    sync(kb)
    assert (list(guides()), is_on_disk("wombats"), is_on_disk("quokkas")) == (
        ["CONTRIBUTING.md"],
        True,
        False,
    )


def test_doctor_names_the_least_access_when_reviews_are_forbidden(forge, world, kb):
    sync(kb, forge.link(world.web))
    assert {check.is_well for check in _check_sources(kb)} == {True}
    forge.requests.clear()
    reader = forge_for(forge.link(world.web), kb.settings)
    with closing(reader.api):
        reader.describe()
    allowed = {request.path for request in forge.requests}
    forge.interfere = lambda request: request.path not in allowed and (403, {}, {})
    check = next(_check_sources(kb))
    assert not check.is_well
    assert token_setting(forge) in check.finding and reader.least_access in check.finding


def test_a_refusal_names_the_setting_and_not_the_token(forge, world, kb):
    sync(kb, forge.link(world.vault), everyone=True)
    setting, token, forge.token = token_setting(forge), forge.token, "another"
    for reply in (None, (401, {"message": f"{token} is wrong"}, {})):
        forge.interfere = lambda request, reply=reply: reply
        said = [kb.sync()[0].error, next(_check_sources(kb)).finding]
        with pytest.raises(PrecedentError) as refused:
            kb.check(forge.review_link(world.vault.reviews[0]))
        assert all(setting in each and token not in each for each in [*said, str(refused.value)])


def test_a_redirect_to_another_server_is_not_followed(forge, world, kb):
    sync(kb, forge.link(world.web))
    forge.interfere = lambda request: (307, "", {"Location": forge.elsewhere + request.path})
    assert kb.sync()[0].error and not next(_check_sources(kb)).is_well
    with pytest.raises(PrecedentError):
        kb.check(forge.review_link(world.web.reviews[0]))


def test_two_servers_of_a_kind_each_get_their_own_token_alone(forge, world, monkeypatch):
    if "second server" in forge.lacks:
        pytest.skip(forge.lacks["second server"])
    second = type(forge)(token="second-token-9876543210")
    second.world.vault.reviews[0].comments[0].body = "Keep the annex small."
    with (
        serving(second, monkeypatch, lambda name: with_number(name, "2")),
        Precedent(create=True) as kb,
    ):
        sync(kb, forge.link(world.vault), everyone=True)
        sync(kb, second.link(second.world.vault), channels="C0TEAM")
        kb.check(second.review_link(second.world.vault.reviews[0]))
        assert {check.is_well for check in _check_sources(kb)} == {True}
        assert stored(kb) == said_in(world.vault, second.world.vault)
        assert (is_quoted(kb, "vault"), is_quoted(kb, "annex")) == (True, False)
    for one, other in itertools.permutations([forge, second]):
        assert not any(other.token in credentials_in(request) for request in one.requests)
