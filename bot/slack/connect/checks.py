"""Checks the Slack side of an installation, and the channels that a command names."""

from collections.abc import Iterable, Sequence

from slack_sdk import WebClient

from bot import models
from bot.errors import NotFoundError, PrecedentError, UsageError
from bot.settings import Settings
from bot.slack.connect.client import FAILURES, PAGE_LIMIT, Installation, cause_of, web_client
from bot.slack.connect.socket_mode import check_socket
from bot.slack.manifest import SCOPES
from bot.text.spans import printable

_WHERE_THE_ID_IS = "Slack shows a channel's ID, such as C012AB3CD, at the foot of its details."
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
    """Checks that the bot can see who is in a channel to which a project is limited."""
    warning = _open_to_join(installation.client, channel)
    return f"WARNING: {warning}" if warning else f"the members of {channel}"


def resolve_channels(settings: Settings, names: Sequence[str]) -> list[str]:
    """Returns the ID of each channel, which is given by its ID or as #name.

    Only a name needs Slack. Raises PrecedentError if one cannot be looked up.
    """
    wanted = {name: name.removeprefix("#").lower() for name in names if not _is_id(name)}
    if not wanted:
        return list(names)
    client = _client_if_set(settings)
    if client is None:
        raise UsageError(
            f"{next(iter(wanted))} is not a channel ID, and a name can be looked up only with "
            f"SLACK_BOT_TOKEN. {_WHERE_THE_ID_IS}"
        )
    found = {given: _find_channel(client, name) for given, name in wanted.items()}
    return [found.get(name, name) for name in names]


def channel_warnings(settings: Settings, channels: Iterable[str]) -> list[str]:
    """Warns of each channel that the bot cannot see or anybody may join. It needs a token."""
    warnings = []
    for channel in channels:
        try:
            client = _client_if_set(settings)
            warnings.append(client and _open_to_join(client, channel))
        except PrecedentError as error:
            warnings.append(str(error))
    return [f"In Slack, {warning}" for warning in warnings if warning]


def _is_id(name: str) -> bool:
    try:
        models.check_channel(name)
    except UsageError:
        return False
    return True


def _client_if_set(settings: Settings) -> WebClient | None:
    if not settings.slack_bot_token:
        return None
    return web_client(settings.slack_api_url, settings.slack_bot_token.get_secret_value())


def _find_channel(client: WebClient, name: str) -> str:
    # The bot's own channels are few, and they include every private one that it can see.
    listings = [
        (client.users_conversations, "public_channel,private_channel"),
        (client.conversations_list, "public_channel"),
    ]
    reason = "the bot sees no channel of that name"
    try:
        for listing, types in listings:
            for page in listing(types=types, exclude_archived=True, limit=PAGE_LIMIT):
                for channel in page["channels"]:
                    if channel.get("name") == name:
                        return str(channel["id"])
    except FAILURES as error:
        reason = cause_of(error)
    raise NotFoundError(
        f"Cannot find #{name} in Slack ({reason}). Check the name and invite the bot there, or "
        f"give the ID. {_WHERE_THE_ID_IS}"
    )


def _open_to_join(client: WebClient, channel: str) -> str | None:
    """Returns a warning if anybody may join. Raises PrecedentError if the bot cannot tell."""
    try:
        described = client.conversations_info(channel=channel)["channel"]
    except FAILURES as error:
        raise PrecedentError(
            f"the members of {channel} cannot be listed ({cause_of(error)}), so they do not see "
            "the project. Check the ID, and invite the bot there."
        ) from None
    if described.get("is_private"):
        return None
    name = f"#{printable(described['name'])} ({channel})" if described.get("name") else channel
    return (
        f"{name} is a public channel: anybody in the workspace may join it, and then sees the "
        "project. Name a private channel to keep people out."
    )
