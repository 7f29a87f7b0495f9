"""Asks a model behind a chat-completions API for other wordings of a question, and for picks."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from http import HTTPStatus

from bot.errors import LanguageModelError, PrecedentError
from bot.ml.llm import prompts
from bot.ml.llm.endpoint import Endpoint, HttpReply
from bot.ml.llm.prompts import Task
from bot.settings import Settings

MOST_CANDIDATES = 24

_LONGEST_QUESTION = 1000
_LONGEST_CANDIDATE: dict[Task, int] = {"question": 600, "change": 1200}
_FAILURES_BEFORE_REST = 3
_REST_SECONDS = 60
# Without `maxItems`, a small model lists numbers until the time is up.
_LIST_SCHEMAS = {
    "phrases": {"type": "array", "items": {"type": "string"}, "maxItems": prompts.MOST_WORDINGS},
    "picks": {"type": "array", "items": {"type": "integer"}, "maxItems": prompts.MOST_PICKS},
}
_NAMES_THE_FORMAT = re.compile(rb"response_format|json_schema")
_STATUS_MESSAGES = {
    401: "The language model refused the key; check PRECEDENT_LLM_KEY.",
    403: "The language model refused the key; check PRECEDENT_LLM_KEY.",
    404: "The language model was not found; check PRECEDENT_LLM_URL and PRECEDENT_LLM_MODEL.",
    429: "The language model is over its rate limit.",
}


class ChatModel:
    """The language model that the PRECEDENT_LLM_ settings name. Threads share one."""

    def __init__(self, settings: Settings, clock: Callable[[], float] = time.monotonic) -> None:
        """Reads no setting and opens no connection yet. `clock` times the rest after failures."""
        self._settings = settings
        self._breaker = _CircuitBreaker(clock)
        self._refuses_format = threading.Event()

    def start(self) -> "ChatSession":
        """Starts the clock for one question, or raises LanguageModelError while resting."""
        self._breaker.check()
        settings = self._settings
        try:
            url, key = settings.precedent_llm_url, settings.precedent_llm_key
            name, seconds = settings.precedent_llm_model, settings.precedent_llm_seconds
        except PrecedentError as error:
            raise LanguageModelError(str(error)) from None
        if not url:
            raise LanguageModelError("No language model is set up; see PRECEDENT_LLM_URL.")
        endpoint = Endpoint(url, key.get_secret_value() if key else "")
        deadline = time.monotonic() + seconds
        return ChatSession(endpoint, name, deadline, self._breaker, self._refuses_format)


class _CircuitBreaker:
    """Spares askers the wait for a model that keeps failing."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._failures = 0
        self._rests_until = float("-inf")

    def check(self) -> None:
        if self._clock() < self._rests_until:
            raise LanguageModelError("The language model is resting after repeated failures.")

    @contextmanager
    def counting_failure(self) -> Iterator[None]:
        try:
            yield
        except LanguageModelError:
            with self._lock:
                self._failures += 1
                if self._failures >= _FAILURES_BEFORE_REST:
                    self._rests_until = self._clock() + _REST_SECONDS
            raise

    def reset(self) -> None:
        with self._lock:
            self._failures = 0


class ChatSession:
    """Makes the calls for one question, within one deadline. Each may raise LanguageModelError."""

    def __init__(
        self,
        endpoint: Endpoint,
        model: str | None,
        deadline: float,
        breaker: _CircuitBreaker,
        refuses_format: threading.Event,
    ) -> None:
        self._endpoint = endpoint
        self._model = model
        self._deadline = deadline
        self._breaker = breaker
        self._refuses_format = refuses_format

    def wordings(self, question: str) -> list[str]:
        """Returns other wordings to search for. They must never be shown, stored or logged."""
        with self._breaker.counting_failure():
            message = {"question": question[:_LONGEST_QUESTION]}
            return prompts.wordings_in(self._ask("phrases", prompts.WORDINGS, message))

    def picks(
        self, question: str, candidates: Sequence[str], *, task: Task = "question"
    ) -> list[int]:
        """Returns the positions, from 0, of up to five candidates that help, the best first.

        For a change, each candidate has the new lines that were matched and the earlier remark.
        """
        numbered = []
        for number, text in enumerate(candidates[:MOST_CANDIDATES], start=1):
            numbered.append({"n": number, "text": text[: _LONGEST_CANDIDATE[task]]})
        if not numbered:
            return []
        message = {"question": question[:_LONGEST_QUESTION], "candidates": numbered}
        with self._breaker.counting_failure():
            values = self._ask("picks", prompts.PICKS[task], message)
            picks = prompts.picks_in(values, len(numbered))
        # Not after wordings: a model that manages those and never the picks must also rest.
        self._breaker.reset()
        return picks

    def _ask(self, name: str, prompt: str, message: Mapping[str, object]) -> list[object]:
        # No temperature and no limit on tokens: no form of either suits every model and server.
        request: dict[str, object] = {
            "messages": [
                {"role": "system", "content": prompt},
                {"role": "user", "content": json.dumps(message, ensure_ascii=False)},
            ]
        }
        if self._model:
            request["model"] = self._model
        reply = self._post(request, name)
        if reply.status != HTTPStatus.OK:
            failed = f"The language model's server answered with status {reply.status}."
            raise LanguageModelError(_STATUS_MESSAGES.get(reply.status, failed))
        return prompts.listed(reply.body, name)

    def _post(self, request: dict[str, object], name: str) -> HttpReply:
        if not self._refuses_format.is_set():
            with_format = request | {"response_format": _response_format(name)}
            reply = self._endpoint.post(with_format, self._deadline)
            if not _may_refuse_format(reply):
                return reply
        reply = self._endpoint.post(request, self._deadline)
        if reply.status == HTTPStatus.OK:
            self._refuses_format.set()
        return reply


def _response_format(name: str) -> dict[str, object]:
    schema = {
        "type": "object",
        "properties": {name: _LIST_SCHEMAS[name]},
        "required": [name],
        "additionalProperties": False,
    }
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}


def _may_refuse_format(reply: HttpReply) -> bool:
    if reply.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY):
        return True
    is_server_error = reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR
    return is_server_error and bool(_NAMES_THE_FORMAT.search(reply.body))
