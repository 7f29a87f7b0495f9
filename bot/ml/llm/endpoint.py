"""Posts one request to a chat-completions API, within a deadline and a limit on the reply."""

import json
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import NamedTuple

from bot.errors import LanguageModelError, PrecedentError

TOO_SLOW = "The language model did not answer in time."

_PATH = "/chat/completions"
_LARGEST_REPLY = 500_000  # Bytes. A reasoning model's thoughts are part of it.


class HttpReply(NamedTuple):
    """What the server answered."""

    status: int
    body: bytes


@dataclass(frozen=True)
class Endpoint:
    """An API's base address, and the key that goes to it and nowhere else."""

    url: str
    key: str = field(repr=False)

    def post(self, request: Mapping[str, object], deadline: float) -> HttpReply:
        """Returns the reply, or raises LanguageModelError by `deadline`, a monotonic time."""
        if time.monotonic() >= deadline:
            raise LanguageModelError(TOO_SLOW)
        outcomes: SimpleQueue[HttpReply | LanguageModelError] = SimpleQueue()

        def send() -> None:
            try:
                outcomes.put(self._exchange(request, deadline))
            except Exception as error:
                outcomes.put(LanguageModelError(_describe(error)))

        # A socket's timeout bounds neither a name lookup nor a reply that trickles.
        threading.Thread(target=send, name="language-model", daemon=True).start()
        try:
            outcome = outcomes.get(timeout=max(0, deadline - time.monotonic()))
        except Empty:
            raise LanguageModelError(TOO_SLOW) from None
        if isinstance(outcome, LanguageModelError):
            raise outcome
        return outcome

    def _exchange(self, request: Mapping[str, object], deadline: float) -> HttpReply:
        from bot.network import http_client  # Here, since httpx2 is slow to import.

        base, separator, query = self.url.partition("?")
        url = base.rstrip("/").removesuffix(_PATH) + _PATH + separator + query
        # Uncompressed, so that the limit on the reply also bounds memory.
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        content = json.dumps(request, ensure_ascii=False).encode(errors="replace")
        body = bytearray()
        with http_client() as client:
            client.follow_redirects = False
            timeout = max(0.001, deadline - time.monotonic())
            with client.stream(
                "POST", url, content=content, headers=headers, timeout=timeout
            ) as response:
                for chunk in response.iter_raw():
                    body += chunk
                    if len(body) > _LARGEST_REPLY:
                        raise LanguageModelError("The language model's reply was too long.")
                    if time.monotonic() > deadline:
                        raise LanguageModelError(TOO_SLOW)
        return HttpReply(response.status_code, bytes(body))


def _describe(error: Exception) -> str:
    """Names a failure in our own words, since a library's message may quote the server."""
    import httpx2

    from bot.network import is_certificate_error

    if isinstance(error, PrecedentError):
        return str(error)
    if isinstance(error, httpx2.TimeoutException):
        return TOO_SLOW
    if is_certificate_error(error):
        return "The language model's certificate is not trusted; see SSL_CERT_FILE."
    return "The language model could not be reached."
