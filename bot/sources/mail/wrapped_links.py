"""Restores the links that a company's mail gateway has wrapped in its own."""

import base64
import html
import re
import string
from collections.abc import Callable
from functools import partial
from itertools import islice
from urllib.parse import unquote

from bot.sources.results import UnreadableError

_BASE64 = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"
_MOST_LAYERS = 5
# These keep the link on their own server.
_OPAQUE = re.compile(
    r"https?://(?:[\w-]+\.)*(?:mimecast(?:protect)?\.com|hornetsecurity\.com|inky\.com)/", re.I
)


def _parameter(name: str, link: str) -> str:
    found = re.search(rf"[?&]{name}=([^&]*)", link)
    return unquote(found[1]) if found else ""


def _from_base64(text: str) -> str:
    return base64.urlsafe_b64decode(text + "==").decode()


def _proofpoint_2(link: str) -> str:
    return unquote(_parameter("u", link).replace("-", "%").replace("_", "/"))


def _proofpoint_3(link: str) -> str:
    """Each `*` stands for a byte of the list behind the link, and `**` for a run of them."""
    inner, _, rest = link.partition("/v3/__")[2].rpartition("__;")
    taken = iter(_from_base64(rest.partition("!")[0]).encode())

    def restore(mark: re.Match[bytes]) -> bytes:
        count = _BASE64.index(mark[1].decode()) + 2 if mark[1] else 1
        return bytes(islice(taken, count))

    restored = re.sub(rb"\*(?:\*([\w-]))?", restore, inner.encode()).decode()
    return re.sub(r"\A(https?:/)(?!/)", r"\1/", restored)


def _check_point(link: str) -> str:
    return link.partition("___")[2].rpartition("___")[0]


_GATEWAYS: dict[str, Callable[[str], str]] = {
    r"safelinks\.protection\.(?:outlook\.(?:com|cn)|office365\.us)/": partial(_parameter, "url"),
    r"urldefense(?:\.proofpoint)?\.(?:com|us)/v1/": partial(_parameter, "u"),
    r"urldefense(?:\.proofpoint)?\.(?:com|us)/v2/": _proofpoint_2,
    r"urldefense(?:\.proofpoint)?\.(?:com|us)/v3/": _proofpoint_3,
    r"linkprotect\.cudasvc\.com/": partial(_parameter, "a"),
    r"secure-web\.cisco\.com/": lambda link: unquote(link.rpartition("/")[2]),
    r"trendmicro\.com(?::443)?/wis/clicktime/": partial(_parameter, "url"),
    r"protection\.sophos\.com[/?]": lambda link: _from_base64(_parameter("u", link)),
    r"(?:protect2?\.fireeye|clicktime\.symantec)\.com/": partial(_parameter, "u"),
    r"scanmail\.trustwave\.com/": partial(_parameter, "u"),
    r"(?:protect\.checkpoint\.com|url\.avanan\.click)/v2/___": _check_point,
    r"google\.com/url\?": partial(_parameter, "q"),
}
_WRAPPED = re.compile(
    rf"https?://(?:[\w-]{{1,63}}\.){{0,4}}(?:{'|'.join(f'({host})' for host in _GATEWAYS)})"
    r"""(?:[^\s<>"'()\[\]]|\([^\s<>"()]*\))*(?<![.,:;?!])""",
    re.IGNORECASE,
)
_DECODERS = list(_GATEWAYS.values())


def unwrap(text: str) -> str:
    """Returns a text with its links as they were written."""
    return _WRAPPED.sub(lambda found: _original(found[0]), text)


def unwrap_html(page: str) -> str:
    """Returns an HTML part with its links as they were written."""
    return _WRAPPED.sub(lambda found: html.escape(_original(found[0].replace("&amp;", "&"))), page)


def check_is_plain(link: str) -> None:
    """Refuses a mail that needs this link, if a gateway has replaced it for good."""
    if _OPAQUE.match(link.strip()) or _WRAPPED.match(link.strip()):
        raise UnreadableError("has lost its review's link to a mail gateway")


def _original(link: str) -> str:
    for _ in range(_MOST_LAYERS):
        found = _WRAPPED.match(link)
        if not found or not found.lastindex:
            break
        try:
            inner = _DECODERS[found.lastindex - 1](link)
        except ValueError:
            break
        if not re.fullmatch(r"https?://[^\s\0-\x1f]+", inner):
            break
        link = inner
    return link
