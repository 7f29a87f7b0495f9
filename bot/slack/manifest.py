"""Describes the Slack app, in the manifest from which Slack creates it."""

import json
from typing import Any
from urllib.parse import quote

EVENTS_PATH = "/slack/events"
COMMAND = "/precedent"
SHORTCUT_NAME = "Ask Precedent"
# docs/access.md gives the reason for each.
SCOPES = [
    "commands",
    "chat:write",
    "im:history",
    "app_mentions:read",
    "users:read",
    "channels:read",
    "groups:read",
]


def manifest(public_url: str | None = None) -> dict[str, Any]:
    """Returns the manifest for Socket Mode, or for HTTP mode at the bot's public address."""
    command = {
        "command": COMMAND,
        "description": "Ask what reviewers said",
        "usage_hint": "error handling since 2024",
        "should_escape": True,
    }
    shortcut = {
        "type": "message",
        "name": SHORTCUT_NAME,
        "description": "What did reviewers say about this?",
        "callback_id": "ask_about_message",
    }
    request_url = {}
    if public_url:
        url = public_url.rstrip("/").removesuffix(EVENTS_PATH) + EVENTS_PATH
        command["url"] = url
        request_url["request_url"] = url
    return {
        "display_information": {
            "name": "Precedent",
            "description": "What reviewers said, in their own words",
        },
        "features": {
            "bot_user": {"display_name": "Precedent"},
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "slash_commands": [command],
            "shortcuts": [shortcut],
        },
        "oauth_config": {"scopes": {"bot": SCOPES}},
        "settings": {
            "socket_mode_enabled": not public_url,
            "token_rotation_enabled": False,
            "interactivity": {"is_enabled": True, **request_url},
            "event_subscriptions": {
                "bot_events": ["app_home_opened", "app_mention", "message.im"],
                **request_url,
            },
        },
    }


def creation_link(described: dict[str, Any]) -> str:
    """Returns the link that opens Slack's form for a new app, filled in with this manifest."""
    encoded = quote(json.dumps(described, separators=(",", ":")), safe="")
    return f"https://api.slack.com/apps?new_app=1&manifest_json={encoded}"
