"""Makes the clients that call Slack, signs in, and explains their failures."""

import http.client
import os
import ssl
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from pydantic import SecretStr
from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.http_retry import RateLimitErrorRetryHandler, RetryHandler

from bot import network
from bot.errors import PrecedentError
from bot.logs import redact
from bot.settings import Settings
from bot.text.spans import printable

# The SDK raises UnicodeError on a reply that is not text, such as some proxies' block pages.
FAILURES = (SlackClientError, OSError, http.client.HTTPException, UnicodeError)
PAGE_LIMIT = 999  # The most items that every listing gives on one page.

_TIMEOUT_SECONDS = 15
_TOKEN_ERRORS = {
    "account_inactive",
    "invalid_auth",
    "missing_scope",
    "no_permission",
    "not_allowed_token_type",
    "not_authed",
    "token_expired",
    "token_revoked",
}


@dataclass(frozen=True)
class _TokenKind:
    """One of the two tokens, for error messages."""

    setting: str
    prefix: str
    found_at: str


_BOT_TOKEN = _TokenKind("SLACK_BOT_TOKEN", "xoxb-", "the app's OAuth & Permissions page")
_APP_TOKEN = _TokenKind(
    "SLACK_APP_TOKEN", "xapp-", "the app's Basic Information page (with connections:write)"
)


@dataclass(frozen=True)
class Installation:
    """A signed-in client, and what Slack says of the app's installation."""

    client: WebClient
    app_token: str | None = field(repr=False)  # None in HTTP mode.
    bot_user: str
    name: str
    workspace: str | None  # None if the app is installed for a whole organisation.
    organisation: str | None  # Only on Enterprise Grid.
    scopes: list[str] | None  # None if Slack does not list them.


def sign_in(settings: Settings) -> Installation:
    """Checks every token that serving needs. Raises PrecedentError if one does not work."""
    installation = sign_in_bot(settings)
    if settings.slack_app_token or not settings.slack_signing_secret:
        app_token = _read_token(settings.slack_app_token, _APP_TOKEN)
        installation = replace(installation, app_token=app_token)
        request_socket_url(installation)
    return installation


def sign_in_bot(settings: Settings) -> Installation:
    """Checks the bot's token alone."""
    bot_token = _read_token(settings.slack_bot_token, _BOT_TOKEN)
    client = web_client(settings.slack_api_url, bot_token)
    try:
        reply = client.auth_test()
    except FAILURES as error:
        raise _explain(error, client, _BOT_TOKEN) from None

    workspace, organisation = reply.get("team_id"), reply.get("enterprise_id")
    if reply.get("is_enterprise_install") or workspace == organisation:
        workspace = None
    if not (reply.get("user_id") and (workspace or organisation)):
        raise PrecedentError("Slack did not say where the app is installed. Check SLACK_API_URL.")
    scopes = None
    for header, value in reply.headers.items():
        if header.lower() == "x-oauth-scopes" and value:
            scopes = [scope.strip() for scope in value.split(",")]
    return Installation(
        client=client,
        app_token=None,
        bot_user=reply["user_id"],
        name=str(reply.get("team") or workspace or organisation),
        workspace=workspace,
        organisation=organisation,
        scopes=scopes,
    )


def request_socket_url(installation: Installation) -> str:
    """Asks Slack for the address of a new socket, which also proves the app-level token."""
    client = installation.client
    try:
        return str(client.apps_connections_open(app_token=installation.app_token or "")["url"])
    except FAILURES as error:
        raise _explain(error, client, _APP_TOKEN) from None


def web_client(api_url: str, token: str) -> WebClient:
    """Returns a client of the Web API that uses the machine's certificates and proxy."""
    client = WebClient(
        token,
        f"{api_url}/",
        timeout=_TIMEOUT_SECONDS,
        ssl=network.ssl_context(),
        retry_handlers=_retry_handlers(),
    )
    client.proxy = _proxy_for_urllib(api_url)
    return client


def webhook_client(response_url: str, context: ssl.SSLContext | None) -> WebhookClient:
    """Returns a client that posts to one response_url."""
    client = WebhookClient(
        response_url, timeout=_TIMEOUT_SECONDS, ssl=context, retry_handlers=_retry_handlers()
    )
    client.proxy = _proxy_for_urllib(response_url)
    return client


def proxy_url(url: str) -> str | None:
    """Returns the proxy for an address. The SDK's own choice would ignore NO_PROXY."""
    proxy = network.proxy_for(url)
    if proxy is None:
        return None
    if not proxy.url.startswith("socks"):
        return proxy.url
    if proxy.variable == "ALL_PROXY":
        return None  # It is meant for the programs that speak SOCKS.
    raise PrecedentError(
        f"{proxy.variable} names a SOCKS proxy, which Slack's library cannot use. "
        "Name an HTTP proxy, or list slack.com in NO_PROXY."
    )


def cause_of(error: Exception) -> str:
    """Returns Slack's code for a failure. The exception's own text may quote the whole request."""
    if not isinstance(error, SlackApiError):
        return redact(str(getattr(error, "reason", None) or type(error).__name__))
    data = getattr(error.response, "data", None)
    if isinstance(data, dict) and str(data.get("error", "")).isidentifier():
        return printable(str(data["error"]))[:80]
    return f"HTTP {getattr(error.response, 'status_code', 'error')}, not a reply of Slack's API"


def _read_token(token: SecretStr | None, kind: _TokenKind) -> str:
    remedy = f"Copy it from {kind.found_at} into .env; `precedent manifest` shows how."
    if not token:
        raise PrecedentError(f"{kind.setting} is not set. {remedy}")
    text = token.get_secret_value()
    if text.startswith(("xoxe.", "xoxe-")):
        raise PrecedentError(
            f"{kind.setting} is a rotating token, which lasts 12 hours, and Precedent does not "
            "support token rotation. Create an app without it, from `precedent manifest`."
        )
    if not text.startswith(kind.prefix):
        raise PrecedentError(f"{kind.setting} does not start with {kind.prefix}. {remedy}")
    return text


def _explain(error: Exception, client: WebClient, kind: _TokenKind) -> PrecedentError:
    cause = cause_of(error)
    if cause in _TOKEN_ERRORS:
        return PrecedentError(
            f"Slack refused {kind.setting} ({cause}). Copy it again from {kind.found_at}."
        )
    if network.is_certificate_error(error):
        return PrecedentError(network.describe_failure(client.base_url, error))
    route = "Slack"
    if client.proxy:
        route += f" through {network.proxy_for(client.base_url)}"
    if isinstance(error, SlackApiError):
        return PrecedentError(
            f"Cannot sign in to {route} ({cause}). Try again, and check the network and "
            "SLACK_API_URL if it lasts."
        )
    return PrecedentError(f"Cannot reach {route} ({cause}). Check the network and SLACK_API_URL.")


def _retry_handlers() -> list[RetryHandler]:
    # The SDK's default also repeats a request whose connection broke, which could post twice.
    return [RateLimitErrorRetryHandler(max_retry_count=5)]


def _proxy_for_urllib(url: str) -> str | None:
    proxy = proxy_url(url)
    address, variables = urlsplit(url), getproxies()
    if proxy is None and address.scheme in variables and not proxy_bypass(address.netloc):
        # Given no proxy, urllib looks for one, and it knows no range or "*." in NO_PROXY.
        os.environ["no_proxy"] = f"{variables.get('no', '')},{address.netloc}"
    return proxy
