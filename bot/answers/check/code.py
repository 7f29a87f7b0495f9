"""Splits a line of code into tokens, in a way that serves for any language."""

import re

_TOKEN = re.compile(r"\w+|[^\w\s]")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_COMMENT = re.compile(r"(?://|/\*|(?:^|\s)#\s|^\s*\*\s|\"\"\"|<!--).*")
_TAG = re.compile(r"(?<![\w{])@\w+")
_CONSTRUCT = re.compile(r"[@.]?[^\W\d]\w+\(?")
_NAME = re.compile(r"[^\W\d]\w+")
_VARIABLE = re.compile(r"\b\w+(?=\s*(?:[,)\]]|:?=))")
_WIDTH, _COMPARED = 200, 120


def tokens_of(line: str) -> list[str]:
    """Returns a line's words and signs, in order."""
    return _TOKEN.findall(line)


def squeezed(line: str) -> str:
    """Returns what is left of a line however it is indented, spaced or quoted."""
    return "".join(line.split())[:_COMPARED].replace("'", '"')


def is_comment(line: str) -> bool:
    """Says whether a line is a comment or a docstring, or ends one."""
    return bool(_COMMENT.match(line.lstrip())) or line.rstrip().endswith("*/")


def names_in(text: str) -> set[str]:
    """Returns the words that could be identifiers."""
    return set(_NAME.findall(text))


def variables_in(line: str) -> set[str]:
    """Returns the names that a line passes as arguments or assigns to."""
    return set(_VARIABLE.findall(line))


def has_name(line: str) -> bool:
    """Says whether a line is more than brackets and signs."""
    return bool(_NAME.search(line))


def bare_code(line: str) -> str:
    """Empties a line's strings, and keeps of its comment only the tags, such as @since."""
    line = line[:_WIDTH]
    if '"""' not in line:
        line = _STRING.sub('""', line)
    return _COMMENT.sub(lambda comment: " " + " ".join(_TAG.findall(comment[0])), line)


def constructs_in(line: str) -> set[str]:
    """Returns the identifiers that a line uses. `open(`, `.open(` and `@open` all differ."""
    return set(_CONSTRUCT.findall(bare_code(line)))


def name_of(construct: str) -> str:
    """Returns a construct's identifier."""
    return construct.strip("@.(")


def is_call_or_tag(construct: str) -> bool:
    """Says whether a construct means the same in other files, as a variable's name does not."""
    return construct.startswith("@") or construct.endswith("(")


def language_of(path: str | None) -> str:
    """Returns a file's extension, which stands for its language. A header counts as its source."""
    name = (path or "").rpartition("/")[2]
    extension = name.rpartition(".")[2].lower()
    if extension in ("h", "hh", "hpp", "cc", "cpp", "cxx"):
        return "c"
    return extension
