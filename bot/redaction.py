"""Takes passwords and mail recipients' tokens out of links, and changes nothing else."""

import re

_LINK = re.compile(r"://[^\s<>\"`]+")
_PASSWORD = re.compile(
    r"://[^\s/?#:\[\]<>\"'`]{0,256}:(?P<secret>[^\s/?#\[\]<>\"`]{1,2000})@(?=[\w\[])"
)
_CREDENTIALS = re.compile(r"(?<=://)\S*@")
_USER = re.compile(r"\A(\s*https?://)[^\s/?#]*@", re.IGNORECASE)

_TOKEN_NAME = (
    r"(?:(?:e?mail|unsub|unsubscribe|private|access|feed|rss)[_-]token"
    r"|email_source|notification_referrer_id)"
)
_TOKEN_PARAMETERS = re.compile(
    rf"(?P<start>\?|&(?:amp;)?){_TOKEN_NAME}=(?P<secret>[\w%=+/~-]+(?:\.[\w%=+/~-]+)*)"
    r"(?P<end>&(?:amp;)?)?",
    re.IGNORECASE,
)
# Mail gateways wrap a link in one of their own, and percent-encode it.
_ENCODED_TOKEN = re.compile(rf"(%(?:3F|26){_TOKEN_NAME}%3D)[\w-]+", re.IGNORECASE)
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
# Each match of the patterns above holds one of these, which are far quicker to look for.
_TOKEN_WORDS = ("token", "email_source", "notification", "unsub")
_REPLY_WORDS = ("reply", "unsub", "incoming")
_PLACEHOLDER = re.compile(r"\$[A-Z_]+|\$?\{.*\}|\$\(.*\)|%[sv]|\*+|\.{3}")


def redact(text: str) -> str:
    """Returns the text without the passwords and tokens in its links."""
    if "://" in text:
        if "@" in text:
            text = _PASSWORD.sub(_drop_password, text)
        if _may_hold(text, _TOKEN_WORDS):
            text = _LINK.sub(_drop_tokens, text)
    if ("@" in text or "%40" in text) and _may_hold(text, _REPLY_WORDS):
        text = _REPLY_TOKEN.sub(r"\1", text)
    return text


def redact_link(url: str) -> str:
    """Returns one link without secrets. A user name goes too, since it may be a token."""
    if "@" in url:
        url = _USER.sub(r"\1", url)
    return redact(url)


def without_credentials(text: str) -> str:
    """Removes the user and password from every address in an error's text."""
    return _CREDENTIALS.sub("", text)


def _may_hold(text: str, words: tuple[str, ...]) -> bool:
    # Patterns that ignore case also take a few letters from outside ASCII for "i", "k" and "s".
    if not text.isascii():
        return True
    return any(map(text.lower().__contains__, words))


def _drop_password(found: re.Match[str]) -> str:
    if _PLACEHOLDER.fullmatch(found["secret"]):
        return found[0]
    return "://"


def _drop_tokens(link: re.Match[str]) -> str:
    text = _UNSUBSCRIBE_TOKEN.sub("", link[0])
    text = _ENCODED_TOKEN.sub(r"\1", text)
    # A match takes the separator that the next one needs, so each pass removes every other one.
    while True:
        shorter = _TOKEN_PARAMETERS.sub(_drop_parameter, text)
        if shorter == text:
            return text
        text = shorter


def _drop_parameter(found: re.Match[str]) -> str:
    if _PLACEHOLDER.fullmatch(found["secret"]):
        return found[0]
    if found["end"]:
        return found["start"]
    return ""
