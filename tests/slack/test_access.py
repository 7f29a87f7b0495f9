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
