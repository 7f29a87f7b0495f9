"""Recovers what a person typed from the markup in which Slack delivers it."""

import re
from dataclasses import dataclass

from bot import links

_MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


@dataclass(frozen=True)
class Typed:
    """Holds a message's text, and the users whom it mentions there as @ID."""

    text: str
    mentioned: set[str]


def read_message(sent: str, bot_user: str) -> Typed:
    """Returns a message as it was typed."""
    targets = [markup[1] for markup in _MARKUP.finditer(sent)]
    mentioned = {target[1:] for target in targets if target.startswith("@")}
    return Typed(typed_text(sent, bot_user), mentioned - {bot_user})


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
