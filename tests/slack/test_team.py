"""What a team tells the bot: defaults, handles, marks and feedback."""

import pytest

from bot.knowledge.file.marks import load_marks
from tests.support import database, fill, record, state
from tests.support.slack import Slack, answering

pytestmark = pytest.mark.slow


@pytest.fixture
def slack(kb):
    fill(
        kb,
        record("Give each cache an expiry.", author="mira-k", id="expiry"),
        record("Never cache a rendered page.", author="oskar", project="acme/web"),
        record("Debounce the search box.", author="oskar", project="acme/web"),
        record("Avoid mutable default arguments.", author="lena"),
        record("I am confused by this flag.", author="lena"),
        record("Seal the cache of keys.", author="spy", project="acme/vault"),
    )
    kb.restrict("acme/vault", "CSECRET")
    slack = Slack()
    slack.users["UOSKAR"] = {"team_id": "T1", "name": "o.v", "profile": {"display_name": "Oskar"}}
    slack.users["UMIA"] = {"team_id": "T1", "name": "mia"}
    slack.users["UTWO"] = {"team_id": "T1", "name": "lena", "profile": {"display_name": "oskar"}}
    with answering(slack=slack, PRECEDENT_MAINTAINERS="UX, UMIA") as running:
        yield running
    assert "failed" not in running.log()


def test_a_default_is_searched_first_and_one_click_searches_everywhere(slack):
    assert "search acme/web first" in slack.slash("default web", "UBEN").text
    post = slack.slash("cache")
    assert "Searched acme/web first" in post.text
    assert ("rendered page" in post.text, "expiry" in post.text) == (True, False)
    assert "expiry" not in slack.click(post, "Share").text
    assert "expiry" in slack.click(post, "Search everywhere").text
    assert "expiry" in slack.slash("only from mira-k").text
    assert "searched everywhere" in slack.slash("mutable arguments").text
    assert "default" not in slack.slash("cache project:acme/api").text
    assert "expiry" in slack.slash("cache", channel="COTHER").text
    slack.slash("default everywhere")
    assert "Search everywhere" not in slack.slash("cache").labels


def test_a_default_neither_widens_nor_names_what_is_hidden(slack, kb):
    assert "first" not in slack.slash("default acme/vault", "UBEN").text
    assert state(kb).default_projects("CGENERAL") == []
    assert not slack.say("<@UBOT> default acme/vault, acme/web", channel="CGENERAL").is_open
    assert "Seal" in slack.slash("cache").text
    posts = [slack.slash(text, "UBEN") for text in ("cache", "mutable arguments")]
    posts += [slack.say("<@UBOT> cache", channel="CGENERAL"), slack.slash("keys", "UBEN")]
    assert not any("vault" in str(post.body) or "Seal" in post.text for post in posts)


@pytest.mark.parametrize(
    ("text", "found"), [("default arguments", "mutable"), ("i am confused", "by this flag")]
)
def test_a_command_without_a_known_name_is_a_question(slack, text, found):
    assert found in slack.slash(text).text


def test_a_mention_is_matched_to_a_handle_or_asked_about(slack):
    post = slack.slash("what did <@UOSKAR|o.v> say about cache?")
    assert ("rendered page" in post.text, "expiry" in post.text) == (True, False)
    for user, name in (("UMIA", "mia"), ("UTWO", "oskar")):
        asked = slack.say(f"what did <@{user}> say about cache?", "UBEN", "CGENERAL")
        assert f"which reviewer {name} is" in asked.text
        assert not asked.of_type("user")
    copied = slack.say("cache cc <@UMIA>", "UBEN")
    assert copied.text == slack.say("cache", "UBEN").text


@pytest.mark.parametrize(
    "question",
    ["what did I say about cache?", "my comments on cache", "cache from:me", "cache, by me"],
)
def test_the_asker_is_known_by_name_or_by_i_am(slack, question):
    assert "i am HANDLE" in slack.say(question).text
    assert "you are mira-k" in slack.say("I’m @Mira-K").text
    for text, mine, other in (
        (slack.say(question).text, "expiry", "rendered page"),
        (slack.say(question, "UOSKAR").text, "rendered page", "expiry"),
    ):
        assert (mine in text, other in text) == (True, False)
    slack.say("i am nobody")
    assert "i am HANDLE" in slack.say(question).text


def test_i_is_no_reviewer_in_an_ordinary_question(slack):
    assert "expiry" in slack.say("should I cache?").text


def test_a_handle_gives_no_rights_and_a_hidden_one_is_not_named(slack):
    assert "you are" not in slack.say("i am spy", "UBEN").text
    assert "you are spy" in slack.say("i am spy").text
    assert "spy" not in slack.say("what did <@UMIA> say about cache?", "UBEN").text
    assert "spy" not in slack.say("<@UBOT> what did I say about cache?", channel="CGENERAL").text


def test_only_a_maintainer_marks_a_remark(slack, kb):
    def marks():
        return [(mark.standing, mark.by) for mark in load_marks(database(kb)).values()]

    answer = slack.slash("cache expiry")
    assert slack.click(answer, "Thread", "UBEN").labels == ["Share", "Copy as Markdown"]
    thread = slack.click(answer, "Thread")
    assert "Only a maintainer" in slack.click(thread, "Mark as the rule", "UBEN").text
    assert marks() == []
    slack.click(thread, "Mark as the rule")
    assert marks() == [("rule", "mia")]
    assert "expiry" in kb.recurring().excerpts[0].text
    slack.click(thread, "Mark as outdated")
    assert marks() == [("outdated", "mia")]
    slack.click(thread, "Clear the mark")
    assert marks() == []
    hidden = slack.click(slack.slash("seal keys"), "Thread")
    assert "no longer available" in slack.click(hidden, "Mark as the rule", "UX").text


def test_a_remark_is_copied_as_markdown_only_by_who_may_see_it(slack, kb):
    thread = slack.click(slack.slash("seal keys"), "Thread")
    copy = slack.click(thread, "Copy as Markdown")
    assert not copy.is_open
    assert "> Seal the cache of keys." in copy.text
    assert f"]({kb.ask('seal').excerpts[0].url})" in copy.text
    assert "no longer available" in slack.click(thread, "Copy as Markdown", "UBEN").text


def test_questions_and_votes_are_counted_and_a_question_is_kept_only_by_consent(slack, kb):
    found, nothing = slack.slash("cache"), slack.say("kafka rebalancing", "UBEN")
    slack.slash("help")
    for user in ("UMIA", "UMIA", "UIDA"):
        slack.click(found, "Helpful", user)
    slack.click(nothing, "Helpful", "UBEN")
    offer = slack.click(nothing, "Not helpful", "UBEN")
    usage = kb.usage()
    assert (usage.questions, usage.unanswered, usage.helpful, usage.not_helpful) == (2, 1, 2, 1)
    assert not usage.passed_on
    for _ in range(2):
        slack.click(offer, "Pass the question on", "UBEN")
    assert [(p.question, p.times) for p in kb.usage().passed_on] == [("kafka rebalancing", 1)]
