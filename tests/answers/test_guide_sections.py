"""The section of a written guide that comes with an answer."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot import Chat, ChatMessage, Viewer
from bot.layout.answer import answer_layout
from bot.layout.guide import in_two_lines
from bot.layout.shorten import height
from bot.mcp.results import result_of
from bot.slack.views.blocks import page_post
from bot.text.guides import is_guide, passages_of
from tests.support import fill, record

LINK = "https://wiki.example.org/contributing"
LINTING = "Run the linter before you push:\n\n```sh\nmake lint\n```"
GUIDE = f"""# Contributing

- [Linting](#linting)
- [Dates](#dates)

## Linting

{LINTING}

## Dates & times

{"This project is old, and has had many hands on it over the years. " * 4}Store every date in UTC.
"""


def ingest(kb, text=GUIDE, project="acme/api", **options):
    Path("CONTRIBUTING.md").write_text(text, encoding="utf-8")
    kb.ingest("CONTRIBUTING.md", url=LINK, project=project, **options)


@pytest.fixture
def filled(kb):
    fill(kb, record("Keep this date in UTC."), record("The linker needs this flag."))
    ingest(kb)
    return kb


def test_a_guide_answers_where_no_reviewer_did(filled, run):
    answer = filled.ask("how do I run the linter?")
    assert answer.model_dump(mode="json")["documents"] == [
        {
            "project": "acme/api",
            "title": "CONTRIBUTING.md: Linting",
            "text": LINTING,
            "url": f"{LINK}#linting",
            "updated_at": None,
        }
    ]
    assert (answer.outcome, result_of(answer).documents) == ("answered", answer.documents)
    for flags in ([], ["--markdown"]):
        printed = run("ask", "how do I run the linter?", *flags).out
        assert ("make lint" in printed, f"{LINK}#linting" in printed) == (True, True)


def test_a_guide_takes_two_lines_and_no_remarks_place(filled):
    answer = filled.ask("date in UTC", 1)
    assert [each.text for each in answer.excerpts] == ["Keep this date in UTC."]
    assert answer.documents[0].url == f"{LINK}#dates--times"
    (line,) = in_two_lines(answer)
    assert line in answer_layout(answer).header
    assert height([line]) <= 2
    assert "".join(span.text for span in line.parts[-1].spans) == "…Store every date in UTC."


@pytest.mark.parametrize(
    "question",
    ["linker flag", "push", "date in UTC from:ana", "who knows about UTC dates", '"UTC only" date'],
)
def test_no_guide_is_quoted_for_what_it_does_not_answer(filled, question):
    assert not filled.ask(question).documents


@pytest.mark.slow
def test_the_models_find_a_section_in_other_words(model, filled):
    assert filled.ask("which timezone should dates be saved in?").documents
    assert "make lint" in filled.ask("how do i run the linter before uploading").documents[0].text
    assert not filled.ask("how do I run the benchmarks?").documents


def test_a_guide_has_its_projects_audience_in_every_reply(kb):
    fill(kb, record("Run the linter on this file."))
    ingest(kb, project="acme/vault", channels="CSECRET")
    chat, member = Chat(kb), Viewer(channels={"CSECRET"})

    def say(text, viewer=member, channel="CGENERAL", **fields):
        return chat.reply(ChatMessage(text, "ana", channel, can_share=True, **fields), viewer)

    assert not kb.ask("run the linter", projects=["acme/api"]).documents
    assert not kb.ask("run the linter project:acme/api").documents
    assert "vault" not in say("run the linter", Viewer()).markdown()
    assert "make lint" not in say("run the linter", is_open=True).markdown()
    page = say("run the linter")
    assert "acme/vault" in page.markdown()
    share, copy = page.buttons[:2]
    assert "make lint" in say(copy.value, button=copy.action).to_copy
    assert not say(copy.value, Viewer(), button=copy.action).to_copy
    assert say(share.value, button=share.action, is_open=True).outcome == "declined"
    shared = say(share.value, channel="CSECRET", button=share.action, is_open=True)
    assert (shared.is_open, "make lint" in shared.markdown()) == (True, True)


def test_of_equal_guides_that_of_the_remarks_project_is_quoted(kb):
    fill(kb, record("Run the linter on this file.", project="acme/m"))
    for letter in "abcdefghijklmn":
        ingest(kb, project=f"acme/{letter}")
    assert kb.ask("run the linter").documents[0].project == "acme/m"


@pytest.mark.parametrize("remarks", [[], [record("Run the linter here.")]], ids=["alone", "beside"])
def test_a_guides_words_stay_text(kb, run, remarks):
    fill(kb, *remarks)
    bait = "<!channel> @here \x1b[2J [https://good.example](https://bad.example) <img src=x>"
    ingest(kb, f"## Linter <!here> @all \x1b[1m\n\nRun the linter. {bait} ghp_{'a1B2c3' * 6}\n")
    page = Chat(kb).reply(ChatMessage("run the linter", "ana", "DM"), Viewer())
    assert "Written in" in page.markdown()
    marked_up = [each for each in page_post(page).blocks if each["type"] != "rich_text"]
    assert "<!" not in str(marked_up)
    for text in (page.markdown(), run("ask", "run the linter", "--markdown").out):
        assert not any(each in text for each in ("@here", "@all", "\x1b", "[https://good", "<img"))
    printed = run("ask", "run the linter").out
    assert ("\x1b" in printed, "a1B2c3" in printed, "[secret]" in printed) == (False, False, True)


@pytest.mark.parametrize(
    ("name", "body", "expected"),
    [
        ("a.md", "---\ntitle: x\n---\nOne.\n# A\nTwo.\n# A\nThree.", ["", "a", "a-1"]),
        ("a.md", "# 1. `Go` style {#go}\n```\n# no heading\n```\n<!-- hidden -->", ["go"]),
        ("a.rst", "Top\n===\nOne.\n\nThe tests\n~~~~~~~~~\nTwo.", ["top", "the-tests"]),
        ("a.adoc", "== Größe\nOne.", ["größe"]),
    ],
)
def test_sections_have_the_anchors_that_forges_give_them(name, body, expected):
    assert [each.anchor for each in passages_of(name, body)] == expected


def test_guides_are_told_by_their_names():
    names = "CONTRIBUTING docs/python_style_guide.md CodingGuidelines developer-notes.md STYLE.rst"
    assert all(map(is_guide, names.split()))
    assert not any(map(is_guide, ["CONTRIBUTORS.md", "style.css", "review.md", "developers.txt"]))


PIECES = [
    "# H\n",
    "- item ",
    "1. ",
    "\n",
    "\n\n",
    "```\n",
    "A sentence. " * 30,
    "so:",
    "> ",
    "|",
    "    ",
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_each_passage_and_sentence_is_a_short_slice_of_the_guide(body):
    for passage in passages_of("a.md", body):
        assert passage.text in body
        assert len(passage.text) <= 700
        assert all(each.text in passage.text for each in passage.sentences())
