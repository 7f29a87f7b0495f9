import logging
import re
from pathlib import Path

import pytest

from bot import Precedent
from tests.lab import relevance
from tests.support import fill, record, texts, write_records
from tests.support.llm import FAULTS, SLOW_FAULTS, WRITTEN

pytestmark = pytest.mark.slow

RETRIES = [
    "Please retry with backoff, because the server needs time to recover.",
    "Only retry calls that are safe to repeat.",
    "A retry belongs in the client.",
    "Log each retry at debug level.",
    "The retry counter overflowed once.",
]
CONTEXT_MANAGER = "Use a context manager, so that the file always gets closed."


def test_a_rule_comes_first_on_its_subject_only(kb):
    fill(kb, *(record(text, id=f"k{n}") for n, text in enumerate([*RETRIES, CONTEXT_MANAGER])))
    last = kb.ask("retry").excerpts[-1]
    kb.mark(last.id, "rule", by="mira")
    kb.mark("k5", "rule", by="mira")
    answer = kb.ask("retry", 10)
    first = answer.excerpts[0]
    assert (first.id, first.standing, first.marked_by) == (last.id, "rule", "mira")
    assert CONTEXT_MANAGER not in texts(answer)


def test_an_outdated_remark_sinks_with_its_repeats(kb):
    fill(kb, *map(record, RETRIES), record(RETRIES[0], id="again", author="ben"))
    assert RETRIES[0] in texts(kb.ask("retry"))[:3]
    kb.mark("again", "outdated", by="mira")
    answer = kb.ask("retry", 10)
    assert [excerpt.standing for excerpt in answer.excerpts] == [None] * 4 + ["outdated"]
    assert (answer.excerpts[-1].id, len(answer.excerpts[-1].repeats)) == ("again", 1)


def test_other_wordings_widen_a_search_under_its_filters(kb):
    fill(kb, record(CONTEXT_MANAGER), record("A context manager is overkill here.", author="ben"))
    assert not kb.ask("tidying up from:ana").excerpts
    assert texts(kb.ask("tidying up from:ana", phrases=["context manager"])) == [CONTEXT_MANAGER]


def test_every_wording_is_searched(kb):
    fill(kb, record(CONTEXT_MANAGER))
    wordings = [*["xylophone"] * 7, "context manager"]
    assert texts(kb.ask("tidying up", phrases=wordings)) == [CONTEXT_MANAGER]


@pytest.fixture
def assisted(llm):
    with Precedent(create=True, settings=llm.settings()) as precedent:
        fill(precedent, *map(record, [*RETRIES, CONTEXT_MANAGER]))
        yield precedent


def picking(*texts):
    return lambda message: [
        each["n"] for text in texts for each in message["candidates"] if text in each["text"]
    ]


def sent(llm):
    return repr([request.body for request in llm.requests])


def test_the_model_finds_and_picks_and_writes_nothing(assisted, llm, caplog):
    caplog.set_level(logging.DEBUG)
    llm.phrases, llm.picks = ["context manager xylophone"], picking(CONTEXT_MANAGER)
    answer = assisted.ask("how do I get it tidied up?")
    assert (texts(answer), answer.confident, answer.notice) == ([CONTEXT_MANAGER], True, None)
    assert [request.name for request in llm.requests] == ["phrases", "picks"]
    on_disk = b"".join(file.read_bytes() for file in Path().glob("precedent.db*"))
    assert "xylophon" not in f"{answer!r} {caplog.text} {on_disk}"


def test_other_wordings_do_not_outvote_the_question(assisted, llm):
    llm.phrases = ["context manager", "file closed", "manager file"]
    assisted.ask("retry")
    assert max(map(sent(llm).index, RETRIES)) < sent(llm).index(CONTEXT_MANAGER)


def test_no_pick_means_that_nothing_was_found(assisted, llm):
    llm.picks = []
    answer = assisted.ask("retry")
    assert (answer.excerpts, answer.summary[:15]) == ([], "I found nothing")


def test_later_pages_go_on_with_what_was_not_picked_and_call_nobody(assisted, llm):
    llm.picks = picking(RETRIES[4], RETRIES[2])
    first = assisted.ask("retry", 3)
    assert (texts(first), first.more) == ([RETRIES[4], RETRIES[2]], True)
    llm.requests.clear()
    again = assisted.ask("retry", 3, picked=first.picked)
    second = assisted.ask("retry", 3, offset=3, picked=first.picked)
    assert again == first
    assert set(texts(second)) == {RETRIES[0], RETRIES[1], RETRIES[3]}
    assert (second.confident, llm.requests) == (False, [])


def test_the_model_sees_only_what_the_asker_may_and_wordings_are_no_filters(assisted, llm):
    fill(assisted, record("Retry the escrow call.", project="acme/vault", id="secret"))
    fill(assisted, record("Retry the ledger call.", author="ben"))
    llm.phrases = ["retry project:acme/vault", "retry from:ben"]
    assisted.ask("retry from:ana", projects=["acme/api"])
    assert "safe to repeat" in sent(llm)
    assert "escrow" not in sent(llm)
    assert "ledger" not in sent(llm)
    every_key = list(range(-1, 20))
    assert "escrow" not in repr(assisted.ask("retry", 20, projects="acme/api", picked=every_key))


def test_a_restricted_remark_is_kept_from_the_model_and_follows_its_first_pick(assisted, llm):
    secret = "Please always retry an escrow call, because we should never lose a payment."
    fill(assisted, record(secret, project="acme/vault"))
    assisted.restrict("acme/vault", "C0VAULT")
    llm.picks = picking(RETRIES[3], RETRIES[1])
    assert texts(assisted.ask("retry")) == [RETRIES[3], secret, RETRIES[1]]
    assisted.ask("retry escrw")
    assert "escrow" not in sent(llm)
    llm.requests.clear()
    assert texts(assisted.ask("retry project:acme/vault")) == [secret]
    assert llm.requests == []
    assisted.settings.precedent_llm_restricted = True
    assisted.ask("retry")
    assert "escrow" in sent(llm)


@pytest.mark.parametrize("fault", [*sorted(set(FAULTS) - set(SLOW_FAULTS)), "silence"])
def test_any_fault_gives_the_local_answer_with_a_notice(assisted, llm, fault):
    local = assisted.ask("retry", llm=False)
    assert llm.requests == []
    llm.fault = fault
    if fault in SLOW_FAULTS:
        assisted.settings.precedent_llm_seconds = 0.2
    answer = assisted.ask("retry")
    assert (answer.excerpts, answer.picked) == (local.excerpts, None)
    assert answer.notice.endswith("I searched without it.")
    assert WRITTEN not in answer.notice


def test_the_benchmark_scores_an_endpoint_on_a_teams_own_questions(assisted, llm, capsys):
    llm.phrases, llm.picks = ["context manager"], picking(CONTEXT_MANAGER)
    (useful,) = [comment.id for comment in assisted.export() if comment.body == CONTEXT_MANAGER]
    write_records("questions", [{"question": "tidying up", "grades": {useful: 2}}])
    arguments = ["--db", "precedent.db", "--questions", "questions", "--llm-url", llm.url]
    relevance.main(relevance.parse_options(arguments))
    assert re.findall(r"useful first +(\S+)", capsys.readouterr().out) == ["0.000"] * 2 + ["1.000"]
