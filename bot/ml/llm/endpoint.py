"""Posts one request to a chat-completions API, within a deadline and a limit on the reply."""

import json
import re
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import NamedTuple

from pydantic_core import from_json

from bot.errors import LanguageModelError, PrecedentError
from bot.redaction import MASK, redact
from bot.text.spans import printable

TOO_SLOW = "The language model did not answer in time."
LONGEST_LOAD = 300  # Seconds, after which Ollama itself gives up.

_PATH = "/chat/completions"
_AZURE_DEPLOYMENT = "/openai/deployments/"
_LARGEST_REPLY = 500_000  # Bytes. A reasoning model's thoughts are part of it.
_LONGEST_REASON = 300
_HALF_HIDDEN_KEY = re.compile(r"[\w-]*\*{3,}[\w-]*")


class HttpReply(NamedTuple):
    """What the server answered."""

    status: int
    body: bytes


@dataclass(frozen=True)
class Endpoint:
    """An API's base address, and the key that goes to it and nowhere else."""

    url: str
    key: str = field(repr=False)
    workspace: str | None = None

    def post(
        self,
        request: Mapping[str, object],
        deadline: float,
        on_end: Callable[[HttpReply | None], None] | None = None,
    ) -> HttpReply:
        """Returns the reply, or raises LanguageModelError by `deadline`, a monotonic time.

        With `on_end`, a late request runs on for LONGEST_LOAD. It is called however that ends.
        """
        outcomes: SimpleQueue[HttpReply | LanguageModelError] = SimpleQueue()
        hang_up = max(deadline, time.monotonic() + LONGEST_LOAD) if on_end else deadline

        def send() -> None:
            outcome: HttpReply | LanguageModelError
            try:
                outcome = self._exchange(request, hang_up)
            except Exception as error:
                outcome = LanguageModelError(_describe(error))
            if on_end:
                on_end(outcome if isinstance(outcome, HttpReply) else None)
            outcomes.put(outcome)

        # A socket's timeout bounds neither a name lookup nor a reply that trickles.
        threading.Thread(target=send, name="language-model", daemon=True).start()
        try:
            outcome = outcomes.get(timeout=max(0, deadline - time.monotonic()))
        except Empty:
            raise LanguageModelError(TOO_SLOW) from None
        if isinstance(outcome, LanguageModelError):
            raise outcome
        return outcome

    def reason_in(self, reply: HttpReply) -> str:
        """Returns the server's own words on a failure, without a key. They may quote the prompt."""
        try:
            said = from_json(reply.body)
        except ValueError:
            said = reply.body.decode(errors="replace")
        for name in ("error", "message"):
            said = said.get(name, said) if isinstance(said, dict) else said
        text = " ".join(printable(str(said or "")).split())
        if self.key:
            text = text.replace(self.key, MASK)
        return redact(_HALF_HIDDEN_KEY.sub(MASK, text[: 10 * _LONGEST_REASON]))[:_LONGEST_REASON]

    def _headers(self) -> dict[str, str]:
        # Uncompressed, so that the limit on the reply also bounds memory.
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        if self.key and _AZURE_DEPLOYMENT in self.url:
            headers["api-key"] = self.key
        if self.workspace:
            headers["anthropic-workspace-id"] = self.workspace
        return headers

    def _exchange(self, request: Mapping[str, object], deadline: float) -> HttpReply:
        from bot.network import http_client  # Here, since httpx2 is slow to import.

        base, separator, query = self.url.partition("?")
        url = base.rstrip("/").removesuffix(_PATH) + _PATH + separator + query
        content = json.dumps(request, ensure_ascii=False).encode(errors="replace")
        body = bytearray()
        with http_client() as client:
            client.follow_redirects = False
            timeout = max(0.001, deadline - time.monotonic())
            with client.stream(
                "POST", url, content=content, headers=self._headers(), timeout=timeout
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
