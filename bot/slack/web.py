"""Makes the clients that call Slack, and explains their failures."""

import http.client
import os
import ssl
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.http_retry import RateLimitErrorRetryHandler, RetryHandler

from bot import network
from bot.errors import PrecedentError
from bot.logs import redact
from bot.text.spans import printable

# The SDK raises UnicodeError on a reply that is not text, such as some proxies' block pages.
FAILURES = (SlackClientError, OSError, http.client.HTTPException, UnicodeError)

_TIMEOUT_SECONDS = 15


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
