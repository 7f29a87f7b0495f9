"""Sends requests to one forge, with retries, rate limits and a token that goes nowhere else."""

import base64
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Self, TypeVar

import httpx2
import tenacity
from pydantic import TypeAdapter, ValidationError

from bot import network
from bot.errors import PrecedentError, describe_invalid
from bot.forges.kind import Credential
from bot.logs import Progress
from bot.redaction import without_credentials
from bot.text.spans import printable

Shape = TypeVar("Shape")
Query = Mapping[str, str | int | list[str]]

LONGEST_BACKOFF_SECONDS = 900
RESERVE = 0.1  # Of a token's rate limit, for its other uses.

_ATTEMPTS = 6
_FAIL_FAST_ATTEMPTS = 2
_RATE_LIMIT_WAITS = 20
_REDIRECTS = 5
_WARN_AFTER_SECONDS = 3
_QUOTED_CHARACTERS = 200


class RequestError(PrecedentError):
    """One request failed. `status` is 0 if no reply came, or none that could be used."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.is_not_found = status in (404, 410)
        self.is_denial = status in (403, 404, 410)  # A rate limit is never a RequestError.
        self.is_server_error = _is_server_error(status)
        self.is_unauthorized = status == 401


@dataclass(frozen=True)
class SignIn:
    """The secrets that a client sends, any header that carries them, and their setting's name."""

    setting: str
    header: str | None = field(default=None, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def bearer(cls, token: Credential) -> Self:
        """Sends a token, or nothing if none is set."""
        secret = token.read()
        if not secret:
            return cls(token.setting)
        return cls(token.setting, f"Bearer {secret}", (secret,))

    @classmethod
    def basic(cls, user: Credential, password: Credential) -> Self:
        """Sends a user and a password, or nothing unless both are set."""
        setting = f"{password.setting} (with {user.setting})"
        name, secret = user.read(), password.read()
        if not name or not secret:
            return cls(setting)
        encoded = base64.b64encode(f"{name}:{secret}".encode()).decode()
        return cls(setting, f"Basic {encoded}", (encoded, secret))


@dataclass(frozen=True)
class _Request:
    method: str
    url: httpx2.URL
    fail_fast: bool = False
    anonymous: bool = False
    etag: str | None = None
    json: object = field(default=None, repr=False)
    form: Mapping[str, str] | None = field(default=None, repr=False)


class Allowance:
    """What the last reply said of the rate limit. `reserve` is the share that is left unspent."""

    def __init__(self) -> None:
        self.reserve = RESERVE
        self._limit = 0
        self._remaining = 0
        self._resets_at = 0.0  # By time.monotonic().

    def note(self, reply: httpx2.Response, now: datetime) -> None:
        """Reads GitHub's or GitLab's headers. A refusal has a wait of its own."""
        self.forget()
        if reply.status_code in (403, 429):
            return
        for prefix in ("x-ratelimit-", "ratelimit-"):
            values = [
                reply.headers.get(prefix + key, "") for key in ("limit", "remaining", "reset")
            ]
            if all(value.isdecimal() for value in values):
                self._limit, self._remaining, reset = map(int, values)
                self._resets_at = time.monotonic() + reset - now.timestamp() + 1

    def forget(self) -> None:
        """Drops what is known, as after a wait."""
        self._resets_at = -math.inf

    def seconds_to_wait(self) -> float:
        """Returns how long the next request must wait in order to spare the reserve."""
        if not self._limit or self._remaining - 1 >= self._limit * self.reserve:
            return 0
        return max(0, self._resets_at - time.monotonic())


class Api:
    """Talks to one forge's API. Callers may replace `wait`, which sits out a rate limit."""

    def __init__(self, root: str, sign_in: SignIn) -> None:
        self.root = root
        self.host = httpx2.URL(root).host
        self.has_credentials = bool(sign_in.secrets)
        self.wait: Callable[[float], None] = time.sleep
        self.progress = Progress()
        self.now = datetime.now(UTC)  # By the server's clock, at its last reply.
        self.allowance = Allowance()
        self.account = sign_in.setting  # Clients with the same root and account can be shared.
        self.headers: dict[str, str] = {}  # Sent with every request.
        self.names_asked: set[str] = set()  # Of repositories that were looked up.
        self._sign_in = sign_in
        self._client: httpx2.Client | None = None

    def close(self) -> None:
        """Closes the open connections."""
        if self._client:
            self._client.close()
            self._client = None

    def get(
        self,
        path: str,
        query: Query | None = None,
        *,
        fail_fast: bool = False,
        anonymous: bool = False,
        etag: str | None = None,
    ) -> httpx2.Response:
        """Returns a reply with status 200, after any retries and waits, or raises RequestError.

        `fail_fast` gives up early on a 5xx, for a caller who has something else to try. With the
        `etag` of an earlier reply, the status may also be 304, which says that nothing changed.
        """
        url = httpx2.URL(self.root + path, params=query)
        return self._perform(_Request("GET", url, fail_fast, anonymous, etag))

    def post(
        self, path: str, *, json: object = None, form: Mapping[str, str] | None = None
    ) -> httpx2.Response:
        """Sends a body as JSON or as a form. It is retried, so it must be safe to repeat."""
        return self._perform(_Request("POST", httpx2.URL(self.root + path), json=json, form=form))

    def get_if_found(self, path: str) -> httpx2.Response | None:
        """Returns the reply to a request, or None if the server says that nothing is there."""
        try:
            return self.get(path)
        except RequestError as error:
            if not error.is_not_found:
                raise
            return None

    def refuses_strangers(self, path: str, query: Query | None = None, start: bytes = b"{") -> bool:
        """Tells whether a stranger is denied this, or sent to sign in. Other failures are raised.

        `start` is how the API's own replies begin, which a page for signing in does not.
        """
        try:
            return not self.get(path, query, anonymous=True).content.startswith(start)
        except RequestError as error:
            if error.is_denial or error.is_unauthorized or 300 <= error.status < 400:
                return True
            raise

    def get_json(self, path: str, shape: type[Shape], query: Query | None = None) -> Shape:
        """Returns the reply to a request, parsed into this shape."""
        return self.parse(self.get(path, query).content, shape)

    def parse(self, body: bytes, shape: type[Shape]) -> Shape:
        """Parses JSON into this shape, or raises RequestError."""
        try:
            parsed: Shape = _adapter(shape).validate_json(body)
            return parsed
        except ValidationError as error:
            raise RequestError(
                f"{self.host} did not answer as its API should ({describe_invalid(error)}). "
                "Check the server's address."
            ) from None

    def rate_limit_seconds(self, reply: httpx2.Response, waits: int) -> float | None:
        """Returns how long to wait if this refusal is a rate limit, after `waits` earlier waits."""
        if reply.status_code not in (403, 429):
            return None
        retry_after = reply.headers.get("retry-after", "")
        if retry_after.isdecimal():
            return int(retry_after)
        until = _http_date(retry_after)
        if until:
            return max(1, (until - self.now).total_seconds())
        if reply.status_code == 429:
            return float(min(LONGEST_BACKOFF_SECONDS, 2**waits))
        return None

    def explain(self, reply: httpx2.Response) -> str:
        """Says in one line why the server refused, in our words and then in its own."""
        sentences = [self._explain_status(reply.status_code)]
        reason = self.redact(_server_message(reply))[:_QUOTED_CHARACTERS]
        if reason:
            sentences.append(f'It says: "{reason}"')
        proxy = network.proxy_for(self.root)
        if proxy:
            sentences.append(f"The request went through {proxy}.")
        return " ".join(sentences)

    def redact(self, text: str) -> str:
        """Returns the text as one printable line, without any token or password."""
        for secret in self._sign_in.secrets:
            text = text.replace(secret, "***")
        return " ".join(printable(without_credentials(text)).split())

    def _perform(self, request: _Request) -> httpx2.Response:
        for waits in range(_RATE_LIMIT_WAITS):
            reply = self._send_with_retries(request)
            if reply.status_code in (200, 201) or (request.etag and reply.status_code == 304):
                return reply
            if reply.status_code == 401 and not waits and self._can_renew():
                continue
            seconds = self.rate_limit_seconds(reply, waits)
            if seconds is None:
                raise RequestError(self.explain(reply), reply.status_code)
            self.wait(seconds)
        raise PrecedentError(f"The rate limit of {self.host} does not lift. Sync again later.")

    def _can_renew(self) -> bool:
        """Tells whether a request whose token was refused is worth sending with a new one."""
        return False

    def _authorization(self) -> str | None:
        return self._sign_in.header

    def _spare_reserve(self) -> None:
        seconds = self.allowance.seconds_to_wait()
        if seconds and self.has_credentials:
            self.wait(seconds)
            self.allowance.forget()

    def _explain_status(self, status: int) -> str:
        setting = self._sign_in.setting
        if status == 401 and not self.has_credentials:
            return f"{self.host} needs a token. Set {setting}."
        if status == 401:
            return f"{self.host} refused the token. Check {setting}."
        if status == 403:
            return f"{self.host} forbids reading this. Check what {setting} may read."
        if status == 404:
            return (
                f"Not found on {self.host}: it does not exist, or it is private and "
                f"{setting} cannot see it."
            )
        return f"{self.host} keeps answering {status}."

    def _send_with_retries(self, request: _Request) -> httpx2.Response:
        def gives_up(state: tenacity.RetryCallState) -> bool:
            was_answered = state.outcome is not None and not state.outcome.failed
            if request.fail_fast and was_answered:
                return state.attempt_number >= _FAIL_FAST_ATTEMPTS
            return state.attempt_number >= _ATTEMPTS

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(httpx2.RequestError)
            | tenacity.retry_if_result(lambda reply: _is_server_error(reply.status_code)),
            wait=tenacity.wait_exponential(multiplier=0.25),
            stop=gives_up,
            before_sleep=self._announce_retry,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        try:
            return retrying(self._send, request)
        except httpx2.RequestError as error:
            raise RequestError(self.redact(network.describe_failure(self.root, error))) from None

    def _announce_retry(self, state: tenacity.RetryCallState) -> None:
        seconds = (state.seconds_since_start or 0) + state.upcoming_sleep
        if seconds > _WARN_AFTER_SECONDS:
            self.progress.warn(f"{self.host} is not answering as it should; trying again.")

    def _send(self, request: _Request) -> httpx2.Response:
        if self._client is None:
            self._client = network.http_client()
        self._spare_reserve()
        url = request.url
        headers = dict(self.headers)
        authorization = self._authorization()
        if authorization and not request.anonymous:
            headers["Authorization"] = authorization
        if request.etag:
            headers["If-None-Match"] = request.etag
        for _ in range(_REDIRECTS):
            try:
                reply = self._client.request(
                    request.method, url, headers=headers, json=request.json, data=request.form
                )
            except httpx2.ConnectError as error:
                if network.is_certificate_error(error):
                    raise PrecedentError(network.describe_failure(self.root, error)) from None
                raise
            if reply.next_request is None:
                break
            url = reply.next_request.url
            if not _lies_under(url, httpx2.URL(self.root)):
                place = url.host + url.path[:_QUOTED_CHARACTERS]
                message = f"{self.host} redirects to {place}, where no token is sent."
                raise RequestError(self.redact(message), reply.status_code)
        self.now = _http_date(reply.headers.get("date", "")) or datetime.now(UTC)
        self.allowance.note(reply, self.now)
        return reply


# Building one takes longer than most replies take to parse.
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def _is_server_error(status: int) -> bool:
    return status >= 500 or status == 408  # GitLab's answer when its own query times out.


def _lies_under(url: httpx2.URL, root: httpx2.URL) -> bool:
    """Tells whether an address is the root's own. Another server may share its host."""
    is_on_host = (url.scheme, url.host, url.port) == (root.scheme, root.host, root.port)
    is_below = f"{url.path}/".startswith(f"{root.path.rstrip('/')}/")
    return is_on_host and is_below and ".." not in url.path.split("/")


def _server_message(reply: httpx2.Response) -> str:
    """Returns the reason that a refusal gives as JSON or plain text. A web page gives none."""
    try:
        body = reply.json()
    except ValueError:
        if reply.text.lstrip().startswith("<"):
            return ""
        return reply.text
    return _message_in(body) if isinstance(body, dict) else ""


def _message_in(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(_message_in, value))
    if isinstance(value, dict):
        names = ("message", "error_description", "error", "errors")
        return _message_in(next(filter(None, map(value.get, names)), ""))
    return str(value)


def _http_date(header: str) -> datetime | None:
    try:
        return parsedate_to_datetime(header).astimezone(UTC)
    except ValueError:
        return None
