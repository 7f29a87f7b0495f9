import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import limits
from bot.models import Comment
from bot.sources import json_files
from bot.sources.files import read_files
from bot.sources.results import Unreadable
from tests.support import SAMPLE, exported, fill, record, write_records
from tests.support.mail import mbox, message, phabricator, save, section


def test_a_bad_line_is_named_and_costs_only_itself(run, kb):
    lines = [record("One"), {"body": "No link"}, record("Bad", line="x"), [], record("Two")]
    save("\n".join(map(json.dumps, lines)) + '\n{"body": \n', "a.jsonl")
    result = run("ingest", "a.jsonl", "missing.jsonl")
    assert (result.status, kb.status().comments) == (1, 2)
    for problem in (
        "line 2: url",
        "line 3: line",
        "line 4: is not a JSON object",
        "line 6: is not JSON",
    ):
        assert f"a.jsonl, {problem}" in result.err
    assert "missing.jsonl: no such file" in result.err


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-13T10:00:00Z",
        "2024-03-13 11:00:00+01:00",
        "2024/03/13 10:00",
        "13 March 2024 10:00 UTC",
        "3/13/2024 10:00",
        1710324000,
    ],
)
def test_dates_in_any_clear_spelling(kb, spelling):
    fill(kb, record("x", created_at=spelling))
    assert exported(kb)[0]["created_at"] == "2024-03-13T10:00:00Z"


@pytest.mark.parametrize("spelling", ["03/04/2024", "March 13", "13 March 2024 10:00 CST"])
def test_an_ambiguous_date_is_refused_with_the_reason(kb, spelling):
    assert "ambiguous" in fill(kb, record("x", created_at=spelling)).first_problem


def test_json_lines_as_people_save_them(kb):
    line = json.dumps(
        {name.upper(): value for name, value in record("é", review_state="Merged").items()}
    )
    report = kb.ingest(save(f"Our reviews\r\n\r\n{line}\r\n\r\n".encode("utf-8-sig"), "notes.txt"))
    assert report.unreadable == 0
    assert [(c["body"], c["review_state"]) for c in exported(kb)] == [("é", "merged")]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (json.dumps(record("x")).encode("utf-16") + b"\0", "damaged UTF-16"),
        (b"just some words", "neither mail nor JSON Lines"),
    ],
)
def test_other_files_are_refused_with_the_reason(kb, content, reason):
    assert reason in kb.ingest(save(content)).first_problem


@pytest.mark.parametrize("count", [20, pytest.param(2000, marks=pytest.mark.slow)])
def test_a_truncated_archive_keeps_what_was_whole(kb, count):
    mails = [phabricator(section(f"Remark {n**7} ends here", f"a.c:{n}")) for n in range(count)]
    packed = gzip.compress(mbox(*mails).encode())
    assert "cut short" in kb.ingest(save(packed[: len(packed) * 3 // 4])).first_problem
    bodies = [comment["body"] for comment in exported(kb)]
    assert count / 3 < len(bodies) < count
    assert all(body.endswith("ends here") for body in bodies)


@pytest.mark.slow
def test_input_past_a_limit_is_refused(kb):
    long_line = json.dumps(record("x" * limits.LINE_BYTES))
    assert (
        "longer than 8 MB"
        in kb.ingest(save(f"{long_line}\n{json.dumps(record('Kept'))}")).first_problem
    )
    huge = message(("x" * 999 + "\n") * 34_000)
    assert (
        "larger than 32 MB"
        in kb.ingest(save(mbox(huge, phabricator(section("Too"))))).first_problem
    )
    assert kb.status().comments == 2
    bomb = gzip.compress(b'{"body": "' + b" " * (80 * limits.MEGABYTE), 9)
    assert "500 times its size" in kb.ingest(save(bomb)).first_problem


def test_the_sample_stays_out_of_a_folder_that_holds_it(kb):
    shutil.copytree(SAMPLE, "seeds/sample")
    write_records("seeds/ours.jsonl", [record("Ours")])
    Path("seeds/loop").symlink_to(".")
    assert kb.ingest("seeds").outcomes == {"new": 1}


@pytest.mark.parametrize(
    ("url", "flag", "project"),
    [
        ("https://example.org/a/b/pull/1", "mine", "a/b"),
        ("https://example.org/a/b/c/-/merge_requests/1#note_1", None, "a/b/c"),
        ("https://example.org/D1", "mine", "mine"),
        ("https://example.org/D1", None, "example.org"),
    ],
)
def test_a_missing_project_comes_from_the_link_then_the_flag(kb, url, flag, project):
    kb.ingest(write_records("a", [{"body": "x", "url": url}]), project=flag)
    assert exported(kb)[0]["project"] == project


VALUES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=12)
    | st.dates().map(str)
)


@given(st.dictionaries(st.sampled_from(list(Comment.model_fields)), VALUES, max_size=4))
def test_any_record_is_read_or_refused_for_a_field_that_it_has(fields):
    line = json.dumps({"body": "x", "url": "https://example.org/D1"} | fields).encode()
    (found,) = json_files.read_lines([line], "a", None)
    if isinstance(found, Unreadable):
        assert found.where == "a, line 1"
        # The record is sound without these fields, so the reason must name one of them.
        assert any(name in found.reason for name in fields)
    else:
        assert Comment.model_validate_json(found.model_dump_json()) == found


TEXT = st.text(min_size=1, max_size=12).filter(str.strip)
SOUND_FIELDS = {
    **dict.fromkeys(["id", "project", "author", "path", "code", "reply_to", "review_title"], TEXT),
    "line": st.integers(1, 2**31 - 1),
    "is_bot": st.booleans(),
    "review_state": st.sampled_from(["open", "merged", "closed"]),
}


@given(st.fixed_dictionaries({"body": TEXT}, optional=SOUND_FIELDS))
def test_any_sound_record_is_read_as_written(fields):
    line = json.dumps({"url": "https://example.org/D1"} | fields).encode()
    (found,) = json_files.read_lines([line], "a", None)
    assert found.model_dump(include=set(fields)) == fields


@pytest.mark.parametrize(
    "line", ['here.", "url": "https://example.org/D1"}', "null", "12", 'x", "line": 3', "}"]
)
def test_a_broken_first_line_is_no_title(kb, line):
    report = kb.ingest(save(f"{line}\n{json.dumps(record('Kept'))}\n"))
    assert (report.unreadable, report.outcomes["new"]) == (1, 1)
    assert "line 1: is not" in report.first_problem


@pytest.mark.parametrize("content", [json.dumps(record("Kept")) + "\n{", "Words", "\0"])
def test_a_file_whose_name_is_not_utf_8(content):
    path = Path(save(content, os.fsdecode(b"caf\xe9")))
    *records, problem = read_files([path])
    assert problem.where.startswith("caf\\xe9")
    assert len(records) == content.count("Kept")
