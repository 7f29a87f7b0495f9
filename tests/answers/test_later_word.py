"""Reversed rules, old advice, and marks that retire a rule in all its wordings."""

import json
from datetime import date

import pytest

from bot import Viewer
from bot.layout.answer import answer_layout
from bot.layout.markdown import markdown_page
from bot.mcp.results import result_of
from bot.ml.stance import default_model
from bot.text.terms import terms
from tests.support import fill, record, texts

ALWAYS = "We always use moment.js for dates, please do not use anything else."
BANNED = "moment.js is banned now, use date-fns for dates in all new code."
UTC = "Please store timestamps in UTC, never in local time."


def said(body, year, **fields):
    return record(body, created_at=f"{year}-03-01T00:00:00Z", **fields)


@pytest.fixture(params=["by words", pytest.param("with models", marks=pytest.mark.slow)])
def team(request):
    if request.param == "with models":
        request.getfixturevalue("model")
    return request.getfixturevalue("kb")


@pytest.mark.parametrize(
    ("asked", "reversed_"),
    [
        (ALWAYS, BANNED),
        ("Use Gson to parse JSON.", "We replaced Gson with Moshi for parsing JSON."),
        ("Please use Gson to parse JSON.", "Please do not use Gson to parse JSON."),
        ("Fixtures belong in conftest.py.", "Fixtures have moved out of conftest.py."),
        ("Please add a copyright header.", "A copyright header is no longer needed."),
        ("we only use single quotes", "use double quotes"),
        ("Keep functions under 40 lines.", "Keep functions under 60 lines."),
        ("Please run yapf on this file.", "We dropped yapf, please run ruff on this file."),
    ],
)
def test_a_reversal_is_opposed_whichever_is_read_first(asked, reversed_):
    relation = default_model().relation(terms(asked), terms(reversed_))
    assert relation.is_opposed and not relation.is_same
    assert relation == default_model().relation(terms(reversed_), terms(asked))


def test_the_later_word_leads_and_the_earlier_is_shown_as_earlier(team):
    fill(team, said(ALWAYS, 2021), said(ALWAYS, 2022, author="ben"), said(BANNED, 2026))
    answer = team.ask("can I use moment.js")
    assert texts(answer) == [BANNED, ALWAYS]
    assert [(each.earlier, len(each.repeats)) for each in answer.excerpts] == [(0, 0), (1, 1)]
    assert not answer.stale
    for in_full in (False, True):
        assert markdown_page(answer_layout(answer, in_full=in_full)).count("earlier") == 1


def test_old_advice_says_since_when_in_every_view(kb, run):
    fill(kb, said(UTC, 2018), said(UTC, 2019), said("Please close the socket.", 2026))
    answer = json.loads(run("ask", "timestamps", "--json").out)
    assert (answer["stale"], answer["last_given"]) == (True, "2019-03-01")
    found = kb.ask("timestamps")
    views = [markdown_page(answer_layout(found, in_full=each)) for each in (False, True)]
    views += [run("ask", "timestamps").out, result_of(found).notice]
    assert all("last given in Mar 2019" in view for view in views)
    assert result_of(found).stale and not kb.ask("socket").stale


def test_advice_is_not_stale_once_it_is_repeated_or_marked_as_the_rule(kb):
    old = said(UTC, 2018)
    fill(kb, old, said("Please close the socket.", 2026))
    kb.mark(old["id"], "rule", by="mia")
    assert not kb.ask("timestamps").stale
    kb.mark(old["id"], None, by="mia")
    assert kb.ask("timestamps").stale
    fill(kb, said(UTC, 2025, author="ben"))
    assert not kb.ask("timestamps").stale


def test_a_hidden_project_makes_nothing_old_or_recent(kb):
    fill(kb, said(UTC, 2018), said(UTC, 2026, project="acme/vault"))
    viewer = Viewer().within(["acme/api"])
    assert not kb.ask("timestamps", viewer=viewer).stale
    fill(kb, said("Please close the socket.", 2025))
    assert kb.ask("timestamps", viewer=viewer).last_given == date(2018, 3, 1)
    assert not kb.ask("timestamps").stale
