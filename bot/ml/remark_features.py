"""Turns a comment into the named features from which its kind is told."""

import re
from collections.abc import Container, KeysView, Sequence
from itertools import groupby, pairwise

from bot.text.segments import Segment

UNKNOWN = "<unknown>"
# Tokens that stand for something that the model cannot read.
OPAQUE = frozenset({UNKNOWN, "<code>", "<block>", "<suggestion>"})

_CLAUSE_ENDS = frozenset(".,:!?")
_MAX_CHARACTERS = 2500
_MAX_SEGMENTS = 100
_SEGMENT_TOKENS = {
    "code": "<block>",
    "suggestion": "<suggestion>",
    "quote": "<quote>",
    "pasted": "<pasted>",
}
# A match is its own token, unless it is in a named group. Then that name is the token.
# The first line takes ordinary words, for speed; a later one takes capitals and the rest.
_TOKEN = re.compile(
    r"""
      [A-Za-z][a-z]*+(?:'[a-z]{1,2})?(?![\w(@]|[.:/]\S)
    | (?![ ]) (?:  # For speed: no token begins with a space.
      [?!,]
    | (?P<link>https?://\S+)
    | (?P<hash>`?(?=[a-f]{0,20}\d)(?=\d{0,20}[a-f])[0-9a-f]{6,64}\b`?)
    | (?P<mention>@[\w.@-]+|[\w.+-]{1,64}@[\w.-]+)
    | [+-][12](?!\w)
    | (?P<reference>\#\d+)
    | (?P<number>\d++(?:\.\d+)*+(?!\w))
    | (?:[A-Z]++|[A-Z]?[a-z]++)(?:'[A-Za-z]{1,2})?(?![\w(]|(?:\.|::|/)\w)
    | (?P<code>`[^`\n]{1,200}`|\w++(?:(?:\.|::|/)\w++)*+|[=&|<>*+^%~\\]{2,}|[={}])
    | (?P<objection>[👎❌⚠⛔🛑]|:-1:|:thumbsdown:|:x:|:warning:)
    | (?P<emoji>[\u2600-\u27bf\U0001f300-\U0001faff]|:[a-z_+1]{2,30}:)
    | [.:](?!\w)
    | (?P<unknown>(?u:[^\W\x00-\x7f]\w*))
    )
    """,
    re.VERBOSE | re.ASCII,
)


def tokenize(segments: Sequence[Segment]) -> list[str]:
    """Returns the tokens of a comment's beginning. Whatever is not prose counts as one token."""
    tokens: list[str] = []
    room = _MAX_CHARACTERS
    for segment in segments[:_MAX_SEGMENTS]:
        if segment.kind == "prose":
            text = segment.text[:room]
            room -= len(text)
            tokens += tokenize_prose(text)
        else:
            tokens.append(_SEGMENT_TOKENS.get(segment.kind, "<pasted>"))
    return tokens


def tokenize_prose(prose: str) -> list[str]:
    """Returns words in lower case, some punctuation, and placeholders such as `<link>`."""
    tokens = []
    for match in _TOKEN.finditer(prose[:_MAX_CHARACTERS].replace("’", "'")):
        if match.lastgroup:
            tokens.append(f"<{match.lastgroup}>")
        else:
            tokens.append(match[0].lower())
    return tokens


def clauses(tokens: list[str]) -> list[list[str]]:
    """Returns the runs of tokens between punctuation marks."""
    runs = groupby(tokens, _CLAUSE_ENDS.__contains__)
    return [list(run) for is_punctuation, run in runs if not is_punctuation]


def mask_unknown(tokens: list[str], vocabulary: Container[str]) -> list[str]:
    """Replaces each token that is not in the vocabulary by UNKNOWN."""
    return [token if token in vocabulary else UNKNOWN for token in tokens]


def ngrams(tokens: list[str]) -> KeysView[str]:
    """Returns the tokens and each pair of neighbours, with the text's two ends as neighbours."""
    pairs = map(" ".join, pairwise(["<start>", *tokens, "<end>"]))
    # Unlike a set, this has one order in every run, and so sums are rounded alike.
    return dict.fromkeys([*tokens, *pairs]).keys()


def context_features(
    token_count: int, is_reply: bool | None, is_inline: bool | None, by_review_author: bool | None
) -> list[str]:
    """Names the comment's length, to a power of two, and each circumstance that is known."""
    features = [f"[under {2 ** min(token_count, 256).bit_length()} tokens]"]
    flags = {"reply": is_reply, "inline": is_inline, "by review author": by_review_author}
    for name, value in flags.items():
        if value:
            features.append(f"[{name}]")
        elif value is not None:
            features.append(f"[not {name}]")
    return features
