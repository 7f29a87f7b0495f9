"""Receives Slack's requests over HTTP, and serves the health route."""

import logging
import threading
from collections.abc import Callable, Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from slack_bolt import App
from slack_bolt.adapter.wsgi import SlackRequestHandler
from waitress.server import create_server

from bot.errors import PrecedentError
from bot.logs import log
from bot.settings import Settings
from bot.slack.manifest import EVENTS_PATH

# Returns how many things need attention, or raises PrecedentError if the bot cannot answer.
HealthCheck = Callable[[], int]

_HEALTH_PATHS = ("/health", "/healthz")
_LARGEST_REQUEST = 4 * 1024 * 1024
_UNAVAILABLE = "503 Service Unavailable"


class HttpTransport:
    """Feeds a Bolt app from a Waitress server."""

    def __init__(self, app: App, settings: Settings, check_health: HealthCheck) -> None:
        self._slack = SlackRequestHandler(app, path=EVENTS_PATH)
        self._settings = settings
        self._check_health = check_health
        self._is_stopping = False
        self._has_logged_bad_signature = False

    def start(self) -> None:
        """Starts to listen, or raises PrecedentError."""
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        host, port = self._settings.precedent_host, self._settings.port
        try:
            server = create_server(
                self._route,
                host=host,
                port=port,
                threads=8,
                connection_limit=500,
                max_request_body_size=_LARGEST_REQUEST,
            )
        except (OSError, ValueError) as error:
            raise PrecedentError(
                f"Cannot listen on port {port} ({error}). Check PORT and PRECEDENT_HOST."
            ) from None
        threading.Thread(target=server.run, daemon=True).start()

    def stop(self) -> None:
        """Answers every further request with 503."""
        self._is_stopping = True

    def _route(self, request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if self._is_stopping:
            return _reply(start, _UNAVAILABLE, "service unavailable")
        if request["PATH_INFO"] in _HEALTH_PATHS:
            return self._health(start)

        def start_and_watch(status: str, *rest: Any) -> Callable[[bytes], object]:
            if status.startswith("401") and "HTTP_X_SLACK_SIGNATURE" in request:
                self._log_bad_signature()
            return start(status, *rest)

        try:
            return self._slack(request, start_and_watch)
        except ValueError:  # Bolt decodes the body and the timestamp before it checks either.
            return _reply(start, "400 Bad Request", "bad request")

    def _health(self, start: StartResponse) -> Iterable[bytes]:
        try:
            problems = self._check_health()
        except PrecedentError:
            return _reply(start, _UNAVAILABLE, "service unavailable")
        if problems:
            # Still 200, or a load balancer would drop a bot that answers. The route is public,
            # so it names nothing.
            return _reply(start, "200 OK", "degraded: run `precedent doctor`")
        return _reply(start, "200 OK", "ok")

    def _log_bad_signature(self) -> None:
        if not self._has_logged_bad_signature:
            self._has_logged_bad_signature = True
            log.warning(
                "A request had a wrong signature. If it was Slack's, check SLACK_SIGNING_SECRET "
                "and this machine's clock. Further ones are not logged."
            )


def _reply(start: StartResponse, status: str, text: str) -> Iterable[bytes]:
    start(status, [("Content-Type", "text/plain")])
    return [text.encode()]
