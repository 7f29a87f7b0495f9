"""One running bot, asked as people would ask it."""

import time

import pytest

from bot import Precedent
from tests.support import SAMPLE, record, until, write_records
from tests.support.slack import BOT_TOKEN, answering, links

HOSTILE = "<!channel> @here <@U1> ping: std::map<a, b> and *p = *q and __init__ is hostile"


@pytest.fixture(scope="module")
def knowledge_base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bot")
    advice = [
        "must expire hourly",
        "hides stale rows",
        "needs a size bound",
        "ignores the locale",
        "leaks across tenants",
    ]
    records = [
        *(
            record(
                f"This cache {point}.",
                author=f"dev{n}",
                created_at=f"202{n}-02-01",
                path=f"src/p{n}/a.py",
            )
            for n, point in enumerate(advice)
        ),
        record(HOSTILE),
        record(
            "An enormous remark " + "and more " * 8000,
            review=9,
            id="big",
            code="x" * 9000,
            author="a" * 5000,
        ),
        *(record(f"Reply {n}: " + "word " * 150, review=9, reply_to="big") for n in range(60)),
        record("Rotate the zeppelin keys monthly.", project="acme/vault", author="spy"),
        record("Escrow needs two signers.", project="acme/vault", author="zed"),
        record("Wrap the upload call in a jittered backoff.", author="uma"),
    ]
    with Precedent(folder / "precedent.db", create=True) as precedent:
        precedent.ingest(SAMPLE, write_records(folder / "more.jsonl", records))
        precedent.restrict("acme/vault", "CSECRET")
    return folder / "precedent.db"


@pytest.fixture
def alone(knowledge_base):
    """A bot of this test's own, which it may stop."""
    with answering(knowledge_base) as running:
        yield running


@pytest.fixture(scope="module")
def slack(knowledge_base):
    with answering(knowledge_base) as running:
        yield running
    assert BOT_TOKEN not in running.log()
    assert "unexpected" not in running.log()


def test_a_command_is_answered_to_the_asker_alone_with_links(slack):
    post = slack.slash("what did reviewers say about retrying requests?")
    assert (post.method, post.is_open, post.body["unfurl_links"]) == ("response_url", False, False)
    for shown in (
        "mira-k",
        "newest",
        "for attempt in range(3):",
        "Removed, thanks.",
        "merged Nov 2025",
    ):
        assert shown in post.text
    assert "https://reviews.example.org/D912" in links(post.body).values()
    assert {"type": "text", "text": "retry", "style": {"bold": True}} in post.of_type("text")


@pytest.mark.parametrize("text", ["", "help", "Hello there! :wave:"])
def test_a_greeting_gets_help(slack, text):
    assert "who knows about" in slack.slash(text).text


def test_nothing_found_says_where_it_looked(slack):
    text = slack.say("kafka rebalancing", "UBEN").text
    assert "I found nothing" in text
    assert "Searched acme/api and reviews.example.org" in text


def test_quoted_markup_is_shown_as_written_and_notifies_nobody(slack):
    post = slack.say("&lt;!channel&gt; hostile", channel="CGENERAL")
    assert HOSTILE in post.text
    assert HOSTILE in "".join(node["text"] for node in post.of_type("text"))
    assert all(node["verbatim"] and "<!" not in node["text"] for node in post.of_type("mrkdwn"))
    assert not post.of_type("user", "broadcast")
    assert "channel" not in post.body["text"]


def test_huge_comments_and_threads_fit_in_a_message(slack):
    answer = slack.slash("enormous remark")
    for post in (answer, slack.click(answer, "Thread")):
        assert "An enormous remark" in post.text
        assert len(post.text) < 12_000
        assert len(post.body["blocks"]) <= 50
        assert all(0 < len(node["text"]) <= 3000 for node in post.of_type("text", "plain_text"))


def test_itself_other_bots_edits_and_redeliveries_get_no_answer(alone):
    asked = alone.event("money in a float")
    alone.exchange("events_api", asked)
    mention = alone.event("cache", channel="CGENERAL", ts=str(time.time()))
    alone.exchange("events_api", mention)
    ignored = [
        asked,
        alone.event("caches", channel="CGENERAL", ts=mention["event"]["ts"], edited={"ts": "2"}),
        alone.event("cache", "UBOT"),
        alone.event("cache", bot_id="B2"),
        alone.event("cache", subtype="message_changed"),
        alone.event("cache", channel="CGENERAL", edited={"ts": "2"}),
        alone.event("cache", type="reaction_added"),
    ]
    numbers = {alone.send("events_api", event) for event in ignored}
    until(lambda: numbers <= alone.acks)
    # Work is queued before its acknowledgement, so no answer can come after the queue has ended.
    assert alone.bot.stop()
    assert len(alone.posts) == 2


def test_a_mention_added_by_an_edit_is_answered(slack):
    post = slack.say("cache", channel="CGENERAL", ts=str(time.time() - 60), edited={"ts": "2"})
    assert "This cache" in post.text


def test_a_file_without_words_is_said_not_to_be_read(slack):
    assert "not read files" in slack.say("", subtype="file_share", files=[{"id": "F1"}]).text


@pytest.mark.parametrize(("channel", "name"), [("G7", "mpdm-a--b--c-1"), ("D7", "directmessage")])
def test_share_is_not_offered_where_it_cannot_work(slack, channel, name):
    post = slack.slash("cache", channel=channel, channel_name=name)
    assert post.buttons("More")
    assert not post.buttons("Share")


def test_a_click_in_a_thread_is_answered_in_that_thread(slack):
    seen = slack.say("cache", channel="CGENERAL")
    post = slack.click(seen, "More", thread_ts="7.7")
    assert (post.method, post.body["thread_ts"]) == ("chat.postEphemeral", "7.7")
    slack.faults["chat.postEphemeral"] = [400]
    post = slack.click(seen, "More", thread_ts="7.7")
    assert (post.method, post.is_open) == ("response_url", False)
    assert "This cache" in post.text


def test_a_mention_is_private_while_an_outside_invitation_is_pending(slack):
    assert not slack.say("cache", channel="CINVITED").is_open


@pytest.mark.parametrize(
    ("question", "secret"),
    [
        ("jittered backoff upload call escrw from:uma", "escrow"),
        ("upload from:uma from:spyy", "spy?"),
    ],
)
def test_a_shared_answer_is_made_wholly_from_what_the_channel_may_see(slack, question, secret):
    seen = slack.slash(question)
    assert secret in seen.text
    shared = slack.click(seen, "Share")
    assert shared.is_open
    assert secret not in shared.text
    outsiders_view = slack.slash(question, "UBEN").text
    assert shared.text == "Shared by " + outsiders_view


def test_more_goes_on_without_repeating(slack):
    first = slack.slash("cache")
    second = slack.click(first, "More")
    assert [first.text.count("This cache"), second.text.count("This cache")] == [3, 2]
    assert all((first.text + second.text).count(f"dev{n}") == 1 for n in range(5))
    assert (second.is_open, second.body["replace_original"], second.buttons("More")) == (
        False,
        False,
        [],
    )


@pytest.mark.parametrize(
    "action_id", ["more", "thread", "share", "share_remark", "copy", "choice_0", "helpful"]
)
def test_an_unreadable_button_says_so(slack, action_id):
    for value in ("v3|0|0|0||cache", "3|0|0||cache", '["acme/api", "big"]', "", "7", "v2|[1, 2]"):
        button = {"type": "button", "action_id": action_id, "value": value}
        assert "cannot read that button" in slack.exchange("interactive", slack.action(button)).text


def test_an_unknown_action_is_acknowledged_and_shares_nothing(alone):
    button = alone.slash("cache").buttons("Share")[0] | {"action_id": "share_later"}
    number = alone.send("interactive", alone.action(button))
    until(lambda: number in alone.acks)
    assert alone.bot.stop()
    assert len(alone.posts) == 1


def test_share_posts_what_the_asker_saw(slack):
    seen = slack.slash("retrying requests")
    shared = slack.click(seen, "Share")
    assert shared.is_open
    assert shared.of_type("user") == [{"type": "user", "user_id": "UMIA"}]
    assert shared.text == "Shared by " + seen.text


def test_share_from_a_thread_posts_that_one_remark(slack):
    thread = slack.click(slack.slash("gateway drops"), "Thread")
    assert "charge the card twice" in thread.text
    shared = slack.click(thread, "Share")
    assert shared.is_open
    assert "retry loop" in shared.text
    assert "twice" not in shared.text


@pytest.mark.parametrize(
    ("channel", "why"), [("CSHARED", "another organisation"), ("CHIDDEN", "invite")]
)
def test_share_is_refused_where_the_readers_are_in_doubt(slack, channel, why):
    refusal = slack.click(slack.slash("cache", channel=channel), "Share", channel=channel)
    assert not refusal.is_open
    assert why in refusal.text


def test_a_mention_is_answered_in_its_thread_and_followed_up(slack):
    post = slack.say("<@UBOT> cache", channel="CGENERAL", thread_ts="7.7")
    assert (post.is_open, post.body["thread_ts"]) == (True, "7.7")
    narrowed = slack.say("<@UBOT> only from dev1", "UBEN", "CGENERAL", thread_ts="7.7")
    assert narrowed.text.count("This cache") == 1
    private = slack.say("<@UBOT> cache", channel="CSHARED")
    assert (private.method, private.body.get("thread_ts")) == ("chat.postEphemeral", None)


def test_follow_ups_narrow_and_a_new_question_starts_over(slack):
    slack.say("cache", "UEVA")
    assert slack.say("more", "UEVA").text.count("This cache") == 2
    assert slack.say("since 2023", "UEVA").text.count("This cache") == 2
    assert slack.say("what about in src/p4?", "UEVA").text.count("This cache") == 1
    assert "Decimal" in slack.say("what about money in a float?", "UEVA").text


@pytest.mark.parametrize("user", ["UGUEST", "UOUTSIDER", "UNOBODY"])
def test_only_members_are_answered_on_any_route(slack, user):
    seen = slack.slash("cache")
    posts = [slack.slash("cache", user), slack.say("cache", user), slack.home(user)]
    posts += [slack.say("cache", user, "CGENERAL")]
    posts += [slack.click(seen, label, user) for label in ("More", "Thread", "Share")]
    assert all(post.text.startswith("Sorry") and "cache" not in post.text for post in posts)


def test_a_restricted_project_does_not_exist_for_others(slack):
    seen = slack.slash("zeppelin keys")
    assert "Rotate" in seen.text
    assert "acme/vault" in slack.home().text
    posts = [slack.slash(text, "UBEN") for text in ("zepelin keys", "from:spyy", "project:vaul")]
    posts += [
        slack.home("UBEN"),
        slack.click(seen, "Thread", "UBEN"),
        slack.click(seen, "Share", "UBEN"),
    ]
    for post in posts:
        assert not any(
            secret in post.text for secret in ("Rotate", "zeppelin", "acme/vault", "spy?")
        )


def test_a_restricted_project_is_posted_openly_only_in_its_channel(slack):
    assert not slack.click(slack.slash("zeppelin"), "Share").is_open
    assert "Rotate" not in slack.say("zeppelin", channel="CGENERAL").text
    assert "Rotate" in slack.say("zeppelin", channel="CSECRET").text
    assert slack.click(
        slack.slash("zeppelin", channel="CSECRET"), "Share", channel="CSECRET"
    ).is_open


def test_home_shows_projects_help_and_recurring_advice(slack):
    text = slack.home().text
    assert all(
        part in text for part in ("in 6 reviews, 2021–2026", "How to ask", "changelog entry")
    )


def test_a_rate_limit_is_obeyed_and_an_unclear_failure_is_not_repeated(slack):
    slack.faults["response_url"] = [429]
    assert "This cache" in slack.slash("cache").text
    slack.faults["chat.postMessage"] = [500]
    count = len(slack.posts)
    slack.say("cache", "UZED")
    until(lambda: "UZED: not delivered" in slack.log())
    assert len(slack.posts) == count + 1


def test_a_refused_answer_is_followed_by_an_apology(slack):
    slack.faults["response_url"] = [400]
    assert "something went wrong" in slack.slash("cache").text


def test_an_unconfirmed_response_is_not_repeated_but_the_asker_is_told(slack):
    slack.faults["response_url"] = [502]
    assert "did not confirm" in slack.slash("cache").text


def test_the_log_has_a_line_for_a_question_but_not_its_text(slack):
    slack.slash("unmistakable wording", "ULOG")
    until(lambda: "command from ULOG: 0 excerpts" in slack.log())
    assert "unmistakable" not in slack.log()
