"""Serves MCP at /mcp, and the commands' calls beside it, to those who have a token."""

import hmac
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from mcp.server.transport_security import RequestBodyLimitMiddleware, TransportSecuritySettings
from pydantic import SecretStr, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from bot import limits
from bot.api import calls
from bot.api.gate import Admit, Gate, caller, failure
from bot.errors import (
    NotFoundError,
    PrecedentError,
    TokenRefusedError,
    UsageError,
    describe_invalid,
)
from bot.logs import log, log_failure
from bot.mcp.server import build_server
from bot.models import Caller, Viewer
from bot.precedent import Precedent

# JSON may write one byte of a diff as six.
_LARGEST_REQUEST = 6 * limits.DIFF_BYTES + limits.MEGABYTE
_FINISH_SECONDS = 10


@contextmanager
def serving_people(precedent: Precedent, admit: Admit, host: str, port: int) -> Iterator[None]:
    """Serves the holders of personal tokens in the background, each as themselves."""
    app = _mcp_app(precedent)

    async def answer(request: Request) -> Response:
        try:
            call = calls.CALLS.validate_json(await request.body())
        except ValidationError as error:
            return failure(400, f"The server cannot read this call: {describe_invalid(error)}")
        except ClientDisconnect:
            return failure(400, "The call was cut short.")
        return await run_in_threadpool(_answer, precedent, call, caller.get())

    app.add_route(calls.PATH, answer, methods=["POST"])
    server = _server(Gate(RequestBodyLimitMiddleware(app, _LARGEST_REQUEST), admit, needs_tls=True))
    with _listening(host, port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(_FINISH_SECONDS)


def serve_team(
    precedent: Precedent, viewer: Viewer, host: str, port: int, token: SecretStr
) -> None:
    """Serves MCP to whoever has the team's one token, until interrupted."""

    def admit(sent: str) -> Caller:
        if not hmac.compare_digest(sent.encode(), token.get_secret_value().encode()):
            raise TokenRefusedError("That is not this server's token.")
        return Caller(viewer)

    with _listening(host, port) as listener:
        _server(Gate(_mcp_app(precedent), admit, needs_tls=False)).run([listener])


def _answer(precedent: Precedent, call: calls.Call, asker: Caller) -> Response:
    started = time.monotonic()
    try:
        outcome = calls.run(call, precedent, asker.viewer)
    except Exception as error:
        status = 400 if isinstance(error, UsageError | NotFoundError) else 500
        if status == 500:
            log_failure("Cannot answer", error)
        return failure(status, error)
    asker.count(f"terminal {call.command}", outcome.answer, started)
    return Response(outcome.model_dump_json(), media_type="application/json")


def _mcp_app(precedent: Precedent) -> Starlette:
    return build_server(precedent, caller.get).streamable_http_app(
        stateless_http=True,
        json_response=True,
        max_request_body_size=_LARGEST_REQUEST,
        # The gate checks the origin. A proxy may pass any host's name on.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )


def _server(app: Gate) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=_FINISH_SECONDS,
    )
    return uvicorn.Server(config)


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise PrecedentError(f"Cannot listen on port {port} of {host}: {error.strerror}") from None
    name = f"[{host}]" if ":" in host else host
    log.info("Serving MCP at http://%s:%d/mcp", name, listener.getsockname()[1])
    return listener
