"""Who may ask, and which projects they see."""

import pytest

from tests.support import fill, record
from tests.support.slack import Slack, answering

pytestmark = pytest.mark.slow

WORKSPACE = {"team_id": "T1", "enterprise_id": "E1"}
ORGANISATION = {"team_id": "E1", "enterprise_id": "E1", "is_enterprise_install": True}
SISTER = {"team_id": "T2", "enterprise_user": {"enterprise_id": "E1", "teams": ["T2"]}}


@pytest.fixture(autouse=True)
def advice(kb):
    fill(kb, record("Open advice on caching"), record("Hidden advice on caching", project="a/b"))


@pytest.mark.parametrize(
    ("installation", "settings", "user", "refusal"),
    [
        (WORKSPACE, {}, {"teams": ["T2", "T1"]}, None),
        (WORKSPACE, {}, {"team_id": "T2", "enterprise_user": {"teams": ["T1", "T2"]}}, None),
        (WORKSPACE, {}, {"enterprise_id": "E1"}, None),
        (WORKSPACE, {}, {"team_id": "E1", "enterprise_user": {"teams": ["T1"]}}, None),
        (WORKSPACE, {}, SISTER, "in another workspace"),
        (WORKSPACE, {"PRECEDENT_ALLOW_ORGANISATION": "1"}, SISTER, None),
        (ORGANISATION, {}, SISTER, None),
        (ORGANISATION, {}, SISTER | {"is_restricted": True}, "a guest"),
        (ORGANISATION, {}, {"team_id": "T9"}, "from another organisation"),
        (WORKSPACE, {}, {"enterprise_id": "E2", "teams": ["T9"]}, "from another organisation"),
        (WORKSPACE, {}, {"teams": ["T1"], "deleted": True}, "a deactivated"),
        (WORKSPACE, {"PRECEDENT_ALLOW_OUTSIDERS": "1"}, {"name": "x"}, "Slack did not name"),
        ({"team_id": "T1"}, {}, {"enterprise_id": "E2"}, "from another organisation"),
    ],
)
def test_enterprise_grid_records(installation, settings, user, refusal):
    slack = Slack()
    slack.installation, slack.users["UGRID"] = installation, user
    with answering(slack=slack, **settings):
        text = slack.slash("caching", "UGRID").text
    assert ("Open advice" in text) == (refusal is None)
    assert refusal is None or f"refused ({refusal}" in slack.log()


def test_a_setting_lets_guests_in_and_a_failed_look_up_hides_a_project(kb):
    kb.restrict("a/b", "CUNKNOWN")
    with answering(PRECEDENT_ALLOW_GUESTS="true") as slack:
        text = slack.slash("caching", "UGUEST").text
        assert "Open advice" in text
        assert "Hidden" not in text
        assert "Sorry" in slack.say("caching", "UOUTSIDER").text


def test_a_project_is_open_to_the_members_of_any_of_its_channels(kb):
    kb.restrict("a/b", ["CUNKNOWN", "CSECRET", "CAUDIT"])
    with answering() as slack:
        assert "Hidden" in slack.slash("caching", "UMIA").text
        assert "Hidden" in slack.slash("caching", "UIDA").text
        assert "Hidden" not in slack.slash("caching", "UBEN").text
        assert "Hidden" in slack.say("caching", "UIDA", "CAUDIT").text
        assert "Hidden" not in slack.say("caching", "UIDA", "CGENERAL").text


def test_share_first_shows_the_asker_a_page_that_differs_for_the_channel(kb):
    remarks = ["Expire it hourly", "Bound its size", "Mind the locale", "Split by tenant"]
    remarks += ["Warm it at boot", "Count the misses"]
    fill(
        kb,
        *(record(text, author="eve", created_at=f"202{n}-01-01") for n, text in enumerate(remarks)),
    )
    fill(kb, record("Rotate the keys", author="eve", created_at="2026-01-01", project="a/b"))
    kb.restrict("a/b", "CSECRET")
    with answering() as slack:
        second_page = slack.click(slack.slash("from:eve"), "More")
        offer = slack.click(second_page, "Share")
        assert not offer.is_open
        assert "Not shared yet" in offer.text
        shared = slack.click(offer, "Share")
    assert shared.is_open
    assert "Not shared yet" not in shared.text
    assert [text for text in remarks if text in shared.text] == remarks[:3]


def crowd(slack, size):
    """Fills the workspace and CGENERAL with this many full members."""
    slack.members["CGENERAL"] = [f"U{number}" for number in range(size)]
    slack.users |= {user: {"team_id": "T1"} for user in slack.members["CGENERAL"]}


@pytest.mark.parametrize("size", [2, 1200])
@pytest.mark.parametrize(
    ("reader", "settings", "why"),
    [
        ({"team_id": "T1", "is_restricted": True}, {}, "has a guest"),
        ({"team_id": "T1", "is_restricted": True}, {"PRECEDENT_ALLOW_GUESTS": "1"}, None),
        ({"team_id": "T1", "is_restricted": True, "deleted": True}, {}, None),
        ({"team_id": "T9", "is_bot": True}, {}, None),
        ({"team_id": "T9"}, {}, "another organisation"),
        (SISTER, {}, "another workspace"),
        (None, {}, "could not check"),
    ],
)
def test_an_open_post_is_read_only_by_people_who_may_ask(reader, settings, why, size):
    slack = Slack()
    slack.installation, slack.users["UREADER"] = WORKSPACE, reader
    crowd(slack, size)
    with answering(slack=slack, **settings):
        assert slack.say("caching", channel="CGENERAL").is_open
        slack.members["CGENERAL"].append("UREADER")
        mention = slack.say("caching", channel="CGENERAL")
        thread = slack.click(mention, "Thread")
        shares = [slack.click(post, "Share") for post in (slack.slash("caching"), thread)]
    assert "Open advice" in mention.text
    for post in (mention, *shares):
        assert post.is_open == (why is None)
        assert why is None or why in post.text


def test_a_channel_of_thousands_costs_a_few_requests():
    slack = Slack()
    crowd(slack, 5000)
    with answering(slack=slack):
        assert all(slack.say("caching", channel="CGENERAL").is_open for _ in range(3))
    listings = [slack.calls.count(name) for name in ("conversations.members", "users.list")]
    assert (listings, slack.calls.count("users.info")) == ([6, 6], 1)


@pytest.mark.parametrize("method", ["conversations.members", "users.list"])
def test_a_channel_whose_readers_cannot_be_listed_is_closed(method):
    slack = Slack()
    crowd(slack, 50)
    slack.faults[method] = [503]
    with answering(slack=slack):
        post = slack.say("caching", channel="CGENERAL")
    assert (post.is_open, "could not check" in post.text) == (False, True)


@pytest.mark.parametrize("installation", [WORKSPACE, ORGANISATION])
def test_membership_is_one_request_however_many_channels_restrict(kb, installation):
    slack = Slack()
    slack.installation = installation
    slack.users["UMIA"] = {"team_id": "T1", "enterprise_id": "E1"}
    slack.members = {f"C{number:03}": ["UIDA"] for number in range(500)} | {"C499": ["UMIA"]}
    kb.restrict("a/b", list(slack.members))
    with answering(slack=slack):
        assert all("Hidden" in slack.slash("caching").text for _ in range(2))
    assert [call for call in slack.calls if "conversations" in call] == ["users.conversations"]


def test_a_failed_look_up_of_membership_hides_the_project(kb):
    kb.restrict("a/b", "CSECRET")
    with answering() as slack:
        slack.faults["users.conversations"] = [503]
        assert "Hidden" not in slack.slash("caching").text
        assert "Hidden" in slack.slash("caching").text
