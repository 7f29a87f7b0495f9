"""Puts the Slack bot together: Bolt, its listeners and a transport."""

import logging
import os

from slack_bolt import App
from slack_bolt.authorization import AuthorizeResult

from bot.chat.chat import MOST_WAITING_FOR_LLM
from bot.http_server import HealthCheck
from bot.precedent import Precedent
from bot.settings import Settings
from bot.slack.access import Access
from bot.slack.connect.client import Installation
from bot.slack.connect.http_mode import HttpTransport
from bot.slack.connect.socket_mode import SocketTransport
from bot.slack.dispatcher import Dispatcher
from bot.slack.handlers import Handlers
from bot.slack.listeners import Listeners

_FINISH_SECONDS = 15


class SlackBot:
    """Answers in Slack from one knowledge base, between `start` and `stop`."""

    def __init__(
        self, precedent: Precedent, installation: Installation, check_health: HealthCheck
    ) -> None:
        settings = precedent.settings
        access = Access(installation, settings)
        spare_threads = MOST_WAITING_FOR_LLM if settings.precedent_llm_url else 0
        self._dispatcher = Dispatcher(access, settings.precedent_queue, spare_threads)
        app = _bolt_app(installation, settings)
        self.handlers = Handlers(precedent, access)
        Listeners(installation, self._dispatcher, self.handlers).register(app)
        self._transport: SocketTransport | HttpTransport
        if installation.app_token:
            self._transport = SocketTransport(app, installation)
        else:
            self._transport = HttpTransport(app, settings, check_health)

    def start(self) -> None:
        """Starts to take requests, or raises PrecedentError if none could arrive."""
        self._transport.start()

    def stop(self, seconds: float = _FINISH_SECONDS) -> bool:
        """Takes no more requests, and tells whether those under way were answered in time.

        Whoever is still waiting after `seconds` is told to ask again.
        """
        self._transport.stop()
        return self._dispatcher.close(seconds)


def _bolt_app(installation: Installation, settings: Settings) -> App:
    # With these set, Bolt would turn itself into an app for many workspaces.
    for name in ("SLACK_CLIENT_ID", "SLACK_CLIENT_SECRET"):
        os.environ.pop(name, None)
    bolt_log = logging.getLogger("precedent.bolt")
    bolt_log.setLevel(logging.ERROR)
    authorized = AuthorizeResult(
        enterprise_id=installation.organisation,
        team_id=installation.workspace,
        bot_token=installation.client.token,
        bot_user_id=installation.bot_user,
    )
    secret = None
    if settings.slack_signing_secret:
        secret = settings.slack_signing_secret.get_secret_value()
    return App(
        client=installation.client,
        authorize=lambda: authorized,
        signing_secret=secret,
        request_verification_enabled=secret is not None,
        process_before_response=True,  # Listeners only queue, so they need no threads of Bolt's.
        logger=bolt_log,
    )
