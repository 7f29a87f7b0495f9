"""Splits a line of code into constructs, in a way that serves for any language."""

import re
from collections.abc import Container, Iterable, KeysView
from functools import lru_cache
from itertools import pairwise

# A token, or two neighbouring tokens. The tokens `open`, `open(`, `.open(` and `open=` all differ.
Construct = tuple[str, ...]

STRING = "<string>"
_START, _END, _COMMENT = "<start>", "<end>", "<comment>"

_COMMENT_SIGN = r"""//|/\*|(?<!\S)\#(?!\S)|^\*(?!\S)|^\*/|\"\"\"|<!--"""
_TOKEN = re.compile(
    rf"""
      (?P<comment>(?:{_COMMENT_SIGN}).*)
    | (?P<string>(?P<quote>[a-z]?["'])(?:(?<=")(?:[^"\\]|\\.)*"|(?<=')(?:[^'\\]|\\.)*'))
    | [@.#]?\w+(?:\(|=(?!=))? | [-+*/%&|^<>=!:]+ | \S
    """,
    re.VERBOSE,
)
_OPENS_COMMENT = re.compile(_COMMENT_SIGN)
_TAG = re.compile(r"(?<![\w{])@\w+")
_PLACEHOLDER = re.compile(r"%[#+]?[a-zA-Z]\b")
_NAME = re.compile(r"[^\W\d]\w+")
_VARIABLE = re.compile(r"\b[a-z_]\w*(?=[:,.;)\]]| :?=|$)")
_SPELLINGS = {
    "<__name>": "__",
    "<_name>": "_",
    "<NAME>": r"[A-Z\d_]+$",
    "<Name>": "[A-Z]",
    "<name>": "",
}
_OPERATORS = {*"+-/%|^"}
_ANYWHERE = {*"()[]{},;:.=*&<>", "::", "->", ":=", "</", STRING, _START, _END, *_SPELLINGS}
_TEST = re.compile(r"(?<![a-zA-Z])(?i:(?:tests?|testdata|specs?)(?![a-z]))|Test(?:s|(?![a-z]))")
_USUAL_WIDTHS = (120, 100, 80)
_NUMBER = re.compile(r"\b\d+(?:\.\d+)+\b|\b\d{4}\b")
_WIDTH, _COMPARED = 200, 120


def constructs_in(line: str, number: int | None, following: str = "") -> KeysView[Construct]:
    """Returns a line's tokens, then their pairs. Of strings and comments only the form counts."""
    tokens, forms = [], []
    for match in _TOKEN.finditer(line.strip()[:_WIDTH]):
        if match["comment"]:
            tokens += [_COMMENT, *_TAG.findall(match[0])]
            if match[0][-1].isalnum() and not is_comment(following):
                forms.append("<comment ending in a word>")
        elif match["string"]:
            tokens.append(STRING)
            forms += [f"<quoted by {match['quote']}>", *_PLACEHOLDER.findall(match[0])]
        else:
            tokens.append(match[0])
    width = len(line.rstrip().expandtabs(4))
    forms += [f"<wider than {limit}>" for limit in _USUAL_WIDTHS if width > limit]
    if number == 1:
        forms.append("<first line>")
    spelt = [(left, kind) for left, right in pairwise(tokens) if (kind := _spelling(right))]
    pairs = pairwise([_START, *tokens, _END])
    return dict.fromkeys([*zip(tokens), *zip(forms), *pairs, *spelt]).keys()


@lru_cache(maxsize=10_000)
def _spelling(token: str) -> str | None:
    """Tells `def Name(` from `def __name__(`. Many languages' rules go by that."""
    name = name_of(token)
    if token in _OPERATORS:
        return "<operator>"
    if not _NAME.fullmatch(name):
        return None
    return next(kind for kind, start in _SPELLINGS.items() if re.match(start, name))


def is_placeholder(token: str) -> bool:
    """Says whether a token stands for a kind of thing, as <string> does."""
    return token.startswith("<") and token.endswith(">") and len(token) > 2


def spellings_after(word: str, constructs: Container[Construct]) -> set[str]:
    """Returns which operators follow a word, and how the names that do are spelt."""
    return {kind for kind in (*_SPELLINGS, *_OPERATORS) if (word, kind) in constructs}


def keywords_before(word: str, constructs: Iterable[Construct]) -> set[str]:
    """Returns the words right before a word. An empty one stands for any sign, or the start."""
    before = {each[0] for each in constructs if each[1:] == (word,)}
    return {token if is_bare_word(token) else "" for token in before}


def is_call_or_tag(token: str) -> bool:
    """Says whether a token is a call, a call's keyword or a tag."""
    return bool(names_in(token)) and (token.endswith(("(", "=")) or token.startswith("@"))


def can_draw_a_remark(construct: Construct, words: set[str]) -> bool:
    """Says whether a construct is more than punctuation and variables, for a remark of these words.

    A word that opens its line is taken for a keyword.
    """
    return any(
        token in words or construct[0] == _START if is_bare_word(token) else token not in _ANYWHERE
        for token in construct
    )


def is_punctuation(construct: Construct) -> bool:
    """Says whether a construct is a lone sign of those that any line may have."""
    return len(construct) == 1 and construct[0] in _ANYWHERE


def is_phrase(construct: Construct) -> bool:
    """Says whether a first token changes what the second means, as in `os.Stat(` and `"" %`."""
    first, last = construct[0], construct[-1]
    is_plain_call = last.endswith("(") and not last.startswith(".")
    return len(construct) == 2 and not is_plain_call and (first == STRING or first.isidentifier())


def is_telling(construct: Construct) -> bool:
    """Says whether a construct is a call, an attribute, a type or a tag."""
    token, *others = construct
    return not (others or is_placeholder(token) or is_bare_word(token)) and bool(names_in(token))


def name_of(token: str) -> str:
    """Returns a token as a remark would write it."""
    return token.strip("@.#(=") if _NAME.search(token) else token


def is_bare_word(token: str) -> bool:
    """Says whether a token is a keyword or a variable, and no call, attribute, type or tag."""
    return token.isidentifier() and token.lstrip("_")[:1].islower()


def names_in(text: str) -> set[str]:
    """Returns the words that could be identifiers."""
    return set(_NAME.findall(text))


def without_variables(text: str) -> str:
    """Leaves of some lines their comments, keywords, calls and the calls' keywords."""
    return "\n".join(
        line if is_comment(line) else _VARIABLE.sub("", line) for line in text.split("\n")
    )


def versions_in(text: str) -> set[str]:
    """Returns the numbers that could be versions or years."""
    return set(_NUMBER.findall(text))


def tags_in(text: str) -> set[str]:
    """Returns the annotations, decorators and the like."""
    return set(_TAG.findall(text))


def squeezed(line: str) -> str:
    """Returns what is left of a line however it is indented, spaced or quoted."""
    return "".join(line.split())[:_COMPARED].replace("'", '"')


def is_comment(line: str) -> bool:
    """Says whether a line is a comment or a docstring, or ends one."""
    return bool(_OPENS_COMMENT.match(line.lstrip())) or line.rstrip().endswith("*/")


def is_comment_or_tag(line: str) -> bool:
    """Says whether a line belongs to the code below it."""
    return is_comment(line) or line.lstrip()[:1] in ("@", "")


def is_test(path: str | None) -> bool:
    """Says whether a path is that of a test."""
    return bool(_TEST.search(path or ""))


def language_of(path: str | None) -> str:
    """Returns a file's extension, which stands for its language. A header counts as its source."""
    name = (path or "").rpartition("/")[2]
    extension = name.rpartition(".")[2].lower()
    if extension in ("h", "hh", "hpp", "cc", "cpp", "cxx"):
        return "c"
    return extension
