"""Masks the secrets in a text, and takes passwords and personal tokens out of links."""

import re
from functools import lru_cache

from bot import limits
from bot.secret_patterns import find_secrets

MASK = "[secret]"

# A mask can uncover a secret that was joined to it, so a text that changed is read again.
_MOST_ROUNDS = 5


@lru_cache(maxsize=16)  # Comment after comment has the same title, description or hunk.
def redact(text: str) -> str:
    """Returns the text with `[secret]` for each secret. Its lines and their diff signs stay.

    The tokens that a mail server adds for one recipient are dropped, so that their links work.
    """
    fits = len(text) <= limits.BODY_CHARACTERS
    for _ in range(_MOST_ROUNDS):
        masked = _mask(_drop_tokens(text, _RECIPIENT_PARAMETER))
        if masked == text:
            break
        # A mask may be longer than its secret, and too long a body could not be read back.
        text = masked[: limits.BODY_CHARACTERS] if fits else masked
    return text


def redact_link(url: str) -> str:
    """Returns a link that still works, without its credentials. A user name may be a token too."""
    if "@" in url:
        url = _USER.sub(r"\1", url)
    return _drop_credentials(url)


def strip_links(text: str) -> str:
    """Drops passwords and personal tokens from links, masked or not. Stored hashes depend on it."""
    return _drop_credentials(text.replace(MASK, _MASK_AS_WORD)).replace(_MASK_AS_WORD, MASK)


def without_credentials(text: str) -> str:
    """Removes the user and password from every address in an error's text."""
    return _CREDENTIALS.sub("", text)


def _mask(text: str) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in find_secrets(text):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


# What is dropped from links.

_MASK_AS_WORD = "_a_masked_secret_"
_LINK = re.compile(r"://[^\s<>\"`]+")
_LINK_PASSWORD = re.compile(
    r"://[^\s/?#:\[\]<>\"'`]{0,256}:(?P<secret>[^\s/?#\[\]<>\"`]{1,2000})@(?=[\w\[])"
)
_CREDENTIALS = re.compile(r"(?<=://)\S*@")
_USER = re.compile(r"\A(\s*https?://)[^\s/?#]*@", re.IGNORECASE)

_RECIPIENT_NAME = r"(?:e?mail|unsub|unsubscribe)[_-]token|email_source|notification_referrer_id"
_PERSONAL_NAME = rf"{_RECIPIENT_NAME}|(?:private|access|feed|rss)[_-]token"
_RECIPIENT_PARAMETER, _PERSONAL_PARAMETER = (
    re.compile(
        rf"(?P<start>\?|&(?:amp;)?)(?:{name})=(?P<secret>[\w%=+/~-]+(?:\.[\w%=+/~-]+)*)"
        r"(?P<end>&(?:amp;)?)?",
        re.IGNORECASE,
    )
    for name in (_RECIPIENT_NAME, _PERSONAL_NAME)
)
# Mail gateways wrap a link in one of their own, and percent-encode it.
_ENCODED_TOKEN = re.compile(rf"(%(?:3F|26)(?:{_PERSONAL_NAME})%3D)[\w-]+", re.IGNORECASE)
_UNSUBSCRIBE_TOKEN = re.compile(
    r"(?:(?<=/notifications/unsubscribe)|(?<=/unsubscribe-auth)|(?<=/notifications/beacon)"
    r"|(?<=/sent_notifications))/[\w=%-]+(?:\.gif)?(?![\w=%-]|\.\w)"
    r"|(?:(?<=/unsubscribe)|(?<=/unsub))(?:/[\w=%-]{16,}(?![\w=%-]|\.\w)|/?\?\w+=[\w=%&;@+.-]*[\w=])",
    re.IGNORECASE,
)
# Whoever has such an address can answer or unsubscribe in the recipient's name.
_REPLY_TOKEN = re.compile(
    r"\b(reply|unsub|incoming)(?:\+|%2B)[\w-]{20,200}(?=@|%40)", re.IGNORECASE
)
# Each match of the patterns above has one of these, which are far quicker to look for.
_TOKEN_WORDS = ("token", "email_source", "notification", "unsub")
_REPLY_WORDS = ("reply", "unsub", "incoming")
_VARIABLE = re.compile(r"\$[A-Z_]+|\$?\{.*\}|\$\(.*\)|%[sv]|\*+|\.{3}")


def _drop_credentials(text: str) -> str:
    if "@" in text:
        text = _LINK_PASSWORD.sub(_drop_password, text)
    return _drop_tokens(text, _PERSONAL_PARAMETER)


def _drop_tokens(text: str, parameter: re.Pattern[str]) -> str:
    if "://" in text and _may_have(text, _TOKEN_WORDS):
        text = _LINK.sub(lambda link: _without_tokens(link[0], parameter), text)
    if ("@" in text or "%40" in text) and _may_have(text, _REPLY_WORDS):
        text = _REPLY_TOKEN.sub(r"\1", text)
    return text


def _may_have(text: str, words: tuple[str, ...]) -> bool:
    # Patterns that ignore case also take a few letters from outside ASCII for "i", "k" and "s".
    if not text.isascii():
        return True
    return any(map(text.lower().__contains__, words))


def _without_tokens(link: str, parameter: re.Pattern[str]) -> str:
    link = _ENCODED_TOKEN.sub(r"\1", _UNSUBSCRIBE_TOKEN.sub("", link))
    # A match takes the separator that the next one needs, so each pass removes every other one.
    while (shorter := parameter.sub(_drop_parameter, link)) != link:
        link = shorter
    return link


def _drop_password(found: re.Match[str]) -> str:
    return found[0] if _VARIABLE.fullmatch(found["secret"]) else "://"


def _drop_parameter(found: re.Match[str]) -> str:
    if _VARIABLE.fullmatch(found["secret"]):
        return found[0]
    return found["start"] if found["end"] else ""
