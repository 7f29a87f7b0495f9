"""Analysis in a second process gives what analysis in the first does, and may fail at any time."""

import json
import sys
from contextlib import closing
from unittest import mock

import pytest

from bot import Comment, Precedent
from bot.jobs import ingest
from bot.knowledge.index import ahead
from bot.knowledge.index.analyze import (
    AnalyzedFields,
    ChangeFields,
    analyze,
    analyze_changes,
    read_fields,
)
from bot.knowledge.session import Session
from tests.support import database

BODIES = [
    "Thanks, done.",
    "> Why is the lock held here?\n\nNever block under a lock.",
    "Ditto",
    "Redaction changes https://ann:secret@example.org after it was analyzed.",
    "Close it.",
]


def comment(number):
    return Comment(
        id=str(number),
        project="acme/api",
        url=f"https://github.com/acme/api/pull/{number // 3}#c{number}",
        author=f"person{number % 2}",
        review_author="person0",
        review_title=f"Pool {number // 3}",
        review_description="Reuses connections." if number % 3 == 0 else None,
        path="src/pool.py" if number % 2 else None,
        code="@@ -1 +1 @@\n+lock.acquire()",
        body=BODIES[number % len(BODIES)],
    )


def test_a_comment_has_the_same_fields_before_and_after_it_is_stored(tmp_path):
    comments = [comment(number) for number in (0, 1, 2, 4, 5)]
    comments[1].reply_to = "0"
    with Precedent(tmp_path / "a.db", create=True) as precedent:
        ingest.add(Session(database(precedent)), comments, None)
        stored = read_fields(database(precedent), range(1, 6))
    assert [each.analyzed for each in stored] == list(map(AnalyzedFields.of, comments))


@pytest.mark.slow
def test_the_process_does_the_work():
    comments = [comment(number) for number in range(6)]
    fields = list(map(AnalyzedFields.of, comments))
    changes = [ChangeFields("Pool 1", "Reuses connections.")]
    with (
        closing(ahead.Analyzer()) as analyzer,
        mock.patch.object(ahead, "analyze", return_value=[]) as comments_here,
        mock.patch.object(ahead, "analyze_changes", return_value=[]) as changes_here,
    ):
        analyses = analyzer.begin(comments)
        assert analyses.of_comments(fields) == analyze(fields)
        assert analyses.of_changes(changes) == analyze_changes(changes)
    comments_here.assert_called_once_with([])
    changes_here.assert_called_once_with([])


@pytest.mark.slow
def test_a_process_that_dies_or_never_starts_loses_nothing(monkeypatch, tmp_path):
    fields = [AnalyzedFields.of(comment(1))]
    with closing(ahead.Analyzer()) as analyzer:
        analyzer._process.kill()
        for _ in range(2):
            assert analyzer.begin([comment(1)]).of_comments(fields) == analyze(fields)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with closing(ahead.Analyzer()) as analyzer:
        assert analyzer.begin([comment(1)]).of_comments(fields) == analyze(fields)


@pytest.mark.slow
def test_the_process_ends_with_its_input():
    with closing(ahead.Analyzer()) as analyzer:
        analyzer._process.stdin.close()
        assert analyzer._process.wait(30) is not None


@pytest.mark.slow
def test_the_same_is_stored_with_and_without_it(monkeypatch, tmp_path):
    file = tmp_path / "comments.jsonl"
    rows = [comment(number).model_dump(mode="json") for number in range(50)]
    file.write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.setattr(ingest, "_BATCH_RECORDS", 7)
    stored = []
    for threshold in (0, sys.maxsize):
        monkeypatch.setattr(ingest, "_BYTES_WORTH_A_PROCESS", threshold)
        with Precedent(tmp_path / f"{threshold}.db", create=True) as precedent:
            report = precedent.ingest(file)
            assert report.outcomes == {"new": 50}
            query = """SELECT * FROM comments JOIN remarks ON comment_pk = pk
                       JOIN change_words ON change_words.rowid = comments.review_pk"""
            stored.append(list(map(tuple, database(precedent).execute(query))))
    assert len(stored[0]) == 50
    assert stored[0] == stored[1]
