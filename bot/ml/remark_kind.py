"""Tells what kind of remark a comment is: noise, talk, a local point or a lesson.

The model is a multinomial logistic regression, which `tests/lab/fit_kinds.py` fits.
"""

import functools
import math
import re
from collections.abc import Container, Iterable, KeysView, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple, Self

from bot.text.segments import Segment

WEIGHTS_FILE = Path(__file__).with_name("data") / "remark_kind.tsv"
BIAS = "[bias]"

# How likely noise must be to be hidden: by all its words, and by each part taken alone.
SURE_NOISE = 0.8
LIKELY_NOISE = 0.5

_MAX_NOISE_TOKENS = 20
_VERDICTS_KEPT, _FEW_TOKENS = 4096, 4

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


class KindProbabilities(NamedTuple):
    """How likely a comment is to be of each kind. The four add up to one."""

    noise: float
    """Approval, thanks, "done", a ping or a notice."""
    talk: float
    """A question, an answer or an opinion, with nothing to carry over."""
    local: float
    """A request or a finding that is of use on its own change only."""
    lesson: float
    """Advice, a convention, a pitfall or a reason that carries over to other changes."""


class KindModel:
    """Classifies comments by four weights a feature, in the order of KindProbabilities."""

    def __init__(self, weights: dict[str, tuple[float, ...]]) -> None:
        self.weights = weights
        # "Done" and "LGTM, thanks" come by the thousand.
        self._predict_short = functools.lru_cache(_VERDICTS_KEPT)(self._predict)
        self._is_all_noise = functools.lru_cache(_VERDICTS_KEPT)(self._judge_noise)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Reads lines of a feature and its weights, parted by tabs."""
        weights = {}
        for line in path.read_text(encoding="utf-8").splitlines():
            if not line.startswith("#"):
                feature, *numbers = line.split("\t")
                weights[feature] = tuple(map(float, numbers))
        return cls(weights)

    def classify(
        self,
        body_segments: Sequence[Segment],
        *,
        is_reply: bool | None,
        is_inline: bool | None,
        by_review_author: bool | None,
    ) -> KindProbabilities:
        """Classifies a whole comment. None stands for a circumstance that is not known."""
        tokens = tokenize(body_segments)
        context = context_features(len(tokens), is_reply, is_inline, by_review_author)
        if len(tokens) <= _FEW_TOKENS:
            return self._predict_short(tuple(tokens), tuple(context))
        return self._predict(tokens, context)

    def classify_text(self, prose: str) -> KindProbabilities:
        """Classifies a sentence or an excerpt by its words alone."""
        return self._predict_from_words(tokenize_prose(prose))

    def is_sure_noise(
        self, probabilities: KindProbabilities, body_segments: Sequence[Segment]
    ) -> bool:
        """Tells whether a comment may be hidden: it is short, wholly understood, and noise."""
        if probabilities.noise < LIKELY_NOISE:
            return False
        tokens = mask_unknown(tokenize(body_segments), self.weights)
        if len(tokens) > _MAX_NOISE_TOKENS or not OPAQUE.isdisjoint(tokens):
            return False
        # What looks like a mention may be an annotation such as @Override, so it proves nothing.
        return self._is_all_noise(*(token for token in tokens if token != "<mention>"))

    def _judge_noise(self, *words: str) -> bool:
        tokens = list(words)
        # Circumstances are left out: advice is no less advice in its author's own review.
        if self._predict_from_words(tokens).noise < SURE_NOISE:
            return False
        # A loud "Thanks!" must not drown the request that follows it.
        return all(self._predict_from_words(part).noise >= LIKELY_NOISE for part in clauses(tokens))

    def _predict_from_words(self, tokens: list[str]) -> KindProbabilities:
        return self._predict(tokens, context_features(len(tokens), None, None, None))

    def _predict(self, tokens: Sequence[str], context: Sequence[str]) -> KindProbabilities:
        features = ngrams(mask_unknown(tokens, self.weights))
        scale = 1 / math.sqrt(len(features))
        from_words = self._sum(features)
        from_context = self._sum([BIAS, *context])
        odds = []
        for word_score, context_score in zip(from_words, from_context, strict=True):
            odds.append(math.exp(word_score * scale + context_score))
        total = sum(odds)
        return KindProbabilities(*[value / total for value in odds])

    def _sum(self, features: Iterable[str]) -> tuple[float, ...]:
        """Adds up the weights of these features for each kind."""
        noise = talk = local = lesson = 0.0
        for weights in filter(None, map(self.weights.get, features)):
            noise += weights[0]
            talk += weights[1]
            local += weights[2]
            lesson += weights[3]
        return noise, talk, local, lesson


@functools.cache
def default_model() -> KindModel:
    """Returns the model that ships with Precedent, which is read on first use."""
    return KindModel.read(WEIGHTS_FILE)


def classify_text(prose: str) -> KindProbabilities:
    """Classifies a sentence or an excerpt by its words alone."""
    return default_model().classify_text(prose)


def tokenize(segments: Sequence[Segment]) -> list[str]:
    """Returns the tokens of a comment's beginning. Whatever is not prose counts as one token."""
    tokens: list[str] = []
    room = _MAX_CHARACTERS
    for segment in segments[:_MAX_SEGMENTS]:
        if segment.kind in ("prose", "table"):
            text = segment.text[:room]
            room -= len(text)
            tokens += tokenize_prose(text)
        else:
            tokens.append(_SEGMENT_TOKENS.get(segment.kind, "<pasted>"))
    return tokens


def tokenize_prose(prose: str) -> list[str]:
    """Returns words in lower case, some punctuation, and placeholders such as `<link>`."""
    matches = _TOKEN.finditer(prose[:_MAX_CHARACTERS].replace("’", "'"))
    return [f"<{each.lastgroup}>" if each.lastgroup else each[0].lower() for each in matches]


def clauses(tokens: list[str]) -> list[list[str]]:
    """Returns the runs of tokens between punctuation marks."""
    runs = groupby(tokens, _CLAUSE_ENDS.__contains__)
    return [list(run) for is_punctuation, run in runs if not is_punctuation]


def mask_unknown(tokens: Sequence[str], vocabulary: Container[str]) -> list[str]:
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
