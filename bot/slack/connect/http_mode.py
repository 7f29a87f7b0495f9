"""Receives Slack's requests over HTTP, and serves the health route."""

from collections.abc import Callable, Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from slack_bolt import App
from slack_bolt.adapter.wsgi import SlackRequestHandler

from bot import http_server
from bot.http_server import HealthCheck
from bot.logs import log
from bot.settings import Settings
from bot.slack.manifest import EVENTS_PATH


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
        host, port = self._settings.precedent_host, self._settings.port
        http_server.listen(self._route, host, port, setting="PORT", threads=8)

    def stop(self) -> None:
        """Answers every further request with 503."""
        self._is_stopping = True

    def _route(self, request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if self._is_stopping:
            return http_server.reply_unavailable(start)
        if request["PATH_INFO"] in http_server.HEALTH_PATHS:
            return http_server.reply_health(start, self._check_health)
        is_health_port = self._settings.precedent_health_port == self._settings.port
        if is_health_port and request["PATH_INFO"] == http_server.METRICS_PATH:
            return http_server.reply_metrics(request, start)

        def start_and_watch(status: str, *rest: Any) -> Callable[[bytes], object]:
            if status.startswith("401") and "HTTP_X_SLACK_SIGNATURE" in request:
                self._log_bad_signature()
            return start(status, *rest)

        try:
            return self._slack(request, start_and_watch)
        except ValueError:  # Bolt decodes the body and the timestamp before it checks either.
            return http_server.reply(start, "400 Bad Request", "bad request")

    def _log_bad_signature(self) -> None:
        if not self._has_logged_bad_signature:
            self._has_logged_bad_signature = True
            log.warning(
                "A request had a wrong signature. If it was Slack's, check SLACK_SIGNING_SECRET "
                "and this machine's clock. Further ones are not logged."
            )
