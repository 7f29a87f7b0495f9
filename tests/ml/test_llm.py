"""The language model's client, and its trial in the doctor."""

import json
import logging
import random
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.errors import LanguageModelError
from bot.ml.llm import ChatModel, prompts
from bot.service import doctor
from bot.settings import Settings
from tests.support import until
from tests.support.llm import FAULTS, KEY, SLOW_FAULTS, WRITTEN, completion, language_model

CANDIDATES = [f"Remark {number}" for number in range(1, 9)]


@pytest.fixture
def server(monkeypatch):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):  # They are slow to load.
        monkeypatch.delenv(name, raising=False)
    with language_model() as running:
        yield running


def session(server, **settings):
    return ChatModel(server.settings(**settings)).start()


def test_both_requests_name_their_shape_and_carry_the_key(server):
    server.phrases, server.picks = ["context manager"], [7, 3]
    asking = session(server)
    assert asking.wordings("tidy up?") == ["context manager"]
    assert asking.picks("tidy up?", CANDIDATES) == [6, 2]
    phrases, picks = server.requests
    assert phrases.message == {"question": "tidy up?"}
    assert picks.message["candidates"][0] == {"n": 1, "text": "Remark 1"}
    for request in server.requests:
        assert (request.key, request.body["model"]) == (f"Bearer {KEY}", "made-up")
        assert request.body["response_format"]["json_schema"]["name"] == request.name
        assert f'{{"{request.name}": [' in request.body["messages"][0]["content"]


def test_a_change_has_its_own_prompt_and_no_candidates_need_no_call(server):
    asking = session(server, precedent_llm_key=None)
    assert asking.picks("?", []) == []
    asking.picks("?", CANDIDATES)
    asking.picks("?", CANDIDATES, task="change")
    question, change = server.requests
    assert question.body["messages"][0] != change.body["messages"][0]
    assert change.key is None


@pytest.mark.parametrize("ending", ["/", "/chat/completions", "?api-version=1"])
def test_the_address_may_be_written_in_several_ways(server, ending):
    assert session(server, precedent_llm_url=server.url + ending).wordings("?") == ["a phrase"]


def test_what_is_sent_is_bounded(server):
    server.picks = [25, 24]
    assert session(server).picks("\ud800" + "語" * 9000, ["x" * 9000] * 99) == [23]
    sent = server.requests[0].message
    assert len(sent["question"]) == 1000
    assert [len(each["text"]) for each in sent["candidates"]] == [600] * 24


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ([], []),
        ([2, 2, 0, -1, 9, True, 1.5, None, "3", "drop it", [1]], [1, 2]),
        ([8, 7, 6, 5, 4, 3], [7, 6, 5, 4, 3]),
    ],
)
def test_picks_are_valid_different_and_few(server, written, read):
    server.picks = written
    assert session(server).picks("?", CANDIDATES) == read


def test_picks_that_are_all_invalid_do_not_mean_that_nothing_helps(server):
    server.picks = [0, 99, "first"]
    with pytest.raises(LanguageModelError, match="not in the form"):
        session(server).picks("?", CANDIDATES)


def test_phrases_are_few_short_and_on_one_line(server):
    server.phrases = [" a\n b\x00", "a b", "", "...", 7, "x" * 999, "c", "d"]
    assert session(server).wordings("?") == ["a b", "x" * 80, "c"]


@pytest.mark.parametrize(
    "wrapping",
    ["```json\n%s\n```", '<think>{"picks": [5]}?</think>\n%s', "{hm}</think>%s", "Here: %s Bye."],
)
def test_fences_and_thoughts_are_passed_over(server, wrapping):
    server.wrap = lambda content: wrapping % content
    assert session(server).picks("?", CANDIDATES) == [0]


def test_any_reply_gives_valid_picks_or_the_one_error():
    chance = random.Random(1)
    pieces = ['{"picks":', "[", "]", "}", "{", "1", "9" * 5000, ",", '"', "</think>", "[" * 999]
    pieces += ['{"picks": [2, 1]}', "\ud800", "NaN"]
    outcomes = set()
    for _ in range(500):
        _, body = completion("".join(chance.choices(pieces, k=chance.randint(0, 5))))
        try:
            outcomes.update(prompts.picks_in(prompts.listed(json.dumps(body).encode(), "picks"), 2))
        except LanguageModelError as error:
            outcomes.add(str(error))
    assert outcomes == {0, 1, prompts.OUT_OF_SHAPE}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_a_short_error_in_our_own_words(server, fault, caplog):
    caplog.set_level(logging.INFO)
    server.fault = fault
    asking = session(server, precedent_llm_seconds=0.3 if fault in SLOW_FAULTS else 60)
    with pytest.raises(LanguageModelError, match=r"^The language model.{,80}$") as raised:
        asking.picks("?", CANDIDATES)
    told = "".join(traceback.format_exception(raised.value)) + caplog.text
    assert WRITTEN not in told
    assert KEY not in told
    assert ("in time" in str(raised.value)) == (fault in SLOW_FAULTS)
    assert {request.path for request in server.requests} <= {"/v1/chat/completions"}


def test_the_calls_share_one_deadline(server):
    server.fault = lambda request: "silence" if request.name == "phrases" else None
    asking = session(server, precedent_llm_seconds=0.2)
    with pytest.raises(LanguageModelError, match="in time"):
        asking.wordings("?")
    with pytest.raises(LanguageModelError, match="in time"):
        asking.picks("?", CANDIDATES)
    assert "picks" not in [request.name for request in server.requests]


def test_a_wrong_setting_is_the_same_kind_of_error():
    settings = Settings(precedent_llm_url="localhost:11434")
    assert settings.uses_llm
    assert not Settings().uses_llm
    with pytest.raises(LanguageModelError, match="PRECEDENT_LLM_URL"):
        ChatModel(settings).start()


@pytest.mark.parametrize("status", [400, 422, 500])
def test_a_server_that_refuses_the_format_is_asked_without_it_from_then_on(server, status):
    server.refuses_format = status
    model = ChatModel(server.settings())
    assert model.start().wordings("?") == ["a phrase"]
    assert model.start().picks("?", CANDIDATES) == [0]
    assert ["response_format" in each.body for each in server.requests] == [True, False, False]


def test_another_bad_request_does_not_cost_the_format(server):
    model = ChatModel(server.settings())
    server.fault = "bad request"
    with pytest.raises(LanguageModelError, match="status 400"):
        model.start().wordings("?")
    server.fault = None
    model.start().wordings("?")
    assert "response_format" in server.requests[-1].body


def test_it_rests_after_repeated_failures_and_then_recovers(server):
    now = [0]
    model = ChatModel(server.settings(), clock=lambda: now[0])

    def fail(times):
        server.fault = lambda request: "prose" if request.name == "picks" else None
        for _ in range(times):
            asking = model.start()
            asking.wordings("?")
            with pytest.raises(LanguageModelError, match="not in the form"):
                asking.picks("?", CANDIDATES)
        server.fault = None

    for failures in (3, 1):
        fail(failures)
        with pytest.raises(LanguageModelError, match="resting"):
            model.start()
        now[0] += 61
    model.start().picks("?", CANDIDATES)
    fail(2)
    assert model.start().picks("?", CANDIDATES) == [0]


def test_one_slow_call_holds_up_no_other(server):
    server.fault = lambda request: "silence" if request.message["question"] == "slow" else None
    model = ChatModel(server.settings(precedent_llm_seconds=60))
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(model.start().wordings, "slow")
        until(lambda: server.requests)
        assert model.start().wordings("quick") == ["a phrase"]
        assert not slow.done()
        server.stopped.set()


RIGHT = doctor.REMARKS.index(doctor.RIGHT_PICK) + 1


def knowing(message):
    return [RIGHT] if message["question"] == doctor.QUESTION else []


def doctors_finding(settings):
    return [check for check in doctor.checks(settings) if check.subject == "Language model"]


def test_the_doctor_passes_a_good_model_and_tries_none_unless_one_is_set(server):
    server.picks = knowing
    (check,) = doctors_finding(server.settings(precedent_llm_seconds=60))
    assert check.is_well
    assert check.finding.startswith("picked the right remark")
    assert [request.name for request in server.requests] == ["phrases", "picks", "picks"]
    assert doctors_finding(Settings()) == []


@pytest.mark.parametrize("picks", [[], [1], [RIGHT]])
def test_the_doctor_warns_of_a_weak_model(server, picks):
    server.picks = picks
    (check,) = doctors_finding(server.settings())
    assert check.is_well
    assert check.finding.startswith("WARNING: too weak")


def test_the_doctor_fails_a_model_that_refuses_the_key(server):
    server.fault = "wrong key"
    (check,) = doctors_finding(server.settings())
    assert not check.is_well


def test_the_doctor_warns_of_a_slow_model(server):
    server.picks = knowing
    finding = doctor.check_language_model(server.settings(), clock=iter([0, 5]).__next__)
    assert finding.startswith("WARNING: too slow: a small trial took 5.0 s of the 8 s")
    server.fault = "silence"
    finding = doctor.check_language_model(server.settings(precedent_llm_seconds=0.1))
    assert finding.startswith("WARNING: too slow: it passed")
