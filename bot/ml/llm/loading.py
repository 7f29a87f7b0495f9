"""Gets a model loaded that takes longer to load than an asker waits.

Ollama gives up loading when the caller hangs up, so one request has to stay. If this process ends
first, it runs this module as another, which stays in its place.
"""

import atexit
import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

import filelock

from bot.errors import LanguageModelError
from bot.ml.llm.endpoint import LONGEST_LOAD, TOO_SLOW, Endpoint, HttpReply

_SURELY_LOADED_SECONDS = 60
_PROGRAM = f"from {__name__} import stay_until_loaded; stay_until_loaded()"


class Loader:
    """Posts requests, and lets one at a time run on while the model may be loading."""

    def __init__(self, clock: Callable[[], float], on_late_reply: Callable[[], None]) -> None:
        self.outlasts_process = True
        self._clock = clock
        self._on_late_reply = on_late_reply
        self._staying = threading.Lock()
        self._replied_at = float("-inf")

    def post(
        self,
        endpoint: Endpoint,
        request: Mapping[str, object],
        deadline: float,
        warm_up: Mapping[str, object],
    ) -> HttpReply:
        """Posts as `Endpoint.post` does. Another process would send `warm_up`, not `request`."""
        if time.monotonic() >= deadline:
            raise LanguageModelError(TOO_SLOW)
        # A loaded model's late reply would only hold up the next asker's.
        is_loaded = self._clock() < self._replied_at + _SURELY_LOADED_SECONDS
        if is_loaded or not self._staying.acquire(blocking=False):
            reply = endpoint.post(request, deadline)
            if reply.status == HTTPStatus.OK:
                self._replied_at = self._clock()
            return reply

        def hand_over() -> None:
            if self.outlasts_process and time.monotonic() >= deadline:
                _start_process(endpoint, warm_up)

        def on_end(reply: HttpReply | None) -> None:
            atexit.unregister(hand_over)
            if reply and reply.status == HTTPStatus.OK:
                self._replied_at = self._clock()
                if time.monotonic() >= deadline:
                    self._on_late_reply()
            self._staying.release()

        atexit.register(hand_over)
        return endpoint.post(request, deadline, on_end)


def _start_process(endpoint: Endpoint, request: Mapping[str, object]) -> None:
    # It shares no stream with this one, so neither a shell nor a pipe waits for it.
    with suppress(OSError):
        process = subprocess.Popen(
            [sys.executable or "", "-P", "-c", _PROGRAM],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert process.stdin
        with process.stdin:  # Not an argument, in which other users could read the key.
            pickle.dump((endpoint, request), process.stdin)


def stay_until_loaded() -> None:
    """Posts the request on standard input, unless a process of this user waits for that model."""
    endpoint, request = pickle.load(sys.stdin.buffer)
    subject = repr((Path.home(), endpoint.url, request.get("model")))
    name = f"precedent-{hashlib.sha256(subject.encode()).hexdigest()[:16]}.lock"
    lock = filelock.FileLock(Path(tempfile.gettempdir(), name), timeout=0, mode=0o600)
    with suppress(filelock.Timeout, LanguageModelError), lock:
        endpoint.post(request, time.monotonic() + LONGEST_LOAD)
