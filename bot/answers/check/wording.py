"""Reads what a remark's opening names."""

import re

from bot.answers.check import code
from bot.answers.passages import USUAL_SIZE
from bot.text import word_lists
from bot.text.segments import split_segments, unfenced

# In backticks or bars, dotted, called, tagged, assigned, or in an identifier's spelling.
_WRITTEN_AS_CODE = re.compile(
    r"`[^`\n]+`|\|\w+\||\b\w\w+(?:[.:]:?\w\w+)+|\b\w+\(|[@.]\w+|\b\w+=\w*"
    r"|\b\w*(?:[^\W_]_|[a-z][A-Z])\w+|(?<=[a-z] )[A-Z]\w+"
)
_SIGN = re.compile(r"(?<![^\s`'\"(])(?:%[#+]?[a-zA-Z]|[+%\\]|[-+*/%&|^<>=!:]{2,3})(?![^\s`'\".,)])")
_LINK = re.compile(r"https?://[^\s#]+")
# This is the one request of which any language shows whether it has been met.
_DOCUMENTATION = re.compile(r"\b(?:\w*doc(?:string)?s?|document\w*|comments?)\b", re.IGNORECASE)
_READ = 1000


class Wording:
    """The opening of a remark, which is what a check shows of it."""

    def __init__(self, body: str) -> None:
        segments = split_segments(body[:_READ])
        prose = " ".join(each.text for each in segments if each.kind == "prose")
        prose = self._prose = _LINK.sub("", prose)[:USUAL_SIZE]
        self.example = "\n".join(
            unfenced(each.text) for each in segments if each.kind in ("code", "suggestion")
        )
        written = " ".join(_WRITTEN_AS_CODE.findall(prose))
        self.code_names = code.names_in(written) | set(_SIGN.findall(prose))
        self.words = code.names_in(prose) - word_lists.STOP_WORDS
        self.versions = code.versions_in(prose)
        self.is_question = "?" in _WRITTEN_AS_CODE.sub("", prose)
        self.speaks_of_documentation = bool(_DOCUMENTATION.search(prose))

    def has(self, text: str) -> bool:
        """Says whether it has this code, other than as a part of a word."""
        return bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", self._prose))
