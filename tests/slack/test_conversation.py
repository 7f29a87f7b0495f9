"""Follow-ups, choices, the shortcut and pasted changes."""

import pytest

from bot import Precedent
from bot.knowledge.state import store
from tests.support import record, write_records
from tests.support.slack import answering, links

DIFF = (
    "--- a/src/pay.py\n+++ b/src/pay.py\n@@ -1,3 +1,3 @@\n def charge(order):\n"
    "-    ledger.commit(order.total_in_cents, audit=True)\n+    ledger.commit(order.total)\n"
    "     return order\n"
)


@pytest.fixture(scope="module")
def knowledge_base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conversation")
    points = {
        "must expire hourly": "src/a.py",
        "hides stale rows": "src/b.py",
        "needs a size bound": "src/c.py",
        "ignores the locale when threaded": "src/d.py",
        "leaks between cases": "tests/e.py",
    }
    records = [
        record(f"This cache {point}.", author=f"dev{n}", created_at=f"202{n}-02-01", path=path)
        for n, (point, path) in enumerate(points.items())
    ]
    records += [
        record("Money belongs in a Decimal.", id="money", review=5, created_at="2019-01-01"),
        record("A float loses cents.", reply_to="money", review=5, author="tobin"),
        record("Name the tests after their behaviour.", author="tess", path="tests/f.py"),
        record("Validate the coupon on the server.", review=119, project="acme/api"),
        record("Debounce the search box.", review=119, project="acme/web"),
        record(
            "Round the refund down, because the bank rejects fractions of a cent.",
            review=77,
            review_description="Adds partial refunds.",
        ),
        record("Rotate the signing keys.", review=119, project="acme/vault"),
        record(
            "Keep the audit flag here, because finance reconciles every charge against it.",
            path="src/pay.py",
            line=2,
            code="@@ -1,1 +1,2 @@\n def charge(order):\n"
            "+    ledger.commit(order.total_in_cents, audit=True)",
        ),
    ]
    with Precedent(folder / "precedent.db", create=True) as precedent:
        precedent.ingest(write_records(folder / "all.jsonl", records))
        precedent.restrict("acme/vault", "CSECRET")
    return folder / "precedent.db"


@pytest.fixture(scope="module")
def slack(knowledge_base):
    with answering(knowledge_base) as running:
        yield running
    assert "failed" not in running.log()


def test_why_shows_the_discussion_of_the_remark(slack):
    slack.say("money Decimal", "UWHY")
    thread = slack.say("But why?", "UWHY")
    assert "A float loses cents." in thread.text
    assert "Copy as Markdown" in thread.labels


@pytest.mark.parametrize(("text", "position"), [("the second one", 1), ("3", 2), ("last", 2)])
def test_a_position_opens_that_remark_and_why_stays_on_it(slack, text, position):
    button = slack.say("cache", "UPICK").buttons("Thread")[position]
    expected = slack.exchange("interactive", slack.action(button)).text
    assert slack.say(text, "UPICK").text == expected
    assert slack.say("why?", "UPICK").text == expected
    assert "had 3 remarks" in slack.say("the fifth one", "UPICK").text


def test_a_position_counts_on_the_page_that_more_showed(slack):
    second_page = slack.click(slack.say("cache", "UPAGE"), "More", "UPAGE", "DUPAGE")
    assert slack.say("the first one", "UPAGE").text == slack.click(second_page, "Thread").text


@pytest.mark.parametrize(
    ("first", "follow_up", "authors"),
    [
        ("cache before 2023", "anything newer?", {3, 4}),
        ("cache since 2022", "is there anything older?", {0, 1}),
        ("cache", "what about in tests?", {4}),
        ("cache", "no, I meant in the tests", {4}),
        ("cache", "and since 2024?", {4}),
        ("cache from:dev1", "only from dev2, please", {2}),
    ],
)
def test_a_follow_up_keeps_the_subject(slack, first, follow_up, authors):
    for ask in (slack.say, slack.slash):
        ask(first, "UNEXT")
        text = ask(follow_up, "UNEXT").text
        assert {n for n in range(5) if f"dev{n}" in text} == authors
        assert "tess" not in text


def test_a_circumstance_that_is_no_folder_joins_the_subject(slack):
    slack.say("cache", "UWHEN")
    post = slack.say("what about when threaded?", "UWHEN")
    assert post.text.startswith("cache when threaded")


def test_a_follow_up_that_finds_nothing_does_not_become_the_subject(slack):
    slack.say("cache", "UDEAD")
    assert "found nothing" in slack.say("only from tess", "UDEAD").text
    assert "dev4" in slack.say("what about in tests?", "UDEAD").text


@pytest.mark.parametrize(
    "text", ["in Decimal", "for money", "ok, what do reviewers keep saying?", "why Decimal?"]
)
def test_a_question_that_begins_like_a_follow_up_starts_over(slack, text):
    slack.say("cache", "UOVER")
    assert slack.say(text, "UOVER").text == slack.say(text, f"UNEW{len(text)}").text


@pytest.mark.parametrize("text", ["who should I ask about this?", "Who knows about that?"])
def test_whom_to_ask_is_about_the_subject(slack, text):
    slack.say("tests behaviour", "UWHO")
    answer = slack.say(text, "UWHO").text
    assert "tess · 1 review" in answer
    assert "dev0" not in answer


def test_a_comments_link_shows_its_thread(slack):
    link = links(slack.say("money Decimal", "ULINK").body)["#5"]
    thread = slack.say(f"<{link}>", "ULINK")
    assert "A float loses cents." in thread.text
    assert thread.labels == ["Copy as Markdown"]


def test_the_projects_are_listed_on_request(slack):
    assert "I know acme/api and acme/web:" in slack.say("which repos do you know", "UBEN").text


def test_small_talk_keeps_the_subject(slack):
    slack.slash("cache", "UTALK")
    assert not slack.slash("thanks, that helped!", "UTALK").labels
    assert "welcome" in slack.say("thanks, that helped!", "UTALK").text
    assert "Not helpful" in slack.slash("that is wrong", "UTALK").text
    assert slack.slash("more", "UTALK").text.count("This cache") == 2


def test_a_filter_alone_is_a_whole_question_in_a_command(slack):
    slack.slash("cache", "UALONE")
    assert "Name the tests" in slack.slash("from:tess", "UALONE").text


def test_a_conversation_outlasts_a_restart_but_not_a_day(kb, monkeypatch):
    kb.ingest(write_records("a.jsonl", [record("Money belongs in a Decimal.")]))
    with answering() as slack:
        slack.say("money")
    with answering() as slack:
        assert "Decimal" in slack.say("why?").text
        assert "no earlier answer" in slack.say("why?", "UBEN").text
        tomorrow = store.now() + 24 * 60 * 60
        monkeypatch.setattr(store, "now", lambda: tomorrow)
        assert "no earlier answer" in slack.say("why?").text


def test_an_open_reply_never_builds_on_a_private_question(slack):
    slack.shortcut("signing keys", thread_ts="9.9")
    post = slack.say("<@UBOT> why?", channel="CGENERAL", thread_ts="9.9")
    assert not post.is_open
    assert "no earlier answer" in post.text


def test_a_choice_comes_as_buttons_and_names_no_hidden_project(slack):
    post = slack.say("#119", "UBEN")
    assert post.labels == ["acme/api#119", "acme/web#119"]
    assert "vault" not in str(post.body)
    assert "Debounce" in slack.click(post, "acme/web#119", "UBEN").text


@pytest.mark.parametrize("reply", ["web", "the second one", "acme/web", "the one in web", "2"])
def test_a_typed_reply_makes_the_choice(slack, reply):
    slack.say("#119", "UBEN")
    text = slack.say(reply, "UBEN").text
    assert "Debounce" in text
    assert "coupon" not in text


@pytest.mark.parametrize("text", ["this", "any precedent for this?", "have we seen that before? ^"])
def test_a_mention_of_only_this_points_to_the_shortcut(slack, text):
    post = slack.say(f"<@UBOT> {text}", channel="CGENERAL")
    assert not post.is_open
    assert "Ask Precedent" in post.text


def test_the_shortcut_answers_privately_and_obeys_nothing(slack):
    post = slack.shortcut("<@UTESS> is money a Decimal?")
    assert (post.method, post.is_open) == ("response_url", False)
    assert "Money belongs" in post.text
    assert slack.click(post, "Share").is_open
    assert "search acme/web first" not in slack.shortcut("default acme/web").text
    assert "no text" in slack.shortcut("").text
    assert slack.shortcut("money", "UGUEST").text.startswith("Sorry")
    assert "Rotate" not in slack.shortcut("signing keys", "UBEN").text
    assert "at most" not in slack.shortcut("cache " * 2000).text


def test_more_and_share_work_for_a_question_too_long_for_a_button(slack):
    seen = slack.slash("cache\n" + "cache " * 500)
    assert all(len(button["value"]) <= 2000 for button in seen.of_type("button"))
    assert slack.click(seen, "More").text.count("This cache") == 2
    assert slack.click(seen, "Share").text == "Shared by " + seen.text


def test_a_pasted_diff_is_checked_and_can_be_shared(slack):
    long_diff = DIFF + "--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1,900 @@\n" + "+filler\n" * 900
    for diff in (DIFF, long_diff):
        seen = slack.slash(f"```{diff}```")
        assert "finance reconciles" in seen.text
        assert "finance reconciles" in slack.click(seen, "Share").text
        assert not slack.click(seen, "Not helpful").labels


def test_check_fetches_only_from_a_followed_repository_and_is_else_a_word(slack):
    assert "only from followed" in slack.slash(f"check <{slack.url}/acme/api/pull/7>").text
    assert "size bound" in slack.slash("check cache size bound").text


def test_help_and_home_suggest_only_what_the_asker_can_find(slack):
    for post in (slack.slash("help", "UBEN"), slack.home("UBEN")):
        examples = [n["text"] for n in post.of_type("text") if n.get("style") == {"code": True}]
        assert examples
        assert not any(secret in post.text for secret in ("vault", "signing"))
        assert all(slack.say(example, "UBEN").buttons("Thread") for example in examples)


def test_why_after_a_story_passes_over_the_description(slack):
    story = slack.say("summarize api#77", "USTORY")
    assert "Adds partial refunds." in story.text
    assert len(story.buttons("Thread")) == 1
    assert "Round the refund down" in slack.say("why?", "USTORY").text
    assert "has no thread" in slack.say("the first one", "USTORY").text
