"""Splits English prose, which may have Markdown and code in it, into sentences."""

import re
from itertools import pairwise

# What ends no sentence comes first, and is passed over.
_ENDS = re.compile(
    r"""
    (?=[`\[.?!…\n\dEeIiVvCc]) (?:                               # For speed.
      ```.*?(?:```|\Z) | `[^`\n]*` | \[[^\[\]\n]*\]\(           # Code, and a link's text.
    | \b(?i:e\.g|i\.e|etc|vs|cf)\. | ^\d\.                      # An abbreviation, a list's number.
    | (?<!\S)\?(?:\?|(?=[ ]+[a-z\d]))                           # The operators ? and ??.
    | (?P<sure> [.?!][)"'*]*\s++(?=[^a-z]) | \n(?=[ \t]*(?:[-*+]|\d+\.)[ ]) )
    | (?P<likely> [.?!…]\s+ )
    )
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


def split_sentences(text: str, *, only_if_sure: bool = False) -> list[str]:
    """Returns the sentences, each with the space after it, so that joined they are the text.

    With `only_if_sure`, no sentence starts in lower case: "approx. one" is then never cut in two.
    """
    kinds = ["sure"] if only_if_sure else ["sure", "likely"]
    ends = [found.end() for found in _ENDS.finditer(text) if found.lastgroup in kinds]
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)])]
