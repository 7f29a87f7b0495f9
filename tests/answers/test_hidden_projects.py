"""A project that the viewer may not see changes nothing of their answers."""

import itertools
import string

import pytest

from bot import Precedent, Viewer
from bot.settings import DEFAULT_MODEL
from tests.support import record, write_records
from tests.support.diffs import diff, remark
from tests.support.llm import language_model

VAULT = "acme/vault"
ADVICE = [
    "Please retry with backoff, because the server needs time to recover.",
    "Retransmission of a payment must be safe to repeat.",
    "We should always validate input at the boundary.",
    "Never sleep in a test: wait for the event, or it will be flaky.",
    "Use a context manager, so that the file always gets closed.",
    "Run the migration before the deploy, or old rows will break it.",
]
QUESTIONS = [
    "retr*",
    "runn*",
    "valid*",
    "validatoin",
    "migartion",
    "escorw",
    "escrow",
    "retry",
    '"safe to repeat"',
    "is it ok to wait a bit in a test so that the server is up?",
    "cleaning up resources",
    "what do reviewers keep saying?",
    "what do reviewers keep saying about tests?",
    "who knows about retries?",
    "what did zoe say?",
    "what did zoey say about tests?",
    "vault/keys.py",
    "pay.py",
    "#7",
    "project:vault retry",
    "backoff in 2012",
    "which projects do you know?",
]


def open_records():
    places = itertools.product(["ana", "ben"], enumerate(ADVICE))
    return [remark(created_at="2023-01-01T00:00:00Z", review=7)] + [
        record(text, author=author, created_at=f"2024-0{n + 1}-01T00:00:00Z")
        for author, (n, text) in places
    ]


def hidden_records():
    """Has the open project's subjects, other forms of its words, and many words of one prefix."""
    endings = map("".join, itertools.product(string.ascii_lowercase, repeat=2))
    bodies = [f"The escrow needs retr{ending} while validation is running." for ending in endings]
    fields = {"project": VAULT, "author": "zoe", "created_at": "2012-01-01T00:00:00Z"}
    return [
        remark("Never charge a card twice.", review=7, **fields),
        remark(path="vault/keys.py", **fields),
        *(record(body, **fields) for body in [*bodies[:300], *ADVICE * 3]),
    ]


def answers_from(path, records, llm, settings):
    """Returns all that an outsider is told, and all that the language model is sent."""
    llm.requests.clear()
    with Precedent(path, create=True, settings=settings) as kb:
        kb.ingest(write_records("records.jsonl", records))
        if VAULT in kb.visible(Viewer()):
            kb.restrict(VAULT, "C0VAULT")
        answers = {text: kb.ask(text, viewer=Viewer(), llm=False) for text in QUESTIONS}
        answers["picked"] = kb.ask("retr*", viewer=Viewer())
        answers["check"] = kb.check(diff(), viewer=Viewer())
    # These two are row numbers, with which a further page is asked for.
    told = {key: each.model_dump(exclude={"as_of", "picked"}) for key, each in answers.items()}
    return told, [request.body for request in llm.requests]


@pytest.mark.parametrize("name", ["none", pytest.param(DEFAULT_MODEL, marks=pytest.mark.slow)])
def test_answers_are_the_same_with_and_without_a_large_hidden_project(name):
    shown, hidden = open_records(), hidden_records()
    mixed = [*hidden[::2], *shown[:5], *hidden[1::2], *shown[5:]]
    with language_model() as llm:
        settings = llm.settings(precedent_model=name)
        alone, sent_alone = answers_from("alone.db", shown, llm, settings)
        beside, sent_beside = answers_from("beside.db", mixed, llm, settings)
    for question, answer in alone.items():
        assert beside[question] == answer, question
    assert sent_beside == sent_alone != []
    assert {each["text"] for each in alone["retr*"]["excerpts"]} >= set(ADVICE[:2])
    assert alone["migartion"]["notice"] == 'I read "migartion" as "migration".'
    assert alone["check"]["excerpts"]


@pytest.mark.slow
def test_a_hidden_projects_vectors_do_not_stand_in_for_missing_ones(model, kb):
    kb.ingest(write_records("hidden.jsonl", [record(ADVICE[0], project=VAULT)]), channels="C0VAULT")
    without_model = kb.settings.model_copy(update={"precedent_model": "none"})
    with Precedent(settings=without_model) as by_words:
        by_words.ingest(write_records("open.jsonl", [record(ADVICE[0])]))
    assert "No remark has been embedded yet" in kb.ask("retry", viewer=Viewer()).notice
    assert kb.ask("retry").notice is None
