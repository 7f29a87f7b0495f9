"""Runs the bot, over Socket Mode or HTTP, until it is told to stop."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterable
from typing import Any
from wsgiref.types import StartResponse

from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_bolt.adapter.wsgi import SlackRequestHandler
from slack_bolt.authorization import AuthorizeResult
from slack_sdk import WebClient
from waitress.server import create_server

from bot.errors import PrecedentError
from bot.precedent import Precedent
from bot.progress import log
from bot.settings import Settings
from bot.slack.access import Access
from bot.slack.client import FAILURES, Identity, cause_of, sign_in
from bot.slack.desk import Desk
from bot.slack.listeners import Listeners
from bot.slack.manifest import EVENTS_PATH
from bot.upkeep import Upkeep

_SEEDS_SECONDS = 20
_FINISH_SECONDS = 19
_LARGEST_REQUEST = 4 * 1024 * 1024


def serve(settings: Settings) -> None:
    client, identity = sign_in(settings)
    precedent = Precedent(settings=settings, create=True)
    upkeep, stopping = Upkeep(settings), threading.Event()
    precedent.encoder()

    def stop(*_: object) -> None:
        stopping.set()
        threading.Thread(target=upkeep.stop).start()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    upkeep.start()
    try:
        upkeep.wait_for_seeds(_SEEDS_SECONDS)
        precedent.ask("warm up")  # The first question loads the indexes; nobody should wait for it.
        access = Access(client, identity, settings)
        listeners = Listeners(
            client, identity, access, Desk(precedent, access), settings.precedent_queue
        )
        app = _bolt_app(client, identity, settings)
        listeners.attach(app)
        if settings.slack_app_token:
            stop_listening = _listen_on_socket(app, settings.slack_app_token.get_secret_value())
        else:
            stop_listening = _listen_on_http(app, settings)
        log.info("Answering in %s from %s.", identity.team_name, settings.precedent_db)
        stopping.wait()
        log.info("Stopping, once the answers under way are sent.")
        threading.Thread(target=stop_listening, daemon=True).start()
        if listeners.finish(_FINISH_SECONDS):
            precedent.close()
    finally:
        upkeep.stop()


def _bolt_app(client: WebClient, identity: Identity, settings: Settings) -> App:
    # With these set, Bolt would turn itself into an app for many workspaces.
    for name in ("SLACK_CLIENT_ID", "SLACK_CLIENT_SECRET"):
        os.environ.pop(name, None)
    quiet = logging.getLogger("precedent.bolt")
    quiet.setLevel(logging.ERROR)
    authorized = AuthorizeResult(
        enterprise_id=identity.organisation,
        team_id=identity.team,
        bot_token=client.token,
        bot_user_id=identity.bot_user,
    )
    secret = settings.slack_signing_secret
    return App(
        client=client,
        authorize=lambda: authorized,
        signing_secret=secret.get_secret_value() if secret else None,
        request_verification_enabled=secret is not None,
        process_before_response=True,  # Listeners only queue, so they need no threads of Bolt's.
        logger=quiet,
    )


def _listen_on_socket(app: App, app_token: str) -> Callable[[], None]:
    handler = SocketModeHandler(app, app_token, ping_interval=3)
    try:
        handler.client.connect()
    except FAILURES as error:
        handler.client.close()
        raise PrecedentError(f"Cannot open the socket to Slack ({cause_of(error)}).") from None
    return handler.client.close


def _listen_on_http(app: App, settings: Settings) -> Callable[[], None]:
    slack = SlackRequestHandler(app, path=EVENTS_PATH)
    closing = threading.Event()

    def route(request: dict[str, Any], start: StartResponse) -> Iterable[bytes]:
        status = "503 Service Unavailable" if closing.is_set() else "200 OK"
        if not closing.is_set() and request["PATH_INFO"] not in ("/health", "/healthz"):
            try:
                return slack(request, start)
            except ValueError:  # Bolt decodes the body and the timestamp before it checks either.
                status = "400 Bad Request"
        start(status, [("Content-Type", "text/plain")])
        return [status[4:].lower().encode()]

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = create_server(
            route,
            host=settings.precedent_host,
            port=settings.port,
            threads=8,
            connection_limit=500,
            max_request_body_size=_LARGEST_REQUEST,
        )
    except (OSError, ValueError) as error:
        raise PrecedentError(
            f"Cannot listen on port {settings.port} ({error}). Check PORT."
        ) from None
    threading.Thread(target=server.run, daemon=True).start()
    return closing.set
