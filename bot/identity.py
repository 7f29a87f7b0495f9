"""The keys and hashes by which people, words and comments are recognised again.

They are stored, also for what was forgotten, so a change to any of them needs a migration.
"""

import hashlib
import re
import unicodedata
from functools import lru_cache

from bot.redaction import strip_links

DERIVED_ID_PREFIX = "m-"

_DERIVED_ID = re.compile(DERIVED_ID_PREFIX + r"[0-9a-f]{16}")
_QUOTED_LINE = re.compile(r"^[ \t]*>.*", re.MULTILINE)
_REVISION_LINK = re.compile(r"/D\d+/?\Z")
# What Phabricator's mail writes otherwise than its API: links, the names of objects and of
# attached files, the numbers in a list, and the language of a block of code.
_REWRITTEN = re.compile(
    r"\bF\d+: [^<\n]{1,255}<|https?://[^\s<>)]+|\b[DFMPT]\d+(?:#\d+)?\b|^ *\d+\. |^ *```.*",
    re.MULTILINE,
)


def digest(*parts: object) -> str:
    """Returns a hash of the parts, as 16 hexadecimal digits."""
    return hashlib.sha256("\x1f".join(map(str, parts)).encode()).hexdigest()[:16]


def fold(text: str) -> str:
    """Returns one spelling for all letter cases and encodings of accents."""
    return unicodedata.normalize("NFC", text).casefold()


@lru_cache(maxsize=4096)
def person_key(name: str) -> str:
    """Returns the same key for "Quell, Ana", "ana quell" and "Ana  Quell"."""
    family, _, given = fold(name).strip("@ ").partition(",")
    return " ".join(f"{given} {family}".replace(",", " ").split())


def speaker_key(name: str) -> str:
    """Returns a name's words in one order. Beside a review and a wording, that tells who spoke."""
    return " ".join(sorted(person_key(name).split()))


def speaker_digest(name: str | None) -> str:
    """Returns a hash that recognises a speaker without keeping their name."""
    return digest(speaker_key(name or ""))


def normalized_body(body: str) -> str:
    """Returns a comment's own words, whatever its wrapping, quotations and links' passwords."""
    return own_words(strip_links(body))


def own_words(body: str) -> str:
    """Returns a comment's words without its quotations, parted by single spaces."""
    own = _QUOTED_LINE.sub("", body).strip() or body
    return " ".join(re.findall(r"\w+|[^\w\s>]", fold(own)))


def is_phabricators(review_url: str | None) -> bool:
    """Tells whether a review is a revision, whose comments are marked up otherwise in mail."""
    return bool(_REVISION_LINK.search(review_url or ""))


def shared_words(body: str, review_url: str | None) -> str:
    """Returns those of a comment's words on which its forge's mail and API agree."""
    if not is_phabricators(review_url):
        return normalized_body(body)
    return " ".join(
        re.findall(r"[^\W_]+", normalized_body(_REWRITTEN.sub(" ", body)))
    ) or normalized_body(body)


def derive_id(review_key: str, author: str, body: str, path: str | None, place: int | str) -> str:
    """Makes an id for a comment whose source gave none. `place` is its line or that line's code."""
    return DERIVED_ID_PREFIX + digest(
        review_key, speaker_key(author), normalized_body(body), path, strip_links(str(place))
    )


def is_derived_id(comment_id: str) -> bool:
    """Tells a derived id by its form, so that it stays derived through an export."""
    return bool(_DERIVED_ID.fullmatch(comment_id))
