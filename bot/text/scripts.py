"""Knows writing systems: which leave no space between words, and which signs are mere accents."""

import re
import unicodedata

# Each of these is the inside of a character class.
HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
HIRAGANA = "\u3041-\u3096\u309d\u309e"
KATAKANA = "\u30a1-\u30fa\u30fc-\u30fe\uff66-\uff9f"
HANGUL = "\uac00-\ud7a3"  # It has spaces, but a word runs into its particles.
# With Lao, Myanmar and Khmer, which are written alike.
THAI = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3"
UNSPACED = HAN + HIRAGANA + KATAKANA + HANGUL + THAI
MARKS = "\u3099\u309a\uff9e\uff9f" + "".join(
    each for each in map(chr, range(0x300, 0x1E00)) if unicodedata.category(each) in ("Mn", "Mc")
)
FULL_STOPS = "。！？｡؟।"
COMMAS = "、，；：､،"

_UNSPACED = re.compile(f"[{UNSPACED}]")
# Those of Latin, Greek and Cyrillic, and the optional vowels of Hebrew and Arabic.
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670]")
# Unicode does not take these letters apart.
_STROKES = str.maketrans("łŁøØđĐðÐħĦı", "lLoOdDdDhHi") | str.maketrans(
    {"ß": "ss", "ẞ": "SS", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
)


def is_unspaced(text: str) -> bool:
    """Returns whether a text begins in a script whose words cannot be told by spaces."""
    return bool(_UNSPACED.match(text))


def without_accents(text: str) -> str:
    """Returns a text in one Unicode form, as it is typed on a keyboard that has no accents."""
    if text.isascii():
        return text
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).translate(_STROKES)


def folded(text: str) -> str:
    """Returns a text in lower case and without accents."""
    return without_accents(text).casefold()
