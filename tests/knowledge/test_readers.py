import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot import Comment, Precedent, PrecedentError, Question
from bot.answers.kinds import search
from tests.support import database, fill, record, texts


def test_one_name_as_projects_shows_that_project_alone(kb):
    fill(
        kb, record("Retry with backoff"), record("Retry at most twice", project="acme/api-internal")
    )
    assert kb.ask("retry", projects="acme/api-internal").projects == ["acme/api-internal"]
    assert not kb.ask("retry", projects=[]).excerpts


def test_a_word_that_was_looked_up_before_follows_the_asker_and_the_file(kb):
    fill(kb, record("Retry with backoff"), record("Retry at most twice", project="acme/secret"))
    assert len(kb.ask("retry").excerpts) == 2
    assert texts(kb.ask("retry", projects="acme/secret")) == ["Retry at most twice"]
    with Precedent(database(kb).path) as other:
        fill(other, record("Never retry a payment", project="acme/shop"))
        other.forget(project="acme/secret")
    assert sorted(texts(kb.ask("retry"))) == ["Never retry a payment", "Retry with backoff"]


def test_threads_ask_side_by_side(kb, monkeypatch):
    fill(kb, record("Retry with backoff"))
    all_inside, build_query = threading.Barrier(3, timeout=30), search.build_query

    def meeting(*arguments):
        all_inside.wait()
        return build_query(*arguments)

    monkeypatch.setattr(search, "build_query", meeting)
    with ThreadPoolExecutor(3) as threads:
        assert list(map(texts, threads.map(kb.ask, ["retry"] * 3))) == [["Retry with backoff"]] * 3


def test_a_question_is_answered_while_another_thread_stores(kb):
    fill(kb, record("Retry with backoff"))
    answers = []

    def comments():
        yield Comment(**record("Retry at most twice"))
        with ThreadPoolExecutor(1) as thread:
            answers.append(thread.submit(kb.ask, "retry").result(30))

    kb.add(comments())
    assert "Retry with backoff" in texts(answers[0])
    assert len(kb.ask("retry").excerpts) == 2


def test_a_parsed_question_needs_no_text(kb):
    fill(kb, record("Retry with backoff"), record("Retry at most twice", author="ben"))
    assert texts(kb.search(Question(topic="retry", authors=["ben"]))) == ["Retry at most twice"]


def test_a_closed_knowledge_base_says_so(kb):
    kb.close()
    with pytest.raises(PrecedentError, match="closed"):
        kb.ask("retry")
