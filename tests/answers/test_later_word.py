"""Reversed rules, old advice, and marks that retire a rule in all its wordings."""

import json
from datetime import date

import pytest

from bot import Viewer
from bot.layout.answer import answer_layout
from bot.layout.markdown import markdown_page, markdown_quotations
from bot.mcp.results import result_of
from bot.mcp.tools import Tools
from bot.ml.stance import default_model
from bot.models import Caller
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


def test_a_ban_leads_however_many_older_remarks_match_better(kb):
    things = ["birthdays", "invoices", "reports", "leap years", "log files", "emails", "charts"]
    places = ["upload", "export", "cache", "profile", "search", "archive", "billing"]
    for thing, place in zip(things, places, strict=True):
        body = f"Use moment.js to format {thing}, as the {place} page and its {place}-{thing} do."
        fill(kb, said(body, 2025))
    fill(kb, said("moment.js is banned now.", 2026, author="ben", review_author="ben"))
    assert texts(kb.ask("use moment.js to format", 3))[0] == "moment.js is banned now."


def test_old_advice_says_since_when_in_every_view(kb, run):
    fill(kb, said(UTC, 2018), said(UTC, 2019), said("Please close the socket.", 2026))
    answer = json.loads(run("ask", "timestamps", "--json").out)
    assert (answer["stale"], answer["last_given"]) == (True, "2019-03-01")
    found = kb.ask("timestamps")
    views = [markdown_page(answer_layout(found, in_full=each)) for each in (False, True)]
    views += [run("ask", "timestamps").out, result_of(found).notice, markdown_quotations(found)]
    assert all("last given in Mar 2019" in view for view in views)
    assert result_of(found).stale and not kb.ask("socket").stale


def test_old_advice_was_last_given_when_its_newest_wording_was(kb):
    first, last = "Wrap each query in a breaker.", "A remote call needs a breaker around it too."
    fill(kb, said(first, 2018), said(last, 2019), said("Please close the socket.", 2026))
    answer = kb.ask("breaker")
    assert (texts(answer), answer.last_given) == ([first, last], date(2019, 3, 1))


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


QUOTES = [
    ("use single quotes for strings", 2016),
    ("please stick to single quotes", 2018),
    ("we only use single quotes", 2020),
    ("single quotes please, like the other strings", 2021),
    ("We use double quotes now, not single quotes.", 2024),
    ("Please quote this path, it may have spaces.", 2017),
]


def standings(answer):
    cited = [(each, one) for each in answer.excerpts for one in [each, *each.repeats]]
    return {one.id: each.standing for each, one in cited if each.standing}


def test_one_mark_retires_a_rule_in_its_other_wordings_and_not_its_opposite(team, run):
    fill(team, *(said(body, year, id=str(year)) for body, year in QUOTES))
    fill(team, said(QUOTES[2][0], 2019, id="elsewhere", project="acme/web"))
    out = run("mark", "2020", "--outdated").out
    assert "covers 2 other remarks" in out and "add --before 2021-03-02" in out
    assert standings(team.ask("single quotes", 9)).keys() == {"2016", "2018", "2020"}

    assert team.mark("2020", "outdated", by="mia", before="2030").covers == 3
    fill(team, said("only use single quotes", 2012, id="2012"))
    answer = team.ask("single quotes project:acme/api", 9)
    assert standings(answer).keys() == {"2012", "2016", "2018", "2020", "2021"}
    assert (answer.excerpts[0].id, answer.excerpts[-1].id) == ("2024", "2020")
    assert not team.recurring(project="acme/api", since="2000").excerpts
    assert "still outdated" in run("mark", "2016", "--clear").out
    team.mark("2020", None, by="mia")
    assert not standings(team.ask("single quotes", 9))


def test_marking_any_wording_of_an_old_rule_takes_it_off_the_style_guide(kb):
    fill(kb, *(said(ALWAYS, year, id=str(year)) for year in (2014, 2015, 2016)), said(UTC, 2026))
    assert texts(kb.recurring()) == [ALWAYS]
    assert kb.mark("2014", "outdated", by="mia").later == 2
    assert texts(kb.recurring()) == []


def test_a_date_needs_a_mark_as_outdated_and_a_bad_one_marks_nothing(kb, run):
    fill(kb, said(UTC, 2020, id="a"))
    assert run("mark", "a", "--rule", "--before", "2024").status == 2
    assert '"soon" is no date' in run("mark", "a", "--outdated", "--before", "soon").err
    assert kb.marks() == []


def test_the_marks_are_listed_for_those_who_may_see_them(kb, run):
    fill(kb, said(UTC, 2020, id="a"), said(ALWAYS, 2020, id="b"), said(ALWAYS, 2019))
    fill(kb, said(BANNED, 2020, id="c", project="acme/vault"))
    assert "No maintainer has marked" in kb.ask("what are the rules?").notice
    for name, standing in (("a", "rule"), ("b", "outdated"), ("c", "rule")):
        kb.mark(name, standing, by="mia")
    kb.restrict("acme/vault", "C0VAULT")
    listed = json.loads(run("marks", "--json").out)
    assert {each["id"]: each["covers"] for each in listed} == {"a": 0, "b": 1, "c": 0}
    assert "marked by mia" in run("marks").out
    assert [each.id for each in kb.marks(viewer=Viewer())] == ["a", "b"]
    for question in ("what are the rules?", "list the marked rules", "What's outdated?"):
        answer = kb.ask(question, viewer=Viewer())
        assert (texts(answer), answer.summary) == ([UTC, ALWAYS], "1 rule, 1 outdated, in acme/api")
    assert texts(kb.ask("what are the rules in acme/vault?")) == [BANNED]
    assert texts(kb.ask("what are the rules for timestamps?")) == [UTC]


def test_a_restore_keeps_the_marks_that_were_set_and_cleared_since(kb):
    fill(kb, said(UTC, 2020, id="a"), said(ALWAYS, 2020, id="b"))
    kb.mark("a", "rule", by="mia")
    kb.backup("b.db")
    kb.mark("a", None, by="mia")
    marked = kb.mark("b", "outdated", by="mia", before="2024")
    kb.restore("b.db")
    assert kb.marks() == [marked]


def test_a_ban_is_no_support_and_ends_the_rule_that_it_reverses(team):
    fill(team, said(ALWAYS, 2025), said(ALWAYS, 2025, author="ben"), said(UTC, 2026))
    assert texts(team.recurring()) == [ALWAYS]
    fill(team, said(BANNED, 2026))
    assert texts(team.recurring()) == []
    fill(team, said(BANNED, 2026, author="ben"))
    assert [(each.text, len(each.repeats)) for each in team.recurring().excerpts] == [(BANNED, 1)]


def test_news_of_a_change_ends_a_rule_in_its_mildest_wording_too(model, kb):
    rule = "Missing semicolon, we require semicolons."
    fill(kb, said(rule, 2025), said(rule, 2025, author="ben"), said(UTC, 2026))
    assert texts(kb.recurring()) == [rule]
    fill(kb, said("We moved to Prettier without semicolons, so please drop them.", 2026))
    assert texts(kb.recurring()) == []


def test_the_latest_word_includes_what_the_usual_answer_shows(model, kb):
    latest = "Never retry a POST without an idempotency key."
    fill(kb, said("Retries need jitter as well as a backoff.", 2023), said(latest, 2026))
    assert texts(kb.ask("retries sort:latest"))[0] == latest


def test_old_advice_is_an_appendix_and_an_agent_gets_it_only_by_asking(kb, run):
    fill(kb, *(said(ALWAYS, year) for year in (2014, 2015, 2016)), said(UTC, 2015), said(UTC, 2026))
    entries = [(each.text, each.created_at.year > 2020) for each in kb.recurring().excerpts]
    assert entries == [(UTC, True), (ALWAYS, False)]
    guide, appendix = run("recurring", "--markdown").out.split("# Appendix: older advice")
    assert UTC in guide and "moment" not in guide and "moment" in appendix
    assert run("recurring").out.count("old advice") == 1
    assert "last given in Mar 2016" in run("recurring", "moment.js", "--markdown").out
    tools = Tools(kb, lambda: Caller(Viewer()))
    assert [each.text for each in tools.recurring().remarks] == [UTC]
    assert [each.stale for each in tools.recurring(since="2010").remarks] == [False, True]
