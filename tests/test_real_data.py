"""Real reviews and strict stand-ins, kept outside the project."""

import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bot import Precedent
from bot.settings import DEFAULT_MODEL, Settings
from tests.support import COMMAND, SHARED, exported, needs_shared
from tests.support.forges import server

pytestmark = needs_shared
CORPUS = SHARED / "corpus"


def tool(name, monkeypatch):
    monkeypatch.syspath_prepend(SHARED / "tools")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return importlib.import_module(name)


def ingested(tmp_path_factory, folder):
    settings = Settings(_env_file=None, precedent_model=DEFAULT_MODEL)
    with Precedent(tmp_path_factory.mktemp("real") / "kb.db", create=True, settings=settings) as kb:
        assert kb.ingest(CORPUS / folder).unreadable == 0
        yield kb


@pytest.fixture(scope="module")
def five_mails(tmp_path_factory):
    yield from ingested(tmp_path_factory, "llvm-mail")


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    yield from ingested(tmp_path_factory, "github")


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


def test_relevance_does_not_fall(history, monkeypatch):
    """Floors just under the measured figures in docs/ranking.md, not the targets."""
    relevance = tool("relevance", monkeypatch)
    cases = list(map(json.loads, (SHARED / "relevance/questions.jsonl").read_text().splitlines()))
    answers = [history.ask(case["question"], 15).model_dump() for case in cases]
    figures = relevance.score(cases, answers)
    assert figures["nDCG@5"] >= 0.74
    assert figures["useful first"] >= 0.8
    assert figures["answered"] >= 0.95
    assert figures["off-topic declined"] >= 0.85
    assert figures["off the topic in top 5"] <= 0.18
    bodies = {comment.id: comment.body for comment in history.export()}
    for excerpt in (each for answer in answers for each in answer["excerpts"]):
        assert len(excerpt["text"]) <= 620
        assert all(piece in bodies[excerpt["id"]] for piece in excerpt["text"].split("…"))


def test_the_change_that_reversed_a_rule_is_named(history):
    changes = history.ask("should I wrap VERIFY_CHECK in #ifdef?").changes
    assert (changes[0].review, changes[0].state) == ("#1393", "merged")


def test_recurring_advice_comes_out_of_the_data(history):
    answer = history.ask("what do reviewers keep saying in bitcoin-core/gui?", 10)
    themes = " ".join(excerpt.theme for excerpt in answer.excerpts).lower()
    assert all(theme in themes for theme in ("doxygen", "translator", "squash", "release note"))
    assert not re.search(r"\b(ack|rebase|thanks)\b", themes)


@pytest.mark.parametrize("folder", ["mail-cases", "more-cases"])
def test_mail_cases_hold(folder):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    checked = subprocess.run(
        [sys.executable, SHARED / "tools/mail_cases.py", CORPUS / folder],
        env=env,
        capture_output=True,
        text=True,
    )
    assert checked.returncode == 0, checked.stdout


def test_list_mail_leaves_no_frame_in_remarks_and_reads_twice_alike(kb):
    assert kb.ingest(CORPUS / "real-mail").unreadable == 0
    first = exported(kb)
    frame = re.compile(r"(?m)^(>|-- $|Signed-off-by:|Reviewed-by:|.*@.* wrote:$)")
    assert len(first) > 900
    assert [comment["url"] for comment in first if frame.search(comment["body"])] == []
    kb.ingest(CORPUS / "real-mail")
    assert exported(kb) == first


@pytest.mark.parametrize(
    "fault", [None, "primary", "502", "cut", "edit", "delete", "depth", "heavy"]
)
def test_a_sync_gives_what_the_github_stand_in_serves(run, monkeypatch, fault):
    standin = tool("github_standin", monkeypatch)
    project = "bitcoin-core/gui"
    with standin.GitHub() as everything:
        some = [r for r in everything.records(project) if int(r["review"][1:]) < 160]
    with standin.GitHub(records=some) as hub:
        for name, value in hub.env.items():
            monkeypatch.setenv(name, value)
        if fault == "depth":
            hub.depth = 100
        elif fault == "heavy":
            hub.heavy = 30
        elif fault:
            hub.fail(fault, match="pulls/comments", after=2, seconds=1)
        assert run("sync", project, *["--full"] * (fault == "delete")).status == 0
        if fault == "delete":
            run("sync", "--full")
        hub.heavy, before = None, len(hub.requests)
        run("sync")
        assert len(hub.requests) - before <= 5
        served = {each["id"]: each for each in hub.records(project)}
    synced = {each["id"]: each for each in map(json.loads, run("export").out.splitlines())}
    assert synced.keys() == served.keys()
    for key, expected in served.items():
        fields = expected.keys() - {"review_description"}
        assert {name: synced[key][name] for name in fields} == {
            name: expected[name] for name in fields
        }


def recorded(pattern):
    files = sorted((CORPUS / "forge-replies").glob(pattern))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def test_recorded_gerrit_replies_are_read(run, monkeypatch):
    replies = recorded("gerrit*.jsonl")
    comments = next(r["body"] for r in replies if "/changes/24894/comments" in r["url"])
    listed = [
        c
        for r in replies
        if re.search(r"/changes/?\?", r["url"])
        for c in json.loads(r["body"][4:])
    ]
    changes = [change | {"_more_changes": False} for change in listed]

    def answer(request):
        if request.path == "/changes/":
            return ")]}'\n" + json.dumps(changes)
        if request.path.endswith("/content"):
            return 404, "", {}
        return comments if request.path.endswith("~24894/comments") else ")]}'\n{}"

    with server(answer) as gerrit:
        monkeypatch.setenv("GERRIT_URL", gerrit.url)
        assert run("sync", f"{gerrit.url}/go").status == 0
    stored = list(map(json.loads, run("export").out.splitlines()))
    assert sum("/comment/" in comment["url"] for comment in stored) == 22
    assert not any(re.match("Patch Set|Uploaded|Change has been", c["body"]) for c in stored)


def test_recorded_gitlab_discussions_are_read(run, monkeypatch):
    replies = [
        r for r in recorded("gitlab*.jsonl") if "/discussions" in r["url"] and r["status"] == 200
    ]
    threads = [thread for reply in replies for thread in json.loads(reply["body"])]

    def answer(request):
        if request.path.endswith("/discussions"):
            return threads
        if request.path.endswith("/merge_requests"):
            link = f"{gitlab.url}/a/b/-/merge_requests/1"
            return [
                {
                    "id": 1,
                    "iid": 1,
                    "title": "T",
                    "state": "opened",
                    "web_url": link,
                    "updated_at": "2020-01-01T00:00:00Z",
                }
            ]
        project = {"id": 1, "path_with_namespace": "a/b", "visibility": "public"}
        return (404, {}, {}) if request.path.endswith("/raw") else project

    with server(answer) as gitlab:
        monkeypatch.setenv("GITLAB_URL", gitlab.url)
        assert run("sync", f"{gitlab.url}/a/b").status == 0
    written = {
        f"n{note['id']}" for thread in threads for note in thread["notes"] if not note["system"]
    }
    assert written
    assert {json.loads(line)["id"] for line in run("export").out.splitlines()} == written


def test_the_strict_slack_accepts_every_kind_of_message(history, model, monkeypatch):
    standin = tool("slack_standin", monkeypatch)
    from bot.slack.manifest import SCOPES

    with standin.Slack(scopes=SCOPES) as slack:
        bot = subprocess.Popen(
            [*COMMAND, "serve", "--db", history.db.path], env=os.environ | slack.env
        )
        try:
            slack.wait_connected()
            (answer,) = slack.slash("magic numbers", channel=standin.LOBBY).replies
            assert (answer.ephemeral, bool(answer.links), bool(answer.notifies)) == (
                True,
                True,
                False,
            )
            for label in ("More", "Thread", "Share"):
                assert slack.click(answer, label).replies[0].links
            for text in (
                "who knows about translations?",
                "src/qt/forms",
                "what do reviewers keep saying?",
            ):
                assert slack.dm(text).replies[0].links
            assert slack.mention("thread safety").replies[0].thread
            assert "keep saying" in slack.open_home().text
            assert slack.errors == []
        finally:
            bot.terminate()
            bot.wait()
