"""Real review mail, and cases of each format with the comments that they hold."""

import json
import re
from collections import defaultdict

import pytest

from bot import Precedent
from bot.settings import DEFAULT_MODEL, Settings
from tests.support import CORPUS, exported, needs_shared, shared_tool

pytestmark = [needs_shared, pytest.mark.slow]


@pytest.fixture(scope="module")
def five_mails(tmp_path_factory):
    settings = Settings(precedent_model=DEFAULT_MODEL)
    with Precedent(tmp_path_factory.mktemp("mail") / "kb.db", create=True, settings=settings) as kb:
        assert kb.ingest(CORPUS / "llvm-mail").unreadable == 0
        yield kb


def test_five_mails_hold_27_comments_by_their_senders(five_mails):
    quoted = [comment["quoted"] for comment in exported(five_mails)]
    assert (quoted.count(False), quoted.count(True)) == (27, 5)


@pytest.mark.parametrize(
    ("question", "author", "line", "repeats"),
    [
        ("what did reviewers say about braces?", "ABataev", 573, 0),
        ("curly brackets around a single statement", "ABataev", 573, 0),
        ("data layout", "arsenm", 73, 4),
        ("Matt Arsenault on data layout", "arsenm", 73, 4),
        ("where should output parameters go?", "JonChesterfield", 816, 0),
        ("dots in identifiers on nvptx", "arpith-jacob", 114, 0),
        ("leaving commented-out code", "madhur13490", 1399, 0),
        ("auto *", "ABataev", 339, 0),
        ("std::nullopt", "madhur13490", 1252, 0),
        ('"s/it/if/g"', "ABataev", 130, 0),
    ],
)
def test_first_excerpt_on_five_mails(five_mails, question, author, line, repeats):
    first = five_mails.ask(question).excerpts[0]
    assert (first.author, first.line, len(first.repeats)) == (author, line, repeats)


def mail_cases():
    """Returns each case's file, with a row for each comment that it holds."""
    cases = defaultdict(list)
    for listing in sorted(CORPUS.glob("*-cases/expected.jsonl")):
        for row in map(json.loads, listing.read_text().splitlines()):
            cases[f"{listing.parent.name}/{row['file']}"].append(row)
    return cases


def test_both_folders_of_cases_are_found():
    assert {name.partition("/")[0] for name in mail_cases()} >= {"mail-cases", "more-cases"}


@pytest.mark.parametrize("name", mail_cases())
def test_a_case_gives_its_comments_and_no_other(run, name):
    matches = shared_tool("mail_cases").matches
    ingested = run("ingest", CORPUS / name)
    assert ingested.status == 0, ingested.err
    comments = [json.loads(line) for line in run("export").out.split("\n") if line]
    for expected in mail_cases()[name]:
        if expected.get("none"):
            continue
        found = [comment for comment in comments if matches(expected, comment)]
        assert found, expected
        comments.remove(found[0])
    assert comments == []


def test_list_mail_leaves_no_frame_in_remarks_and_reads_twice_alike(kb):
    assert kb.ingest(CORPUS / "real-mail").unreadable == 0
    first = exported(kb)
    frame = re.compile(r"(?m)^(>|-- $|Signed-off-by:|Reviewed-by:|.*@.* wrote:$)")
    assert len(first) > 900
    assert [comment["url"] for comment in first if frame.search(comment["body"])] == []
    kb.ingest(CORPUS / "real-mail")
    assert exported(kb) == first
