"""Receives Slack's requests over a WebSocket, and keeps that socket open.

The SDK raises nothing when a socket cannot be opened, and its own reconnection neither backs off
nor says that it fails. So this module asks whether the socket is open, and reconnects by itself.
"""

import logging
import re
import threading
import time
from urllib.parse import urlsplit

from slack_bolt import App, BoltRequest
from slack_sdk.socket_mode.builtin import SocketModeClient
from slack_sdk.socket_mode.builtin.connection import Connection
from slack_sdk.socket_mode.client import BaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from bot.errors import PrecedentError
from bot.logs import describe_failure, log, redact
from bot.slack.connect.client import Installation, proxy_url, request_socket_url
from bot.text.spans import printable

_PING_SECONDS = 3
_WATCH_SECONDS = 0.2
_FIRST_RETRY_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 60.0

# Set while questions can arrive. A process has one socket, and its health route reads this.
socket_is_up = threading.Event()


class SocketTransport:
    """Feeds a Bolt app from Socket Mode."""

    def __init__(self, app: App, installation: Installation) -> None:
        self._app = app
        self._stopping = threading.Event()
        self._client = _Client(installation)
        self._client.socket_mode_request_listeners.append(self._dispatch)

    def start(self) -> None:
        """Opens the socket, or raises PrecedentError. From then on a lost socket is reopened."""
        try:
            self._client.open()
        except PrecedentError:
            self.stop()
            raise
        socket_is_up.set()
        threading.Thread(target=self._keep_open, daemon=True).start()

    def stop(self) -> None:
        """Begins to close the socket, which takes the SDK a few seconds."""
        self._stopping.set()
        socket_is_up.clear()
        threading.Thread(target=self._client.close, daemon=True).start()

    def _dispatch(self, client: BaseSocketModeClient, request: SocketModeRequest) -> None:
        # Every listener's acknowledgement is empty, so there is no body to pass on.
        if self._app.dispatch(BoltRequest(mode="socket_mode", body=request.payload)).status == 200:
            client.send_socket_mode_response(SocketModeResponse(request.envelope_id))

    def _keep_open(self) -> None:
        delay = _FIRST_RETRY_SECONDS
        opened_at = time.monotonic()
        while not self._stopping.wait(_WATCH_SECONDS):
            if self._client.is_open() or self._stopping.is_set():
                continue
            socket_is_up.clear()
            log.warning("The socket to Slack is down, so no question arrives. Reconnecting.")
            # A socket that closes again at once is retried as slowly as one that never opens.
            if time.monotonic() - opened_at > _LONGEST_RETRY_SECONDS:
                delay = _FIRST_RETRY_SECONDS
            delay = self._reopen(delay)
            opened_at = time.monotonic()

    def _reopen(self, delay: float) -> float:
        """Tries until the socket is open or the bot stops, and returns the next delay."""
        logged = None
        while not self._stopping.wait(delay - _FIRST_RETRY_SECONDS):
            delay = min(2 * delay, _LONGEST_RETRY_SECONDS)
            try:
                self._client.open()
            except Exception as error:
                problem = describe_failure(error)
                if problem != logged:
                    log.error("%s", problem)
                logged = problem
            else:
                socket_is_up.set()
                log.info("The socket to Slack is open again.")
                break
        return delay


def check_socket(installation: Installation) -> None:
    """Opens a socket and closes it at once. Raises PrecedentError if it does not open."""
    url = request_socket_url(installation)
    sdk_log = _SdkLog()
    connection = Connection(
        url, sdk_log, proxy=_proxy_for_socket(url), ssl_context=installation.client.ssl
    )
    connection.connect()
    if not connection.is_active():
        raise sdk_log.connection_error(url)
    connection.close()


class _SdkLog(logging.Logger):
    """Keeps the SDK's last complaint, which is its only account of why a socket did not open."""

    def __init__(self) -> None:
        super().__init__("precedent.socket", logging.WARNING)
        self._complaint = "no reason given"

    def handle(self, record: logging.LogRecord) -> None:
        message = redact(record.getMessage()).partition("\n")[0]
        self._complaint = printable(re.sub(r"session id: [\w-]+(, )?", "", message))[:250]
        if record.exc_info:
            log.error("Slack's socket: %s", self._complaint)

    def connection_error(self, url: str) -> PrecedentError:
        """Returns the error for a socket that did not open."""
        remedy = "Let WebSockets to that host through, or use HTTP mode (docs/running.md)."
        if "CERTIFICATE_VERIFY_FAILED" in self._complaint:
            remedy = "Add its authority to the system's certificates, or set SSL_CERT_FILE."
        host = urlsplit(url).hostname
        return PrecedentError(
            f"Cannot open the socket to Slack at {host}: {self._complaint}. {remedy}"
        )


class _Client(SocketModeClient):
    """Adds NO_PROXY, and an error for a socket that does not open, to the SDK's client."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._sdk_log = _SdkLog()
        super().__init__(
            installation.app_token or "",
            logger=self._sdk_log,
            web_client=installation.client,
            auto_reconnect_enabled=False,
            ping_interval=_PING_SECONDS,
        )

    def issue_new_wss_url(self) -> str:
        """Returns the next socket's address, and chooses the proxy for it."""
        url = request_socket_url(self._installation)
        self.proxy = _proxy_for_socket(url)
        return url

    def open(self) -> None:
        """Opens a socket unless one is open, or raises PrecedentError."""
        self.connect_to_new_endpoint()
        if not self.is_open():
            raise self._sdk_log.connection_error(self.wss_uri or "")

    def is_open(self) -> bool:
        """Tells whether a socket is open, once any routine change of socket is over."""
        with self.connect_operation_lock:
            return self.is_connected()


def _proxy_for_socket(url: str) -> str | None:
    return proxy_url(f"https://{urlsplit(url).netloc}")
