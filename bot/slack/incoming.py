"""Recovers what a person typed from the markup in which Slack delivers it."""

import re

from bot import links

_MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_WANTS_HELP = re.compile(
    r"(?:help(?: me)?|usage|(?:hi|hello|hey|hiya|howdy|yo)(?: there| precedent| bot| all)?"
    r"|good (?:morning|afternoon|evening)|what can you do|how (?:do i use (?:you|this)"
    r"|does this work))?"
    r"[\s?!.,]*(?::[\w+-]+:\s*)*",
    re.IGNORECASE,
)
_THANKS = re.compile(r"(?:thanks|thank you|thx|ty|cheers)(?: a lot)?[\s!.]*(?::[\w+-]+:)?", re.I)


def typed_text(text: str, bot_user: str) -> str:
    """Returns the text on one line, without markup and without the bot's own mention."""

    def plain(markup: re.Match[str]) -> str:
        target, label = markup[1], markup[2]
        if target == f"@{bot_user}":
            return " "
        if target.startswith("#"):
            return "#" + (label or target[1:])
        if target.startswith(("@", "!")):
            return "@" + (label or target[1:]).lstrip("@")
        # Slack links whatever looks like a host, such as setup.py; a review's link is wanted whole.
        if not label or links.review_in(target):
            return target
        return label

    text = _MARKUP.sub(plain, text)
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return re.sub(r"^[,:]\s+", "", " ".join(text.split()))


def wants_help(text: str) -> bool:
    """Tells whether the text is empty, a greeting or a call for help."""
    return bool(_WANTS_HELP.fullmatch(text))


def is_thanks(text: str) -> bool:
    """Tells whether the text only says thanks."""
    return bool(_THANKS.fullmatch(text))
