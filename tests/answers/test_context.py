"""Age, outcomes, replies, and the answers that have no subject."""

import json

import pytest

from tests.support import SAMPLE, fill, record, texts

pytestmark = pytest.mark.slow


def test_the_newest_good_match_is_among_the_first_three_and_marked(kb):
    reasons = ["flaky links", "cold caches", "slow disks", "busy proxies", "lost packets"]
    fill(
        kb,
        *(
            record(f"Please retry here, because we should expect {why}.", created_at="2015-01-01")
            for why in reasons
        ),
    )
    newest = "Please retry here, because we should expect some very busy hosts."
    fill(kb, record(newest, created_at="2024-01-01"))
    aside = "The client was rewritten last week and so the graph of retry counts moved. " * 3
    fill(kb, record(aside, author="ben", review_author="ben", created_at="2025-01-01"))
    answer = kb.ask("retry", 7)
    (flagged,) = [excerpt for excerpt in answer.excerpts[:3] if excerpt.newest]
    assert flagged.text == newest
    assert answer.excerpts[-1].created_at.year == 2025, "a much weaker match is not lifted"
    assert answer.summary == "7 remarks in 7 reviews, 2015–2025, in acme/api"


def test_the_newest_is_found_behind_any_number_of_better_matches(kb):
    advice = "You should retry here, because link {} is flaky."
    fill(kb, *(record(advice.format(n), path="a", created_at="2015-01-01") for n in range(300)))
    fill(kb, record("You should retry here, because the proxy is slow.", created_at="2025-01-01"))
    fill(kb, *(record(advice.format(n), path="b", created_at="2016-01-01") for n in range(300)))
    assert [e.created_at.year for e in kb.ask("retry", 3).excerpts if e.newest] == [2025]


def test_a_change_is_named_only_when_it_is_on_the_subject(model, kb):
    kb.ingest(SAMPLE)
    assert [(c.review, c.state) for c in kb.ask("retrying requests").changes] == [
        ("D871", "merged")
    ]
    assert kb.ask("swallowing exceptions").changes == []
    assert [change.review for change in kb.ask("parcel status").changes] == ["D890"]


def test_a_thread_gives_the_authors_reply_and_the_last_word(kb):
    turns = [
        ("ana", "Shard the table"),
        ("ben", "Too costly"),
        ("cy", "Is it?"),
        ("ana", "Leave the archive then"),
    ]
    fill(
        kb,
        *(
            record(
                body,
                review=1,
                id=f"r{n}",
                author=who,
                review_author="ben",
                path="a",
                reply_to="r0" if n else None,
            )
            for n, (who, body) in enumerate(turns)
        ),
    )
    (excerpt,) = kb.ask("shard").excerpts
    assert (excerpt.reply.text, excerpt.replies_between, excerpt.last_word.id) == (
        "Too costly",
        1,
        "r3",
    )
    assert kb.ask("costly").excerpts[0].in_reply_to.text == "Shard the table"
    assert texts(kb.thread("r2")) == [body for _, body in turns]


def test_discussion_is_linked_by_what_it_quotes_and_by_nothing_else(kb):
    fill(
        kb,
        record("I think we should shard the table by tenant.", review=1),
        record("The vacuum job runs far too often.", review=1, author="cy"),
        record("> we should shard the table\n\nToo costly.", review=1, author="ben"),
    )
    assert kb.ask("shard").excerpts[0].reply.text == "Too costly."
    assert kb.ask("vacuum").excerpts[0].reply is None


def test_a_long_discussion_is_shown_as_a_window(kb, run):
    fill(kb, *(record(f"Turn {n}", review=1, id=f"c{n}") for n in range(50)))
    assert texts(kb.thread("c20")) == [f"Turn {n}" for n in range(17, 24)]
    assert "Turn 23" in run("thread", "c20").out
    assert run("thread", "c99").status == 1


def test_a_folder_gives_weighty_openers_one_a_review_and_who_reviews_it(kb):
    advice = "You should validate this form on the server, because the browser can lie."
    fill(
        kb,
        record(
            advice, review=1, path="ui/forms/a.py", id="r1", created_at="2020-01-01", author="old"
        ),
        record(
            "A stray comma", review=1, path="ui/forms/a.py", created_at="2020-01-01", author="old"
        ),
        record(
            "Label missing", review=2, path="ui/forms/b.py", created_at="2025-01-01", author="new"
        ),
        record(
            f"{advice} Really.",
            review=3,
            path="ui/forms/a.py",
            reply_to="r0",
            created_at="2025-02-01",
            author="new",
        ),
        record("Elsewhere", path="db/a.py"),
    )
    answer = kb.ask("what should I know about ui/forms?")
    assert texts(answer) == [advice, "Label missing"]
    assert [person.author for person in answer.people] == ["new"]
    assert texts(kb.ask("from:new")) == [f"{advice} Really.", "Label missing"]


def test_a_number_that_two_projects_share_gets_a_choice(kb):
    fill(
        kb, record("In the api", review=512), record("In the shop", review=512, project="acme/shop")
    )
    answer = kb.ask("#512")
    assert (answer.excerpts, sorted(answer.choices)) == ([], ["acme/api#512", "acme/shop#512"])
    assert texts(kb.ask("shop#512")) == ["In the shop"]
    assert texts(kb.ask("#512", projects=["acme/api"])) == ["In the api"]


def test_who_knows_names_only_those_still_active(kb):
    for author, year, count in (("gone", 2015, 4), ("here", 2025, 3), ("once", 2025, 1)):
        fill(
            kb,
            *(
                record(f"Mind the locale {n}", author=author, created_at=f"{year}-03-01")
                for n in range(count)
            ),
        )
    answer = kb.ask("who knows about locales?")
    assert [(p.author, p.reviews, p.last_seen.year) for p in answer.people] == [
        ("here", 3, 2025),
        ("once", 1, 2025),
    ]
    assert [excerpt.url for excerpt in answer.excerpts] == [person.url for person in answer.people]


def test_recurring_lists_advice_and_not_courtesies(model, kb, run):
    kb.ingest(SAMPLE)
    chatter = ["ACK 1a2b3c4", "Needs rebase", "Thanks for the review!"]
    fill(kb, *(record(text, author=f"u{n}") for n in range(6) for text in chatter))
    excerpts = json.loads(run("recurring", "--json").out)["excerpts"]
    assert ("changelog entry", 2) in [(each["theme"], each["other_reviews"]) for each in excerpts]
    assert {excerpt["project"] for excerpt in excerpts} == {"reviews.example.org"}


def test_a_hidden_project_changes_nothing_in_an_answer(kb):
    fill(kb, record("Rotate keys yearly"), record("Rotate the log"))
    questions = ["rotate keys", "zepelin", "keys since 2020", "from:spyy"]
    before = [kb.ask(question).model_dump() for question in questions]
    fill(
        kb,
        *(
            record(
                f"Rotate zeppelin keys {n}", project="a/b", author="spy", review_title="Rotate keys"
            )
            for n in range(30)
        ),
    )
    assert [
        kb.ask(question, projects=["acme/api"]).model_dump() for question in questions
    ] == before
