"""Talking to Slack's Web API: tokens, rate limits, and delivering a message at most once."""

import http.client
from dataclasses import dataclass, field
from typing import Any

from pydantic import SecretStr
from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.http_retry import RateLimitErrorRetryHandler, RetryHandler

from bot.errors import PrecedentError
from bot.settings import Settings

Blocks = list[dict[str, Any]]

FAILURES = (SlackClientError, OSError, http.client.HTTPException)
# Slack says of these that the message may have been posted all the same.
_UNCLEAR = {"internal_error", "fatal_error", "request_timeout", "service_unavailable"}


class UndeliveredError(Exception):
    """`is_certain` says that nothing was posted, so that saying something else is safe."""

    def __init__(self, cause: str, *, is_certain: bool) -> None:
        super().__init__(cause)
        self.is_certain = is_certain


@dataclass(frozen=True)
class Identity:
    bot_user: str
    team: str
    team_name: str
    organisation: str | None
    scopes: list[str] | None  # None where Slack does not say.


@dataclass
class Message:
    notification: str
    blocks: Blocks = field(default_factory=list)


def _retries() -> list[RetryHandler]:
    # The SDK's default also repeats a request whose connection broke, which could post twice.
    return [RateLimitErrorRetryHandler(max_retry_count=5)]


def cause_of(error: Exception) -> str:
    """Slack's code for a failure. The exception's own text may quote the whole request."""
    if isinstance(error, SlackApiError):
        data = getattr(error.response, "data", None)
        code = data.get("error") if isinstance(data, dict) else None
        return str(code or "an unreadable reply")[:80]
    return str(getattr(error, "reason", None) or type(error).__name__)


def _checked(token: SecretStr | None, setting: str, start: str, where: str) -> str:
    if not token or not token.get_secret_value().startswith(start):
        state = f"does not start with {start}" if token else "is not set"
        raise PrecedentError(
            f"{setting} {state}. Copy it from {where} into .env; `precedent manifest` shows how."
        )
    return token.get_secret_value()


def _refused(error: Exception, setting: str, where: str) -> PrecedentError:
    if isinstance(error, SlackApiError):
        return PrecedentError(
            f"Slack refused {setting} ({cause_of(error)}). Copy it again from {where}."
        )
    return PrecedentError(
        f"Cannot reach Slack ({cause_of(error)}). Check the network and SLACK_API_URL."
    )


def sign_in(settings: Settings) -> tuple[WebClient, Identity]:
    """Checks every token that serving needs."""
    bot_page, app_page = "the app's OAuth & Permissions page", "the app's Basic Information page"
    bot_token = _checked(settings.slack_bot_token, "SLACK_BOT_TOKEN", "xoxb-", bot_page)
    app_token = None
    if settings.slack_app_token or not settings.slack_signing_secret:
        app_token = _checked(settings.slack_app_token, "SLACK_APP_TOKEN", "xapp-", app_page)
    client = WebClient(
        bot_token, f"{settings.slack_api_url}/", timeout=15, retry_handlers=_retries()
    )
    try:
        me = client.auth_test()
    except FAILURES as error:
        raise _refused(error, "SLACK_BOT_TOKEN", bot_page) from None
    try:
        if app_token:
            client.apps_connections_open(app_token=app_token)
    except FAILURES as error:
        raise _refused(error, "SLACK_APP_TOKEN", f"{app_page}, with connections:write") from None
    granted = {name.lower(): value for name, value in me.headers.items()}.get("x-oauth-scopes")
    scopes = [scope.strip() for scope in granted.split(",")] if granted else None
    team_name = str(me.get("team") or me["team_id"])
    return client, Identity(
        me["user_id"], me["team_id"], team_name, me.get("enterprise_id"), scopes
    )


@dataclass
class Place:
    """Where somebody asked, and so where they are answered."""

    client: WebClient
    user: str
    channel: str
    thread: str | None = None
    response_url: str | None = None
    opens_thread: bool = False

    @property
    def is_direct(self) -> bool:
        return self.channel.startswith("D")

    def send(self, message: Message, *, openly: bool = False) -> None:
        body: dict[str, Any] = {"text": message.notification, "blocks": message.blocks}
        body |= {"unfurl_links": False, "unfurl_media": False}
        # Slack shows an ephemeral message in a thread only if that thread already exists.
        if self.thread and (openly or not self.opens_thread):
            body["thread_ts"] = self.thread
        try:
            if self.response_url:
                self._respond(self.response_url, body, openly)
            elif openly or self.is_direct:
                self.client.chat_postMessage(channel=self.channel, **body)
            else:
                self.client.chat_postEphemeral(channel=self.channel, user=self.user, **body)
        except FAILURES as error:
            status = getattr(getattr(error, "response", None), "status_code", 500)
            is_certain = status < 500 and cause_of(error) not in _UNCLEAR
            raise UndeliveredError(cause_of(error), is_certain=is_certain) from None

    @staticmethod
    def _respond(url: str, body: dict[str, Any], openly: bool) -> None:
        body |= {
            "response_type": "in_channel" if openly else "ephemeral",
            "replace_original": False,
        }
        status = (
            WebhookClient(url, timeout=15, retry_handlers=_retries()).send_dict(body).status_code
        )
        if status != 200:
            raise UndeliveredError(f"HTTP {status}", is_certain=status < 500)
