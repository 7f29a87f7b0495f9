"""What is deleted, edited out or hidden on a forge goes, with no command."""

from datetime import UTC, datetime, timedelta

import pytest

from bot import Precedent
from bot.knowledge.following import provenance
from tests.support import database, exported, fill
from tests.support.forges import GitHub, days_later, is_on_disk, serving

pytestmark = pytest.mark.slow


@pytest.fixture
def forge(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with serving(GitHub(comments=3), monkeypatch) as forge, Precedent(create=True) as kb:
        forge.kb = kb
        forge.write("r901", 1, "The staging password is zebrafrost")
        kb.sync(forge.project)
        assert is_on_disk("zebrafrost")
        yield forge


def test_a_silent_deletion_goes_within_a_week(forge, monkeypatch):
    forge.requests.clear()
    forge.kb.sync()
    quiet_cost = len(forge.requests)
    before, first_check = len(exported(forge.kb)), forge.kb.status().oldest_check
    forge.delete("r901")
    days_later(monkeypatch, 6.5)
    forge.kb.sync()
    assert (len(exported(forge.kb)), is_on_disk("zebrafrost")) == (before - 1, False)
    assert forge.kb.status().oldest_check > first_check + timedelta(days=6)
    forge.requests.clear()
    forge.kb.sync()
    assert len(forge.requests) <= quiet_cost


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
    forge.delete("r901")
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
