"""Asks a model behind a chat-completions API for other wordings of a question, and for picks."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus

from bot.errors import LanguageModelError, PrecedentError, PromptError
from bot.ml.llm import prompts
from bot.ml.llm.endpoint import LONGEST_LOAD, Endpoint, HttpReply
from bot.ml.llm.loading import Loader
from bot.ml.llm.prompts import Task
from bot.settings import Settings

MOST_CANDIDATES = 24

_LONGEST_QUESTION = 1000
_LONGEST_CANDIDATE: dict[Task, int] = {"question": 600, "change": 1200}
_FAILURES_BEFORE_REST = 3
_REST_SECONDS = 60
_WARM_UP = {"question": "How should I name a test?"}
_LISTS = {"phrases": ("string", prompts.MOST_WORDINGS), "picks": ("integer", prompts.MOST_PICKS)}
# What a server may refuse, and the words by which its refusal is known.
_REFUSABLE = {
    "maxItems": re.compile(rb"maxItems"),
    "response_format": re.compile(
        rb"(?i)(response|output).?(format|config)|json.?(schema|mode)|structured.output|grammar"
    ),
}
_ABOUT_THE_PROMPT = (400, 413, 422)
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
        self._loader = Loader(clock, on_late_reply=self._breaker.reset)
        self._refused: set[str] = set()

    def start(self, seconds: float | None = None) -> "ChatSession":
        """Starts the clock for one question, or raises LanguageModelError while resting."""
        self._breaker.check()
        settings = self._settings
        try:
            url, key = settings.precedent_llm_url, settings.precedent_llm_key
            workspace, fields = settings.precedent_llm_workspace, settings.precedent_llm_extra_body
            name, seconds = settings.precedent_llm_model, seconds or settings.precedent_llm_seconds
        except PrecedentError as error:
            raise LanguageModelError(str(error)) from None
        if not url:
            raise LanguageModelError("No language model is set up; see PRECEDENT_LLM_URL.")
        endpoint = Endpoint(url, key.get_secret_value() if key else "", workspace)
        fields = fields | ({"model": name} if name else {})
        deadline = time.monotonic() + seconds
        return ChatSession(endpoint, fields, deadline, self._breaker, self._loader, self._refused)

    def warm_up(self, seconds: float) -> None:
        """Has the server load the model, with a made-up question. Raises LanguageModelError."""
        self.start(seconds).wordings(_WARM_UP["question"])

    def warm_up_for_service(self, warn: Callable[[str], None]) -> None:
        """Warms up in the background, for a process that stays and leaves none behind."""
        self._loader.outlasts_process = False

        def warm_up() -> None:
            try:
                self.warm_up(LONGEST_LOAD)
            except LanguageModelError as error:
                warn(f"{error} Run `precedent doctor`.")

        threading.Thread(target=warm_up, name="language-model", daemon=True).start()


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
        except PromptError:
            raise  # One asker's prompt must not cost the others their model.
        except LanguageModelError:
            with self._lock:
                self._failures += 1
                if self._failures >= _FAILURES_BEFORE_REST:
                    self._rests_until = self._clock() + _REST_SECONDS
            raise

    def reset(self) -> None:
        with self._lock:
            self._failures, self._rests_until = 0, float("-inf")


@dataclass
class ChatSession:
    """Makes the calls for one question, within one deadline. Each may raise LanguageModelError."""

    _endpoint: Endpoint
    _fields: dict[str, object]
    _deadline: float
    _breaker: _CircuitBreaker
    _loader: Loader
    _refused: set[str]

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
        refused = set(self._refused)
        while True:
            request = self._request(name, prompt, message, refused)
            warm_up = self._request("phrases", prompts.WORDINGS, _WARM_UP, refused)
            reply = self._loader.post(self._endpoint, request, self._deadline, warm_up)
            if reply.status == HTTPStatus.OK:
                self._refused.update(refused)
                return prompts.listed(reply.body, name, sent=f"{prompt} {_as_json(message)}")
            part = _refused_part(reply, refused)
            if not part:
                raise _failure(reply, self._endpoint.reason_in(reply))
            refused.add(part)

    def _request(
        self, name: str, prompt: str, message: Mapping[str, object], refused: set[str]
    ) -> dict[str, object]:
        # No temperature and no limit on tokens: no form of either suits every model and server.
        request = dict(self._fields)
        request["messages"] = [
            {"role": "system", "content": prompt},
            {"role": "user", "content": _as_json(message)},
        ]
        if "response_format" not in refused:
            request["response_format"] = _response_format(name, "maxItems" not in refused)
        return request


def _as_json(message: Mapping[str, object]) -> str:
    return json.dumps(message, ensure_ascii=False)


def _response_format(name: str, is_bounded: bool) -> dict[str, object]:
    item_type, most = _LISTS[name]
    # Without `maxItems`, a small model lists numbers until the time is up.
    bound = {"maxItems": most} if is_bounded else {}
    schema = {
        "type": "object",
        "properties": {name: {"type": "array", "items": {"type": item_type}, **bound}},
        "required": [name],
        "additionalProperties": False,
    }
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}


def _refused_part(reply: HttpReply, left_out: set[str]) -> str | None:
    """Returns the part of the reply's format that a failure names, if the request still had it."""
    may_refuse = reply.status in (400, 422) or reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR
    if not may_refuse or "response_format" in left_out:
        return None
    named = (part for part, words in _REFUSABLE.items() if words.search(reply.body))
    return next((part for part in named if part not in left_out), None)


def _failure(reply: HttpReply, reason: str) -> LanguageModelError:
    if b"insufficient_quota" in reply.body:  # OpenAI gives this the status of a rate limit.
        return LanguageModelError("The language model's account has no credit left.", reason)
    failed = f"The language model's server answered with status {reply.status}."
    kind = PromptError if reply.status in _ABOUT_THE_PROMPT else LanguageModelError
    return kind(_STATUS_MESSAGES.get(reply.status, failed), reason)
