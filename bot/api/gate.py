"""Lets a request through only with a good token, over a safe route, and at a fair rate."""

import asyncio
import math
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextvars import ContextVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from bot import limits, links, metrics
from bot.api.calls import Failure
from bot.errors import PrecedentError, TokenRefusedError
from bot.logs import log_failure
from bot.models import Caller

# Returns a token's holder. Raises TokenRefusedError, or PrecedentError if it cannot tell.
Admit = Callable[[str], Caller]

caller: ContextVar[Caller] = ContextVar("caller")

_MOST_AT_ONCE = 2  # For each person, so that none can keep the others waiting.
_IN_THE_CLEAR = (
    "This request came without TLS, so its token could be read on the way. Use the server's "
    "https:// address. A proxy before the server must send X-Forwarded-Proto: https."
)


class _Share:
    """One person's share of the server."""

    def __init__(self) -> None:
        self.places = asyncio.Semaphore(_MOST_AT_ONCE)
        self._times: deque[float] = deque(maxlen=limits.REQUESTS_A_MINUTE)

    def seconds_to_wait(self) -> int:
        """Counts a request and returns 0, or returns how long it is until one is allowed."""
        now = time.monotonic()
        if len(self._times) == self._times.maxlen and now < self._times[0] + 60:
            return math.ceil(self._times[0] + 60 - now)
        self._times.append(now)
        return 0


class Gate:
    """Stands before an ASGI application, and sets `caller` for each request that it admits."""

    def __init__(self, app: ASGIApp, admit: Admit, *, needs_tls: bool) -> None:
        self._app = app
        self._admit = admit
        self._needs_tls = needs_tls
        self._shares: dict[str, _Share] = defaultdict(_Share)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app if scope["type"] == "lifespan" else await self._route(Request(scope))
        await app(scope, receive, send)

    async def _route(self, request: Request) -> ASGIApp:
        origin = request.headers.get("Origin")
        if origin and not links.is_loopback(re.sub(r":\d+\Z", "", links.host_of(origin) or "")):
            return failure(403, "A web page may not ask this server.")
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        challenge = {"WWW-Authenticate": 'Bearer realm="precedent"'}
        if scheme.lower() != "bearer":
            return failure(401, "Send your token as Authorization: Bearer TOKEN.", challenge)
        if self._needs_tls and _came_in_the_clear(request):
            return failure(403, _IN_THE_CLEAR)
        try:
            admitted = await run_in_threadpool(self._admit, token.strip())
        except TokenRefusedError as error:
            return failure(401, str(error), challenge)
        except PrecedentError as error:
            log_failure("Cannot check a token", error)
            return failure(503, "I could not check your token just now. Please try again.")
        if request.method != "POST":  # There is no stream of events, and no session to end.
            return failure(405, "Only POST is served.", {"Allow": "POST"})
        caller.set(admitted)
        if admitted.user is None:
            return self._app
        share = self._shares[admitted.user]
        wait = share.seconds_to_wait()
        if wait:
            too_many = f"You may send {limits.REQUESTS_A_MINUTE} requests a minute."
            return failure(429, f"{too_many} Try again in {wait} s.", {"Retry-After": str(wait)})

        async def in_turn(scope: Scope, receive: Receive, send: Send) -> None:
            async with share.places:
                await self._app(scope, receive, send)

        return in_turn


def failure(status: int, cause: str | Exception, headers: dict[str, str] | None = None) -> Response:
    """Returns a reply that the command line prints as an error."""
    metrics.api_errors.labels(status).inc()
    described = Failure(error=cause) if isinstance(cause, str) else Failure.of(cause)
    return JSONResponse(described.model_dump(), status, headers)


def _came_in_the_clear(request: Request) -> bool:
    """Tells of an honest client's mistake. Whoever forges the header exposes only themselves."""
    forwarded = request.headers.get("X-Forwarded-Proto")
    if forwarded:
        return forwarded.partition(",")[0].strip().lower() != "https"
    return not (request.client and links.is_loopback(request.client.host))
