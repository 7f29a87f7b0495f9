"""Checks the Slack side of an installation. Each check returns its finding or raises."""

from collections.abc import Iterable

from slack_sdk import WebClient

from bot.errors import PrecedentError
from bot.settings import Settings
from bot.slack.auth import Installation
from bot.slack.manifest import SCOPES
from bot.slack.socket_mode import check_socket
from bot.slack.web import FAILURES, cause_of, web_client

_ADD_SCOPES = "Add under OAuth & Permissions, then reinstall the app."


def check_scopes(installation: Installation) -> str:
    """Checks that the bot token has every scope of the manifest."""
    if installation.scopes is not None:
        missing = [scope for scope in SCOPES if scope not in installation.scopes]
        if missing:
            raise PrecedentError(f"{', '.join(missing)} missing. {_ADD_SCOPES}")
        return "all granted"
    try:
        installation.client.users_info(user=installation.bot_user)
    except FAILURES as error:
        if cause_of(error) == "missing_scope":
            raise PrecedentError(f"users:read missing. {_ADD_SCOPES}") from None
    return f"Slack does not list them here; the app needs {', '.join(SCOPES)}"


def check_transport(installation: Installation) -> str:
    """Checks that Slack's requests can arrive, as far as this machine can tell."""
    if not installation.app_token:
        return "HTTP mode; only a request can prove the signing secret, and `serve` logs a bad one"
    check_socket(installation)
    return "Socket Mode; a socket opens"


def check_channel(installation: Installation, channel: str) -> str:
    """Checks that the bot can list the members of a channel to which a project is limited."""
    _list_members(installation.client, channel)
    return f"the members of {channel}"


def channel_warnings(settings: Settings, channels: Iterable[str]) -> list[str]:
    """Returns a warning for each channel that the bot cannot see. Without a token, it has none."""
    warnings = []
    for channel in channels:
        try:
            if settings.slack_bot_token:
                token = settings.slack_bot_token.get_secret_value()
                _list_members(web_client(settings.slack_api_url, token), channel)
        except PrecedentError as error:
            warnings.append(f"In Slack, {error}")
    return warnings


def _list_members(client: WebClient, channel: str) -> None:
    try:
        client.conversations_members(channel=channel, limit=1)
    except FAILURES as error:
        raise PrecedentError(
            f"the members of {channel} cannot be listed ({cause_of(error)}), so they do not see "
            "the project. Check the ID, and invite the bot there."
        ) from None
