"""Sees to it that a link never shows one address and leads to another.

Every drawer that hides an address behind a label passes its links through here last, since
shortening a label can also make it mislead.
"""

import re
import unicodedata
from dataclasses import replace
from itertools import groupby

from bot.text.spans import Span, printable

# An address has too many spellings to list, so a reviewer's label must be made of these instead.
_PLAIN_WORDS = re.compile(
    r"""(?:[\w #!?,()<>*&+='"’“”…-]"""
    r"""|[.:;](?=[.:;]*[)"”…]*(?: |\Z))"""  # At the end of a word.
    r"|::(?=\w)|\.(?=\d+(?!\.?\w)))*"  # In std::span and in 6.2.
)
# Modifier letters count as letters, and some are drawn as a dot or a colon.
_MODIFIER_LETTER = "Lm"
# A title may name setup.py or version 1.2, so it takes more to make it an address.
_ADDRESS_IN_TITLE = re.compile(
    r"://|www\.|\w@[\w-]+\.[^\W\d]|\w\.[^\W\d]{2,}/|\w\.(?:com|org|net|io|dev|edu|gov)\b", re.I
)
_SITE = re.compile(r"https?://([^/?#]*)", re.IGNORECASE)
_SCHEME = re.compile(r"\A(?:https?://|mailto:)", re.IGNORECASE)
_PUNCTUATION = "(\"'“’”.,;:!?)"


def honest_links(spans: list[Span]) -> list[Span]:
    """Returns a person's words. A label that could pass for another address is followed by its own.

    Such a label is then no link itself.
    """
    runs = [(url, list(run)) for url, run in groupby(spans, lambda span: span.url)]
    text = "".join(span.text for span in spans)
    shown: list[Span] = []
    end = 0
    for url, run in runs:
        start, end = end, end + sum(len(span.text) for span in run)
        if not url or _is_honest(text[start:end], _whole_words(text, start, end), url):
            shown += run
            continue
        address = Span(url, None if _has_login(url) else url)
        if is_start_of(text[start:end], url):
            shown.append(address)
        else:
            shown += [*(replace(span, url=None) for span in run), Span(" ("), address, Span(")")]
    return shown


def titled_link(title: str, url: str | None) -> list[Span]:
    """Returns a link under a review's title or a person's name, unless that shows an address."""
    letters = unicodedata.normalize("NFKC", title).replace("。", ".")
    visible = "".join(each for each in letters if unicodedata.category(each) not in ("Cf", "Mn"))
    if url and title != url and _ADDRESS_IN_TITLE.search(visible):
        return [Span(f"{title} ("), Span("link", url), Span(")")]
    if url and not printable(visible):
        return [Span("link", url)]
    return [Span(title, url)]


def is_start_of(label: str, url: str) -> bool:
    """Tells whether a label is the address itself, perhaps cut short."""
    return bool(_SCHEME.match(label)) and url.startswith(label.rstrip("…"))


def _is_honest(label: str, words: str, url: str) -> bool:
    if _has_login(url):
        return False
    if is_start_of(label, url):
        site = _SITE.match(url)
        return label == url or (site is not None and len(label.rstrip("…")) > site.end())
    if words.strip(_PUNCTUATION).rstrip("/") == _SCHEME.sub("", url).rstrip("/"):
        return True
    has_modifier = any(unicodedata.category(each) == _MODIFIER_LETTER for each in words)
    return bool(_PLAIN_WORDS.fullmatch(words)) and not has_modifier


def _has_login(url: str) -> bool:
    """Tells whether a name stands before the host, where it passes for the host."""
    site = _SITE.match(url)
    return site is not None and "@" in site[1]


def _whole_words(text: str, start: int, end: int) -> str:
    """Returns a label with the text that touches it, which a reader takes for part of it."""
    before, after = re.split("[ \n]", text[:start])[-1], re.split("[ \n]", text[end:])[0]
    return (before + text[start:end] + after).replace("\n", " ")
