"""GET requests to one forge: retries, rate limits, and a token that goes nowhere else."""

import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeVar

import httpx
import tenacity
from pydantic import SecretStr, TypeAdapter, ValidationError

from bot.errors import PrecedentError, describe_invalid

Shape = TypeVar("Shape")

_ATTEMPTS = 6
_LIMIT_WAITS = 20
_REDIRECTS = 5


class RefusedError(PrecedentError):
    """The server answered with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status
        self.is_gone = status in (404, 410)


def bearer(token: SecretStr | None) -> str | None:
    return f"Bearer {token.get_secret_value()}" if token else None


class Api:
    def __init__(self, root: str, authorization: str | None, setting: str) -> None:
        """`setting` is the name under which the user gives this forge's token."""
        self.root = root
        self.setting = setting
        self.wait: Callable[[float], None] = time.sleep
        self.now = datetime.now(UTC)  # By the server's clock, at its last reply.
        self._host = httpx.URL(root).host
        self._headers = {"Authorization": authorization} if authorization else {}
        self._client = httpx.Client(headers={"User-Agent": "precedent"}, timeout=60)

    def close(self) -> None:
        self._client.close()

    def get(
        self,
        path: str,
        query: Mapping[str, str | int | list[str]] | None = None,
        *,
        is_brief: bool = False,
        signed: bool = True,
    ) -> httpx.Response:
        """`is_brief` gives up early on a 5xx, for a caller who has something else to try."""

        def gives_up(state: tenacity.RetryCallState) -> bool:
            was_answered = state.outcome is not None and not state.outcome.failed
            return state.attempt_number >= (2 if is_brief and was_answered else _ATTEMPTS)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(httpx.RequestError)
            | tenacity.retry_if_result(lambda reply: reply.status_code >= 500),
            wait=tenacity.wait_exponential(multiplier=0.25),
            stop=gives_up,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        url = httpx.URL(self.root + path, params=query)
        for waits in range(_LIMIT_WAITS):
            try:
                reply = retrying(self._send, url, signed)
            except httpx.RequestError as error:
                cause = str(error) or type(error).__name__
                raise PrecedentError(f"Cannot reach {self._host}: {cause}") from None
            seconds = self._limited_for(reply, waits)
            if seconds is None:
                break
            self.wait(seconds)
        if reply.status_code != 200:
            raise RefusedError(self._explain(reply.status_code), reply.status_code)
        return reply

    def parse(self, body: bytes, shape: type[Shape]) -> Shape:
        try:
            return TypeAdapter(shape).validate_json(body)
        except ValidationError as error:
            raise PrecedentError(
                f"{self._host} did not answer as its API should ({describe_invalid(error)}). "
                "Check the server's address."
            ) from None

    def _send(self, url: httpx.URL, signed: bool) -> httpx.Response:
        origin = (url.scheme, url.host, url.port)
        for _ in range(_REDIRECTS):
            reply = self._client.get(url, headers=self._headers if signed else {})
            if reply.next_request is None:
                break
            url = reply.next_request.url
            if (url.scheme, url.host, url.port) != origin:
                message = f"{self._host} redirects to {url.host}, where no token is sent."
                raise RefusedError(message, reply.status_code)
        self.now = _moment(reply.headers.get("date", "")) or datetime.now(UTC)
        return reply

    def _limited_for(self, reply: httpx.Response, waits: int) -> float | None:
        if reply.status_code not in (403, 429):
            return None
        after, reset = (
            reply.headers.get("retry-after", ""),
            reply.headers.get("x-ratelimit-reset", ""),
        )
        if after.isdecimal():
            return int(after)
        if until := _moment(after):
            return max(1, (until - self.now).total_seconds())
        if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return max(0, int(reset) - self.now.timestamp()) + 1
        if "secondary rate limit" in reply.text.lower():
            return float(min(900, 60 * 2**waits))
        return float(min(900, 2**waits)) if reply.status_code == 429 else None

    def _explain(self, status: int) -> str:
        if status == 401 and not self._headers:
            return f"{self._host} needs a token. Set {self.setting}."
        return {
            401: f"{self._host} refused the token. Check {self.setting}.",
            403: f"{self._host} forbids reading this. Give {self.setting} read access to it.",
            404: f"Not found on {self._host}: it does not exist, or it is private and "
            f"{self.setting} cannot see it.",
        }.get(status, f"{self._host} keeps answering {status}. The next sync goes on from here.")


def _moment(header: str) -> datetime | None:
    try:
        return parsedate_to_datetime(header).astimezone(UTC)
    except ValueError:
        return None
