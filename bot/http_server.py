"""Answers the health and metrics routes, beside Slack's requests or on a port of its own."""

import logging
import threading
from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import make_wsgi_app
from waitress.server import create_server

from bot import metrics
from bot.errors import PrecedentError

# Returns how many things need attention, or raises PrecedentError if the bot cannot answer.
HealthCheck = Callable[[], int]

HEALTH_PATHS = ("/health", "/healthz")
METRICS_PATH = "/metrics"

reply_metrics: WSGIApplication = make_wsgi_app(metrics.registry)

_LARGEST_REQUEST = 4 * 1024 * 1024


def serve_health(host: str, port: int, check_health: HealthCheck) -> None:
    """Serves health and metrics alone until the process ends, or raises PrecedentError."""

    def route(request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if request["PATH_INFO"] in HEALTH_PATHS:
            return reply_health(start, check_health)
        if request["PATH_INFO"] == METRICS_PATH:
            return reply_metrics(request, start)
        return reply(start, "404 Not Found", "not found")

    listen(route, host, port, setting="PRECEDENT_HEALTH_PORT", threads=2)


def listen(app: WSGIApplication, host: str, port: int, *, setting: str, threads: int) -> None:
    """Starts a server in the background, or raises PrecedentError that names the port's setting."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = create_server(
            app,
            host=host,
            port=port,
            threads=threads,
            connection_limit=500,
            max_request_body_size=_LARGEST_REQUEST,
        )
    except (OSError, ValueError) as error:
        raise PrecedentError(
            f"Cannot listen on port {port} ({error}). Check {setting} and PRECEDENT_HOST."
        ) from None
    threading.Thread(target=server.run, daemon=True).start()


def reply_health(start: StartResponse, check_health: HealthCheck) -> Iterable[bytes]:
    """Answers a request for the health route."""
    try:
        problems = check_health()
    except PrecedentError:
        return reply_unavailable(start)
    if problems:
        # Still 200, or a load balancer would drop a bot that answers. The route is public,
        # so it names nothing.
        return reply(start, "200 OK", "degraded: run `precedent doctor`")
    return reply(start, "200 OK", "ok")


def reply_unavailable(start: StartResponse) -> Iterable[bytes]:
    """Answers with 503."""
    return reply(start, "503 Service Unavailable", "service unavailable")


def reply(start: StartResponse, status: str, text: str) -> Iterable[bytes]:
    """Answers with plain text."""
    start(status, [("Content-Type", "text/plain")])
    return [text.encode()]
