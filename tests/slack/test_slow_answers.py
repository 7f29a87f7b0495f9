"""Slack while a language model takes its time."""

import threading

import pytest

from bot.chat.chat import MOST_WAITING_FOR_LLM
from bot.slack.views import delivery
from tests.support import fill, record, until
from tests.support.llm import language_model
from tests.support.slack import answering

pytestmark = pytest.mark.slow

POINTS = ["expires", "hides rows", "has no bound", "ignores locales", "leaks", "starts cold"]


@pytest.fixture
def llm(kb):
    """A model that picks the last two candidates, once `may_reply` is set."""
    fill(kb, *(record(f"This cache {point}.", author=f"dev{n}") for n, point in enumerate(POINTS)))
    with language_model() as model:
        model.may_reply = threading.Event()

        def pick(message):
            model.may_reply.wait(60)
            return [candidate["n"] for candidate in message["candidates"]][:-3:-1]

        model.picks = pick
        yield model
        model.may_reply.set()


@pytest.fixture
def slack(llm, monkeypatch):
    monkeypatch.setattr(delivery, "_PATIENCE_SECONDS", 0)
    with answering(**llm.environment() | {"PRECEDENT_LLM_SECONDS": "60"}) as running:
        yield running
        llm.may_reply.set()


def answer_after(slack, count):
    return until(lambda: [post for post in slack.posts[count:] if "This cache" in post.text])[0]


def test_in_a_direct_message_the_answer_replaces_the_sign_of_work(slack, llm):
    assert "Looking" in slack.say("cache").text
    llm.may_reply.set()
    answer = answer_after(slack, 1)
    assert (answer.method, answer.body["ts"], len(slack.posts)) == ("chat.update", "2.1", 2)


def test_a_thread_has_a_status_until_the_answer(slack, llm):
    slack.send("events_api", slack.event("cache", channel="CGENERAL", thread_ts="7.7"))
    until(lambda: slack.statuses)
    llm.may_reply.set()
    assert answer_after(slack, 0).is_open
    assert [(thread, bool(status)) for thread, status in slack.statuses] == [
        ("7.7", True),
        ("7.7", False),
    ]
    assert len(slack.posts) == 1


def test_where_slack_refuses_a_status_the_asker_gets_a_private_line(slack, llm):
    slack.faults["assistant.threads.setStatus"] = [404]
    sign = slack.say("cache", channel="CGENERAL", thread_ts="7.7")
    assert ("Looking" in sign.text, sign.is_open, sign.body["thread_ts"]) == (True, False, "7.7")
    llm.may_reply.set()
    assert answer_after(slack, 1).is_open


def test_more_share_and_home_neither_call_the_model_nor_reshuffle(slack, llm):
    sign = slack.slash("cache")
    assert ("Looking" in sign.text, sign.is_open) == (True, False)
    llm.may_reply.set()
    seen = answer_after(slack, 1)
    calls = len(llm.requests)
    assert slack.click(seen, "Share").text == "Shared by " + seen.text
    typed, clicked = slack.slash("more"), slack.click(seen, "More")
    assert typed.text == clicked.text
    assert "This cache" in clicked.text
    assert not any(point in seen.text and point in clicked.text for point in POINTS)
    slack.home()
    assert len(llm.requests) == calls


def test_askers_who_wait_for_the_model_hold_up_nobody(slack, llm):
    waiting = MOST_WAITING_FOR_LLM
    for number in range(waiting):
        slack.send("slash_commands", slack.command("cache", f"U{number}"))
    until(lambda: len(slack.posts) == waiting)
    local = slack.slash("cache")
    assert "This cache" in local.text
    assert "language model is busy" in local.text
    assert "This cache" in slack.click(local, "Thread").text
