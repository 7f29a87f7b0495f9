"""Loads the models in the background, so that a slow or failed download blocks nobody."""

import math
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from bot.errors import PrecedentError
from bot.ml.embedder import Embedder
from bot.ml.hub import describe
from bot.ml.llm import ChatModel
from bot.ml.reranker import OnnxReranker
from bot.settings import Settings
from bot.text.word_lists import load_dictionary

T = TypeVar("T")

RETRY_SECONDS = 600.0
NOTICE_SECONDS = 4.0
# On Windows a wait hears Ctrl-C only when it ends.
_POLL_SECONDS = 0.2


class LazyModel(Generic[T]):
    """A model that is loaded on first use. Any thread may ask for it.

    `problem` says why the last attempt failed, and is None otherwise.
    """

    def __init__(self, load: Callable[[], T], warn: Callable[[str], None]) -> None:
        """`warn` is told of a long wait and of each new failure, from any thread."""
        self.problem: str | None = None
        self._load = load
        self._warn = warn
        self._model: T | None = None
        self._lock = threading.Lock()
        self._next_attempt = -math.inf
        self._first_attempt_ended = threading.Event()
        self._has_given_notice = False

    def get(self, wait_seconds: float | None = None) -> T | None:
        """Returns the model, or None if it failed or is still loading after `wait_seconds`.

        With no limit, it waits until the first attempt ends. It never waits for a retry.
        """
        self._start_if_due()
        if wait_seconds is None:
            wait_seconds = math.inf
        self._wait(wait_seconds)
        return self._model

    def _start_if_due(self) -> None:
        with self._lock:
            if time.monotonic() >= self._next_attempt:
                self._next_attempt = math.inf
                threading.Thread(target=self._attempt, name="load-model", daemon=True).start()

    def _attempt(self) -> None:
        try:
            self._model = self._load()
            self.problem = None
        except PrecedentError as error:
            self._record_failure(str(error))
        except Exception as error:  # Nothing above this thread could report it.
            self._record_failure(f"A model cannot be loaded: {describe(error)}")
        finally:
            self._first_attempt_ended.set()

    def _record_failure(self, problem: str) -> None:
        is_new = problem != self.problem
        with self._lock:
            self.problem = problem
            self._next_attempt = time.monotonic() + RETRY_SECONDS
        if is_new:
            self._warn(problem)

    def _wait(self, seconds: float) -> None:
        started = time.monotonic()
        while not self._first_attempt_ended.is_set():
            waited = time.monotonic() - started
            if waited >= seconds:
                return
            if waited >= NOTICE_SECONDS:
                self._give_notice()
            self._first_attempt_ended.wait(min(_POLL_SECONDS, seconds - waited))

    def _give_notice(self) -> None:
        with self._lock:
            is_first = not self._has_given_notice
            self._has_given_notice = True
        if is_first:
            self._warn(
                "Waiting for a model to load. The first use downloads it. The default models "
                "are 175 MB together, which can take a few minutes."
            )


class UsableEmbedder(NamedTuple):
    """The sentence model, or why it cannot be used. With neither, it is switched off."""

    embedder: Embedder | None = None
    problem: str | None = None


class ModelLoader:
    """Loads each model on first use."""

    def __init__(self, settings: Settings, warn: Callable[[str], None]) -> None:
        self._is_on = settings.uses_model
        self._embedder = LazyModel[Embedder](partial(Embedder, settings.precedent_model), warn)
        self._reranker: LazyModel[OnnxReranker] | None = None
        if settings.uses_reranker:
            self._reranker = LazyModel(partial(OnnxReranker, settings.precedent_reranker), warn)
        self.picker = ChatModel(settings)

    def start_loading(self) -> None:
        """Has both models load in the background, unless they are loaded."""
        self.embedder(0)
        if self._reranker:
            self._reranker.get(0)

    def load_for_questions(self, wait_seconds: float | None) -> OnnxReranker | None:
        """Loads the dictionary, and waits for the models. Returns the cross-encoder, if any."""
        load_dictionary()
        self.embedder(wait_seconds)
        return self._reranker.get(wait_seconds) if self._reranker else None

    def embedder(self, wait_seconds: float | None = None) -> UsableEmbedder:
        """Returns the sentence model, whichever model made the stored vectors."""
        if not self._is_on:
            return UsableEmbedder()
        if embedder := self._embedder.get(wait_seconds):
            return UsableEmbedder(embedder)
        if self._embedder.problem:
            return UsableEmbedder(problem="The model could not be loaded.")
        return UsableEmbedder(problem="The model is still loading.")

    def embedder_for(
        self, fingerprint: str | None, wait_seconds: float | None = None
    ) -> UsableEmbedder:
        """Returns the sentence model, unless the stored vectors have another's fingerprint."""
        usable = self.embedder(wait_seconds)
        if usable.embedder and fingerprint not in (None, usable.embedder.fingerprint):
            return UsableEmbedder(problem="The model has changed: run `precedent reindex`.")
        return usable
