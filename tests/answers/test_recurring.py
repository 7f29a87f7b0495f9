import json
from datetime import date

import pytest

from bot import Precedent, Question, limits
from bot.answers.advice import answer as advice
from bot.answers.advice.rules import rules_in
from bot.errors import AmbiguousNameError, NotFoundError, UsageError
from tests.support import SAMPLE, fill, record, texts

RULE = "We always close the database cursor in a finally block, or connections leak."
UTC_RULE = "Please store timestamps in UTC, never in local time."


def said(body, author, year, **fields):
    return record(body, author=author, created_at=f"{year}-03-01T00:00:00Z", **fields)


def history(project="acme/api"):
    remarks = [
        (f"Nice work on the importer, I ran it twice. {RULE}", "ana", 2024, "db/load.py"),
        ("Please close the cursor in a finally block.", "ben", 2021, "db/save.py"),
        ("The database cursor should be closed in a finally block.", "ana", 2019, "db/x.py"),
        ("The mouse cursor flickers on my machine.", "cy", 2024, "ui/view.py"),
        (UTC_RULE, "cy", 2024, "jobs/cron.py"),
        ("Timestamps should be stored in UTC.", "cy", 2025, "jobs/mail.py"),
    ]
    return [said(body, who, year, path=path, project=project) for body, who, year, path in remarks]


@pytest.fixture(params=["by words", pytest.param("by meaning", marks=pytest.mark.slow)])
def team(request):
    if request.param == "by meaning":
        request.getfixturevalue("model")
    kb = request.getfixturevalue("kb")
    fill(kb, *history())
    return kb


def test_an_entry_is_the_sentence_that_states_the_rule_with_those_who_said_that(team):
    by_text = {excerpt.text: excerpt for excerpt in team.recurring().excerpts}
    assert set(by_text) == {RULE, UTC_RULE}
    assert [each.created_at.year for each in by_text[RULE].repeats] == [2021, 2019]
    assert by_text[RULE].other_reviews == 2
    assert by_text[UTC_RULE].theme == "store timestamps in UTC"


def test_a_subject_and_each_filter_narrow_the_advice(team):
    on_subject = team.recurring("timestamps")
    assert texts(on_subject) == [UTC_RULE]
    assert on_subject.subject == "What reviewers keep saying about timestamps"
    assert texts(team.recurring(path="db/")) == [RULE]
    assert texts(team.recurring(since="2022")) == [UTC_RULE]
    assert texts(team.recurring(since=date(2025, 1, 1))) == []
    assert texts(team.recurring("kittens")) == []
    by_person = team.search(Question(intent="recurring", authors=["cy"]))
    assert (by_person.subject, texts(by_person)) == ("What cy keeps saying", [UTC_RULE])


@pytest.mark.slow
def test_a_subject_is_also_found_by_meaning(model, kb):
    fill(kb, *history())
    assert texts(kb.recurring("time zones for timestamps")) == [UTC_RULE]


def test_the_sample_has_advice_without_a_model(kb):
    kb.ingest(SAMPLE)
    assert "changelog entry" in [each.theme for each in kb.recurring().excerpts]


@pytest.mark.parametrize(
    "remarks",
    [
        [record(UTC_RULE, review=1, author=name) for name in ("ana", "ben")],
        [record(UTC_RULE, review_author="ana") for _ in range(2)],
        [record("Please rebase.", author=name) for name in ("ana", "ben", "cy")],
        [record("Please use tabs for indentation."), record("Never use tabs for indentation.")],
    ],
    ids=["one review", "the change's author", "housekeeping", "opposite advice"],
)
def test_what_is_not_recurring_advice(kb, remarks):
    fill(kb, *remarks)
    assert kb.recurring().summary.startswith("I found nothing that recurs")


def test_advice_that_fills_the_whole_history_is_found(kb):
    fill(kb, *(record(f"Please squash commits. Saw {n}.", author=f"u{n}") for n in range(300)))
    assert [each.other_reviews for each in kb.recurring().excerpts] == [299]


def test_an_identifier_names_its_theme_as_it_is_spelled(kb):
    fill(kb, record("Please use LOG_SAMPLED in hot paths."), record("This should use LOG_SAMPLED."))
    assert kb.recurring().excerpts[0].theme == "use LOG_SAMPLED in hot paths"


def test_a_rule_is_a_slice_of_its_body_and_never_a_quotation_or_code():
    body = "> Never use globals.\n\nPrefer `a. b` to loops, e.g. here.\nIt is fast.\n\n    must = 1"
    rules = rules_in(body)
    assert rules[0].sentence == "Prefer a. b to loops, e.g. here."
    assert all(rule.passage == body.split("\n\n")[1] for rule in rules)


def test_an_opening_verdict_is_quoted_but_is_no_part_of_the_rule():
    (rule,) = rules_in("Looks good, please always add a changelog entry.")
    assert rule.sentence == "please always add a changelog entry."
    assert rule.passage.startswith("Looks good")
    assert rules_in("In general, avoid global state.")[0].sentence.startswith("In general")


def test_marked_rules_come_first_and_outdated_remarks_are_left_out(kb):
    once = said("Feature flags live in one file.", "di", 2020)
    remarks = history()
    fill(kb, once, *remarks)
    assert len(kb.recurring().excerpts) == 2
    kb.mark(once["id"], "rule", by="ana")
    kb.mark(remarks[4]["id"], "outdated", by="ana")
    answer = kb.recurring()
    assert texts(answer) == [once["body"], RULE]
    assert answer.excerpts[0].standing == "rule"


def test_advice_is_worked_out_again_only_for_other_remarks_or_another_asker(kb, monkeypatch):
    runs, real = [], advice.find_clusters
    monkeypatch.setattr(advice, "find_clusters", lambda *given: runs.append(1) or real(*given))
    fill(kb, *history(), said(UTC_RULE, "di", 2025, project="acme/secret"))

    def reviews(**options):
        excerpts = kb.recurring(**options).excerpts
        return next(each.other_reviews + 1 for each in excerpts if "UTC" in each.text)

    assert (reviews(), reviews(limit=5), len(runs)) == (3, 3, 1)
    assert reviews(projects=["acme/api"]) == 2
    fill(kb, said("Please store all timestamps in UTC.", "ed", 2025))
    assert (reviews(), len(runs)) == (4, 3)


def test_two_knowledge_bases_share_no_advice(kb):
    fill(kb, record(UTC_RULE), record(UTC_RULE))
    with Precedent("other.db", create=True) as other:
        fill(other, record(RULE), record(RULE))
        assert (texts(kb.recurring()), texts(other.recurring())) == ([UTC_RULE], [RULE])


def test_the_page_leaves_a_restricted_project_out_unless_it_is_named(kb, run):
    fill(kb, *history("acme/secret")[:3], *history()[4:])
    kb.restrict("acme/secret", "C012AB3CD")
    page = run("recurring", "--markdown").out
    assert UTC_RULE in page and "cursor" not in page and "secret" not in page
    page = run("recurring", "--markdown", "--project", "secret").out
    assert RULE in page and "Said in 3 reviews by 2 people, Mar 2019 to Mar 2024" in page
    assert "UTC" not in page


def test_the_command_takes_a_subject_and_a_date(kb, run):
    fill(kb, *history())
    answer = json.loads(run("recurring", "finally", "block", "--since", "2020-06", "--json").out)
    assert [each["other_reviews"] for each in answer["excerpts"]] == [1]
    assert run("recurring", "--since", "soon").status == 2
    assert run("recurring", "--markdown", "--json").status == 2


def test_a_name_must_mean_one_project_and_a_subject_has_a_limit(kb):
    fill(kb, record(RULE), record(RULE, project="secret/api"))
    with pytest.raises(AmbiguousNameError):
        kb.shareable_projects(["api"])
    for name in ("web", ""):
        with pytest.raises(NotFoundError):
            kb.shareable_projects([name])
    with pytest.raises(UsageError):
        kb.recurring("x" * (limits.QUESTION_CHARACTERS + 1))
