"""Answers from two real projects' reviews.

These are regression guards: they pin what is right on this one history, with questions that the
ranking was fitted on. They say nothing of other histories; docs/ranking.md has held-out figures.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess

import pytest

from bot import Precedent
from bot.knowledge.index.rebuild import INDEX_VERSION
from bot.settings import DEFAULT_MODEL, Settings
from bot.slack.manifest import SCOPES
from tests.support import COMMAND, CORPUS, ROOT, SHARED, needs_shared, shared_tool

pytestmark = [needs_shared, pytest.mark.slow, pytest.mark.timeout(900)]
STORING_CODE = ["forges", "jobs", "knowledge", "ml", "models", "sources", "text"]


def history_name():
    """Returns a file name that changes with the index, the model, the data and the storing code."""
    digest = hashlib.sha256(DEFAULT_MODEL.encode())
    for folder in [CORPUS / "github", *(ROOT / "bot" / name for name in STORING_CODE)]:
        for file in sorted(folder.rglob("*")):
            if file.is_file() and file.suffix != ".pyc":
                digest.update(file.read_bytes())
    return f"index-{INDEX_VERSION}-{digest.hexdigest()[:16]}.db"


@pytest.fixture(scope="module")
def history(pytestconfig, tmp_path_factory):
    """The knowledge base. Embedding it takes a minute, so a copy stays in pytest's cache."""
    settings = Settings(precedent_model=DEFAULT_MODEL)
    path = tmp_path_factory.mktemp("history") / "kb.db"
    cached = pytestconfig.cache.mkdir("history") / history_name()
    if cached.exists():
        shutil.copyfile(cached, path)
    else:
        with Precedent(path, create=True, settings=settings) as kb:
            assert kb.ingest(CORPUS / "github").unreadable == 0
            assert kb.embed()
        for outdated in cached.parent.iterdir():
            outdated.unlink()
        shutil.copyfile(path, cached.with_suffix(".part")).replace(cached)
    with Precedent(path, settings=settings) as kb:
        yield kb


def test_relevance_does_not_fall(history):
    """Floors just under the measured figures in docs/ranking.md."""
    relevance = shared_tool("relevance")
    cases = list(map(json.loads, (SHARED / "relevance/questions.jsonl").read_text().splitlines()))
    answers = [history.ask(case["question"], 15).model_dump() for case in cases]
    figures = relevance.score(cases, answers)
    print(figures)  # A failure then shows them all.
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
    for theme in ("doxygen", "translat", "squash", "clang-format"):
        assert theme in themes
    assert not re.search(r"\b(ack|rebase|thanks)\b", themes)


def test_the_strict_slack_accepts_every_kind_of_message(history, model, monkeypatch):
    standin = shared_tool("slack_standin")
    for channel in (standin.GENERAL, standin.LOBBY):  # With a guest there, nothing would be open.
        monkeypatch.setitem(standin.PRESENT, channel, standin.PRESENT[channel] - {standin.GUEST})
    with standin.Slack(scopes=SCOPES) as slack:
        bot = subprocess.Popen(
            [*COMMAND, "serve", "--db", history.path], env=os.environ | slack.env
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
                assert slack.dm(text, timeout=60).replies[0].links
            assert slack.mention("thread safety").replies[0].thread
            assert "keep saying" in slack.open_home().text
            assert slack.errors == []
        finally:
            bot.terminate()
            bot.wait(30)
