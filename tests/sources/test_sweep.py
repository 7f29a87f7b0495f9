"""What is deleted, edited out or hidden on a forge goes, with no command."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from bot import Precedent, Viewer
from bot.knowledge.following import provenance
from tests.support import database, exported, fill
from tests.support.forges import Gerrit, GitHub, GitLab, serving

pytestmark = pytest.mark.slow

# A stand-in, a review in it, and ids for two new comments.
FORGES = {
    "GitHub": (lambda: GitHub(comments=3), 1, ["r901", "c902"]),
    "GitLab": (GitLab, 4, ["n901", "n902"]),
    "Gerrit": (Gerrit, 1, ["m901", "m902"]),
}


@pytest.fixture(params=FORGES)
def forge(request, monkeypatch):
    make, number, ids = FORGES[request.param]
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with serving(make(), monkeypatch) as forge, Precedent(create=True) as kb:
        forge.kb, forge.number, forge.ids = kb, number, ids
        forge.write(ids[0], number, "The staging password is zebrafrost")
        kb.sync(forge.project)
        assert is_quoted(kb, "zebrafrost")
        yield forge


def is_quoted(kb, word, viewer=Viewer()):  # noqa: B008
    return any(word in excerpt.text for excerpt in kb.ask(word, viewer=viewer).excerpts)


def is_on_disk(word):
    return any(word.encode() in file.read_bytes() for file in Path().glob("*.db*"))


def days_later(monkeypatch, days):
    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=days)

    monkeypatch.setattr(provenance, "datetime", Later)


@pytest.mark.parametrize("change", ["delete", "edit"])
def test_words_go_at_the_next_pass_in_which_their_review_is_active(forge, change):
    if change == "delete":
        forge.delete(forge.ids[0])
    else:
        forge.edit(forge.ids[0], "The staging password is gone")
    forge.write(forge.ids[1], forge.number, "I took my comment back")
    forge.kb.sync()
    forge.kb.backup("backup.db")
    assert not is_quoted(forge.kb, "zebrafrost", Viewer.operator())
    assert not is_on_disk("zebrafrost")


def test_a_silent_deletion_goes_within_a_week(forge, monkeypatch):
    forge.requests.clear()
    forge.kb.sync()
    quiet_cost = len(forge.requests)
    before, first_check = len(exported(forge.kb)), forge.kb.status().oldest_check
    forge.delete(forge.ids[0])
    days_later(monkeypatch, 6.5)
    forge.kb.sync()
    assert (len(exported(forge.kb)), is_on_disk("zebrafrost")) == (before - 1, False)
    assert forge.kb.status().oldest_check > first_check + timedelta(days=6)
    forge.requests.clear()
    forge.kb.sync()
    assert len(forge.requests) <= quiet_cost


def test_a_review_that_stays_out_of_sight_is_kept_but_not_shown(forge, monkeypatch):
    kb, before = forge.kb, exported(forge.kb)
    forge.hide(forge.number)
    days_later(monkeypatch, 6.5)
    shown = []
    for _ in range(4):
        kb.sync()
        shown.append(is_quoted(kb, "zebrafrost", Viewer.operator()))
    assert (shown, len(exported(kb))) == ([True, True, False, False], len(before))
    forge.show(forge.number)
    kb.sync()
    assert (exported(kb), kb.status().hidden, kb.sources()[0].set_aside) == (before, [], [])


def test_a_server_error_hides_and_removes_nothing(forge, monkeypatch):
    about_a_review = ("/pulls/", "/discussions", "/comments")
    forge.interfere = lambda r: any(p in r.path for p in about_a_review) and (503, {}, {})
    days_later(monkeypatch, 6.5)
    for _ in range(4):
        forge.kb.sync()
    assert is_quoted(forge.kb, "zebrafrost")


@pytest.fixture
def many(monkeypatch):
    with serving(GitHub(pulls=60, comments=60), monkeypatch) as hub, Precedent(create=True) as kb:
        kb.sync(hub.project)
        hub.kb = kb
        yield hub


def swept(hub):
    hub.requests.clear()
    hub.kb.sync()
    return sum(request.path.endswith("/reviews") for request in hub.requests)


def test_the_sweep_is_spread_over_the_week_and_misses_no_review(many, monkeypatch):
    counts = []
    for day in range(7):
        days_later(monkeypatch, day)
        counts.append(swept(many))
    assert (counts[0], sum(counts)) == (0, 60)
    assert max(counts) <= 15


def test_the_sweep_stops_at_its_share_of_the_allowance_and_status_says_so(many, run):
    def metered(request):
        meter = {"limit": 100, "remaining": 100 - len(many.requests), "reset": 2**32}
        reply = GitHub.__call__(unmetered, request)
        _, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
        return 200, body, headers | {f"X-RateLimit-{key}": n for key, n in meter.items()}

    unmetered = GitHub(pulls=60, comments=60)
    many.interfere = metered
    long_ago = f"{datetime.now(UTC) - timedelta(days=9):%Y-%m-%dT%H:%M:%S}.000000Z"
    database(many.kb).execute("UPDATE reviews SET check_due_at = ?1, checked_at = ?1", long_ago)
    assert 10 < swept(many) < 20
    assert (len(many.requests), many.kb.sources()[0].last_error) == (70, None)
    out = run("status").out
    assert "Oldest check for deleted comments: 9 days ago" in out
    assert "over a day behind" in out


def test_a_review_that_is_gone_for_good_stops_costing_requests(many, monkeypatch):
    many.hide(1)
    days_later(monkeypatch, 6.5)
    for _ in range(provenance.MISSES_UNTIL_LEFT_TO_SWEEP):
        many.kb.sync()
    many.requests.clear()
    many.kb.sync()
    assert not [request for request in many.requests if request.path.endswith("/pulls/1")]
    assert many.kb.sources()[0].set_aside == []
    many.show(1)
    days_later(monkeypatch, 13)
    many.kb.sync()
    assert many.kb.status().hidden == []


def test_what_was_deleted_while_it_was_not_followed_goes_too(forge):
    forge.kb.unfollow("*")
    forge.delete(forge.ids[0])
    forge.kb.sync(forge.project)
    assert not is_on_disk("zebrafrost")


def mail_about(comment):
    return comment | {"id": None, "updated_at": None, "body": "The password is zebrafrost"}


def test_words_that_only_a_mail_still_had_leave_the_file(monkeypatch):
    with serving(GitHub(comments=3), monkeypatch) as hub, Precedent(create=True) as kb:
        with Precedent("other.sqlite", create=True) as other:
            other.sync(hub.project)
            fill(kb, mail_about(exported(other)[0]))
        assert kb.sync(hub.project)[0].outcomes["updated"] == 1
        assert not is_on_disk("zebrafrost")


@pytest.mark.parametrize("how", ["delete", "forget"])
def test_a_mail_from_before_an_edit_brings_no_removed_comment_back(monkeypatch, how):
    with serving(GitHub(comments=3), monkeypatch) as hub, Precedent(create=True) as kb:
        kb.sync(hub.project)
        comment = exported(kb)[0]
        if how == "delete":
            hub.delete(comment["id"])
            kb.sync(full=True)
        else:
            kb.forget(comment=comment["id"])
        assert fill(kb, mail_about(comment)).outcomes == {"kept out": 1}
