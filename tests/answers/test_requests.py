"""Requests that are no subject: small talk, a review's story, files, and empty answers."""

import pytest

from bot import Question
from tests.support import fill, record, texts

REVIEW = "https://example.org/acme/api/pull/7"
TURNS = [
    ("ana", "Please name the constant, because a bare number hides its unit."),
    ("cy", "NACK, a cache here would serve stale prices."),
    ("ben", "Closing, since the index made the query quick enough."),
    ("ana", "The index also helps the nightly export."),
]


@pytest.fixture
def review(kb):
    for day, (author, body) in enumerate(TURNS, 1):
        comment = record(
            body,
            review=7,
            id=f"r{day}",
            url=f"{REVIEW}#discussion_r{day}",
            author=author,
            created_at=f"2024-03-0{day}",
            review_author="ben",
            review_description="Keeps prices in memory for a minute.",
            review_state="closed",
            review_closed_at="2024-03-03",
        )
        fill(kb, comment)


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("hello", "help"),
        ("what can you do?", "help"),
        ("ok", ""),
        ("thanks!", ""),
        ("great, thanks", ""),
        ("thanks, that helped!", ""),
        (":+1:", ""),
    ],
)
def test_small_talk_gets_a_reply_and_no_excerpts(kb, review, text, subject):
    answer = kb.ask(text)
    assert (answer.kind, answer.subject, answer.excerpts) == ("chat", subject, [])
    assert answer.summary


@pytest.mark.parametrize("text", ["ACK", "ping", "help text", "good names", "`ok`", "??"])
def test_a_short_subject_is_no_small_talk(kb, review, text):
    assert kb.ask(text).kind == "search"


def test_only_visible_projects_are_listed(kb, review):
    fill(kb, record("Rotate the keys", project="acme/vault"))
    answer = kb.ask("which repos do you know?", projects=["acme/api"])
    assert answer.summary.startswith("I know acme/api: 4 remarks")


def test_a_last_word_that_stands_under_the_main_remark_is_not_told_twice(kb):
    remark = record("Never keep money in a float.", review=7, id="r1", created_at="2024-03-01")
    reply = record(
        "The total is in whole cents now.",
        review=7,
        id="r2",
        author="ben",
        reply_to="r1",
        created_at="2024-03-02",
    )
    fill(kb, *({**each, "review_author": "ben"} for each in (remark, reply)))
    answer = kb.ask("summarize #7")
    assert texts(answer) == [remark["body"]]
    assert answer.excerpts[0].reply.text == reply["body"]


@pytest.mark.parametrize("text", ["why was #7 closed?", f"summarize {REVIEW}", "api PR 7", "7"])
def test_the_first_three_excerpts_tell_the_story(kb, review, text):
    answer = kb.ask(text)
    assert answer.summary.startswith("Closed without merging on 2024-03-03.")
    assert [(excerpt.theme, excerpt.author) for excerpt in answer.excerpts] == [
        ("What it proposed", "ben"),
        ("Objection", "cy"),
        ("How it ended", "ben"),
        ("Main remark", "ana"),
        ("Last word", "ana"),
    ]
    assert answer.excerpts[0].url == REVIEW
    assert texts(kb.ask(text, 2, offset=3)) == texts(answer)[3:]


def test_a_subject_that_a_review_lacks_gets_its_story(kb, review):
    answer = kb.ask("zeppelins in #7")
    assert answer.excerpts[0].theme == "What it proposed"
    assert 'nothing on "zeppelins"' in answer.notice


def test_a_hidden_review_has_no_story(kb, review):
    for text in (REVIEW, f"{REVIEW}#discussion_r2"):
        assert kb.ask(text, projects=["acme/web"]).excerpts == []


@pytest.mark.parametrize("ending", ["#discussion_r2", "/files#r2"])
def test_a_comments_link_gets_its_thread(kb, review, ending):
    answer = kb.ask(REVIEW + ending)
    assert (answer.kind, answer.focus) == ("thread", "r2")


def test_remarks_near_a_line_come_first(kb):
    fill(
        kb,
        record("Close the socket before you retry", path="net/a.py", line=10),
        record("This name shadows a builtin", path="net/a.py", line=200),
        record("Sort these imports", path="net/b.py"),
    )
    assert [kb.ask(f"net/a.py:{line}").excerpts[0].line for line in (12, 195)] == [10, 200]
    assert len(kb.ask("net/a.py, net/b.py").excerpts) == 3


def test_many_projects_are_counted_in_a_choice_and_named_by_a_pattern(kb):
    fill(kb, *(record(f"Lock shard {n}", review=1, project=f"acme/s{n}") for n in range(11)))
    assert kb.ask("#1").notice.endswith("or one of 3 more?")
    assert kb.ask("shard project:acme/s1*").projects == ["acme/s1", "acme/s10"]


def test_an_empty_answer_says_what_other_dates_have(kb, review):
    summary = kb.ask("from:ana since:2025").summary
    assert "end on 2024-03-04" in summary
    assert "Without the dates, I find 2 remarks in 1 review, 2024." in summary


def test_a_former_reviewer_is_quoted_but_not_recommended(kb, review):
    fill(kb, record("Mind the locale", author="gone", created_at="2015-01-01"))
    answer = kb.ask("who knows about locales?")
    assert (answer.people, texts(answer)) == ([], ["Mind the locale"])


@pytest.mark.parametrize("topic", ["help", "hello", "thanks", "nice"])
def test_the_topic_of_a_parsed_question_is_never_small_talk(kb, topic):
    said = f"Please keep the word {topic} out of the names of commands."
    fill(kb, record(said))
    assert texts(kb.search(Question(topic=topic))) == [said]


def test_phrases_alone_are_a_subject(kb):
    said = "Pass small structs by value."
    fill(kb, record(said), record("The value is passed by the caller."))
    assert texts(kb.search(Question(phrases=["by value"]))) == [said]
