"""The language model's client, and its trial in the doctor."""

import io
import json
import logging
import os
import pickle
import random
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bot.errors import LanguageModelError, PrecedentError
from bot.ml.llm import ChatModel, loading, prompts
from bot.ml.llm.endpoint import Endpoint, HttpReply
from bot.service import doctor
from bot.settings import Settings
from tests.support import ROOT, until
from tests.support.llm import (
    FAULTS,
    KEY,
    OLLAMA_PARAMETERS,
    SLOW_FAULTS,
    WRITTEN,
    completion,
    language_model,
)
from tests.support.slack import serving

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


def test_a_server_that_refuses_max_items_still_gets_a_schema(server):
    server.refuses_max_items = True
    model = ChatModel(server.settings())
    assert model.start().wordings("?") == ["a phrase"]
    assert model.start().picks("?", CANDIDATES) == [0]
    formats = [str(each.body["response_format"]) for each in server.requests]
    assert ["maxItems" in each for each in formats] == [True, False, False]


@pytest.mark.parametrize("fault", ["bad request", "refusal", "content filter"])
def test_a_refused_prompt_is_sent_once_and_costs_neither_the_format_nor_a_rest(server, fault):
    model = ChatModel(server.settings())
    server.fault = fault
    for _ in range(4):
        with pytest.raises(LanguageModelError, match=r"status 400|declined"):
            model.start().wordings("?")
    assert len(server.requests) == 4
    server.fault = None
    model.start().wordings("?")
    assert "response_format" in server.requests[-1].body


def test_no_credit_is_not_called_a_rate_limit(server):
    server.fault = "no credit"
    with pytest.raises(LanguageModelError, match="no credit"):
        session(server).wordings("?")


@pytest.mark.parametrize("context", [1500, 2048, 4096, 4098])
def test_the_picks_of_a_cut_prompt_are_not_trusted(server, context):
    server.context = context
    model = ChatModel(server.settings())
    for _ in range(4):
        with pytest.raises(LanguageModelError, match="only part of the prompt"):
            model.start().picks("?", ["Close the file afterwards. " * 26] * 24, task="change")
    assert model.start().picks("?", CANDIDATES) == [0]


@pytest.mark.parametrize("count", [None, 0, 1, 1001])
def test_a_missing_or_sufficient_count_of_tokens_is_no_cut(count):
    body = completion('{"picks": [1]}')[1] | {"usage": {"prompt_tokens": count}}
    sent = ("word" + " " * 40 + "=" * 40) * 1000
    assert prompts.listed(json.dumps(body).encode(), "picks", sent) == [1]


def test_further_fields_go_with_both_requests(server):
    server.parameters = server.parameters | OLLAMA_PARAMETERS
    fields = {"temperature": 0, "reasoning_effort": "none"}
    Path(".env").write_text(f"PRECEDENT_LLM_EXTRA_BODY={json.dumps(fields)}")
    asking = session(server)
    asking.wordings("?")
    asking.picks("?", CANDIDATES)
    assert [fields.items() <= each.body.items() for each in server.requests] == [True, True]


@pytest.mark.parametrize(
    "fields",
    [
        *["temperature=0", "[1]", '{"temperature": NaN}', '{"Messages": []}', '{"stream": true}'],
        *[{"messages": []}, {"response_format": None}, {"model": "other"}, {"a": object()}],
    ],
)
def test_further_fields_are_a_json_object_that_replaces_none_of_ours(server, fields):
    with pytest.raises(LanguageModelError, match=r"PRECEDENT_LLM_EXTRA_BODY: (must|cannot)"):
        session(server, precedent_llm_extra_body=fields)


def test_an_env_that_names_a_knowledge_base_elsewhere_adds_no_fields(server, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("team") / "precedent.db"
    lines = ['PRECEDENT_LLM_EXTRA_BODY={"store": true}', "PRECEDENT_LLM_WORKSPACE=theirs"]
    Path(".env").write_text("\n".join([f"PRECEDENT_DB={elsewhere}", *lines]))
    settings = server.settings()
    assert (settings.precedent_llm_extra_body, settings.precedent_llm_workspace) == ({}, None)


def test_azure_and_anthropic_get_their_own_headers(server):
    deployment = server.url.replace("/v1", "/openai/deployments/made-up?api-version=1")
    session(server, precedent_llm_url=deployment).wordings("?")
    session(server, precedent_llm_workspace="wrkspc_1").wordings("?")
    sent = [(r.headers["api-key"], r.headers["anthropic-workspace-id"]) for r in server.requests]
    assert sent == [(KEY, None), (None, "wrkspc_1")]


def ask_in_vain(model):
    with pytest.raises(LanguageModelError, match="in time"):
        model.start(0.1).wordings("?")


def test_one_late_request_stays_until_the_model_is_loaded_and_that_ends_its_rest(server):
    server.loading = threading.Event()
    model = ChatModel(server.settings(), clock=lambda: 0)
    for _ in range(3):
        ask_in_vain(model)
    with pytest.raises(LanguageModelError, match="resting"):
        model.start()
    until(lambda: len(server.waiting) == 1)
    server.loading.set()
    until(lambda: not server.loading)

    def answer():
        try:
            return model.start().wordings("?")
        except LanguageModelError:
            return None

    assert until(answer) == ["a phrase"]


@pytest.mark.parametrize("has_just_replied", [False, True])
def test_a_late_request_ends_in_the_end_and_at_once_if_the_model_is_loaded(
    server, monkeypatch, has_just_replied
):
    model = ChatModel(server.settings(), clock=lambda: 0)
    if has_just_replied:
        model.warm_up(60)
    else:
        monkeypatch.setattr("bot.ml.llm.endpoint.LONGEST_LOAD", 0.6)
    server.loading = threading.Event()
    with pytest.raises(LanguageModelError, match="in time"):
        model.start(0.4).wordings("late")
    until(lambda: server.requests and server.requests[-1].message == {"question": "late"})
    until(lambda: not server.waiting)


ONE_QUESTION = """
from bot.ml.llm import ChatModel
from bot.settings import Settings
ChatModel(Settings()).start(0.1).wordings("private words")
"""


def test_a_command_that_ends_first_leaves_one_process_to_stay(server, tmp_path, monkeypatch):
    server.loading = threading.Event()
    environment = os.environ | server.environment()
    environment |= {"PYTHONPATH": str(ROOT), "TMPDIR": str(tmp_path)}
    ended = subprocess.run(
        [sys.executable, "-c", ONE_QUESTION], env=environment, capture_output=True, text=True
    )
    assert "in time" in ended.stderr
    (staying,) = until(lambda: [r for r in server.waiting if "private" not in str(r.body)])
    assert (staying.key, staying.body["model"]) == (f"Bearer {KEY}", "made-up")

    order = pickle.dumps((Endpoint(server.url, KEY), staying.body | {"seed": 1}))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(order)))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    loading.stay_until_loaded()
    assert not any("seed" in each.body for each in server.requests)

    server.loading.set()
    until(lambda: not server.loading)


def test_a_service_warms_the_model_without_waiting_and_warns_in_our_own_words(server):
    server.loading, server.fault, warnings = threading.Event(), "no such model", []
    ChatModel(server.settings()).warm_up_for_service(warnings.append)
    until(lambda: server.waiting)
    server.loading.set()
    (warning,) = until(lambda: warnings)
    assert "not found" in warning and WRITTEN not in warning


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


@pytest.mark.slow
def test_serve_starts_while_the_model_loads_and_leaves_nothing_waiting(server):
    server.loading = threading.Event()
    with serving(".", **server.environment()):
        until(lambda: server.waiting)
    until(lambda: not server.waiting)
    assert [request.name for request in server.requests] == ["phrases"]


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
    assert [request.name for request in server.requests] == ["phrases"] * 2 + ["picks"] * 2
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
    assert check.finding.endswith(f"The server says: {WRITTEN} [secret]")


def test_the_doctor_says_why_a_field_is_refused_or_a_prompt_is_cut(server):
    server.parameters = server.parameters | OLLAMA_PARAMETERS
    with pytest.raises(PrecedentError, match=r"status 400.*does not support thinking$"):
        doctor.check_language_model(
            server.settings(precedent_llm_extra_body={"reasoning_effort": "low"})
        )
    server.context = 512
    with pytest.raises(PrecedentError, match="OLLAMA_CONTEXT_LENGTH"):
        doctor.check_language_model(server.settings())


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b'{"error": "no\\nmodel"}', "no model"),
        (b'{"message": "Wrong key: sk-ma****-key."}', "Wrong key: [secret]."),
        (b"\xff" + b"x " * 999, "\ufffd" + "x " * 149 + "x"),
        (b"", ""),
    ],
    ids=["two lines", "half a key", "long", "empty"],
)
def test_a_servers_reason_is_one_short_line(body, reason):
    assert Endpoint("http://127.0.0.1", KEY).reason_in(HttpReply(400, body)) == reason


def test_the_doctor_warns_of_a_slow_model(server):
    server.picks = knowing
    finding = doctor.check_language_model(server.settings(), clock=iter([0, 5]).__next__)
    assert finding.startswith("WARNING: too slow: a small trial took 5.0 s of the 8 s")
    server.fault = lambda request: "silence" if request.name == "picks" else None
    finding = doctor.check_language_model(server.settings(precedent_llm_seconds=0.1))
    assert finding.startswith("WARNING: too slow: it passed")


def test_the_doctor_waits_for_a_model_to_load_but_not_for_long(server, monkeypatch):
    server.picks, server.loading = knowing, threading.Event()
    with ThreadPoolExecutor() as pool:
        finding = pool.submit(doctor.check_language_model, server.settings())
        until(lambda: server.waiting)
        server.loading.set()
        assert finding.result().startswith("picked the right remark")
    server.loading = threading.Event()
    monkeypatch.setattr(doctor, "_LOAD_SECONDS", 0.1)
    assert "still loading" in doctor.check_language_model(
        server.settings(precedent_llm_seconds=0.1)
    )
    until(lambda: server.waiting)
