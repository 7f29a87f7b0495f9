"""Analysis in a second process gives what analysis in the first does, and may fail at any time."""

import json
import sys
from contextlib import closing
from unittest import mock

import pytest

from bot import Comment, Precedent
from bot.jobs import ingest
from bot.knowledge.index import ahead
from bot.knowledge.index.analyze import ANALYZED_FIELDS, analyze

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
        path="src/pool.py" if number % 2 else None,
        code="@@ -1 +1 @@\n+lock.acquire()",
        body=BODIES[number % len(BODIES)],
    )


def test_analysis_reads_only_the_listed_fields():
    for number in range(6):
        watched = mock.Mock(spec_set=ANALYZED_FIELDS)
        watched.configure_mock(**comment(number).model_dump(include=set(ANALYZED_FIELDS)))
        assert analyze(watched) == analyze(comment(number))


@pytest.mark.slow
def test_the_process_does_the_work():
    comments = [comment(number) for number in range(6)]
    with closing(ahead.Analyzer()) as analyzer, mock.patch.object(ahead, "analyze") as here:
        analyses = analyzer.begin(comments)
        assert list(map(analyses.take, comments)) == list(map(analyze, comments))
    here.assert_not_called()


@pytest.mark.slow
def test_a_process_that_dies_or_never_starts_loses_nothing(monkeypatch, tmp_path):
    with closing(ahead.Analyzer()) as analyzer:
        analyzer._process.kill()
        for number in range(2):
            each = comment(number)
            assert analyzer.begin([each]).take(each) == analyze(each)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with closing(ahead.Analyzer()) as analyzer:
        assert analyzer.begin([each]).take(each) == analyze(each)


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
    monkeypatch.setattr(ingest, "_BATCH_RECORDS", 12)
    stored = []
    for threshold in (0, sys.maxsize):
        monkeypatch.setattr(ingest, "_BYTES_WORTH_A_PROCESS", threshold)
        with Precedent(tmp_path / f"{threshold}.db", create=True) as precedent:
            report = ingest.ingest(precedent.db, [file], None, precedent.progress)
            assert report.outcomes == {"new": 50}
            query = "SELECT * FROM comments JOIN remarks ON comment_pk = pk"
            stored.append(list(map(tuple, precedent.db.execute(query))))
    assert stored[0] == stored[1]
