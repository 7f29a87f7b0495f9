"""Reads the words of a Slack message, as they were typed."""

import html
import re
from collections.abc import Iterator
from typing import Any

from bot import links

_MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_CONTROLS = ("actions", "button", "context")


def sent_text(message: dict[str, Any]) -> str:
    """Returns a message's marked-up text. A bot often has its words in blocks or attachments."""
    if (message.get("text") or "").strip():
        return str(message["text"])
    parts = list(_texts_in(message.get("blocks")))
    for attachment in message.get("attachments") or []:
        own = [
            attachment.get("title"),
            attachment.get("text"),
            *_texts_in(attachment.get("blocks")),
        ]
        parts += list(filter(None, own)) or [attachment.get("fallback") or ""]
    return "\n".join(parts)


def _texts_in(node: object) -> Iterator[str]:
    if isinstance(node, list):
        for child in node:
            yield from _texts_in(child)
    elif isinstance(node, dict) and node.get("type") not in _CONTROLS:
        text = node.get("text") or (node.get("type") == "link" and node.get("url"))
        if not isinstance(text, str):
            yield from _texts_in(list(node.values()))
        else:
            yield text if node.get("type") == "mrkdwn" else html.escape(text, quote=False)


def mentions_in(text: str) -> set[str]:
    """Returns the users that a marked-up text mentions."""
    return {markup[1][1:] for markup in _MARKUP.finditer(text) if markup[1].startswith("@")}


def typed_text(text: str, bot_user: str) -> str:
    """Returns the text without markup and without the bot's own mention. Its lines stay."""

    def plain(markup: re.Match[str]) -> str:
        target, label = markup[1], markup[2]
        if target == f"@{bot_user}":
            return ""
        if target.startswith("@"):
            return target
        if target.startswith("#"):
            return "#" + (label or target[1:])
        if target.startswith("!"):
            return "@" + (label or target[1:]).lstrip("@")
        # Slack links whatever looks like a host, such as setup.py; a review's link is wanted whole.
        if not label or links.review_in(target):
            return target
        return label

    text = _MARKUP.sub(plain, text)
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return re.sub(r"^[,:]\s+", "", text.strip())
