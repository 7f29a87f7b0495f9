"""Tells what kind of remark a comment is: noise, talk, a local point or a lesson.

The model is a multinomial logistic regression, which `tests/lab/fit_kinds.py` fits.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from bot.ml.remark_features import (
    OPAQUE,
    clauses,
    context_features,
    mask_unknown,
    ngrams,
    tokenize,
    tokenize_prose,
)
from bot.text.segments import Segment

WEIGHTS_FILE = Path(__file__).with_name("data") / "remark_kind.tsv"
BIAS = "[bias]"

# How likely noise must be to be hidden: by all its words, and by each part taken alone.
SURE_NOISE = 0.8
LIKELY_NOISE = 0.5

_MAX_NOISE_TOKENS = 20


class KindProbabilities(NamedTuple):
    """Holds how likely a comment is to be of each kind. The four add up to one."""

    noise: float
    """Approval, thanks, "done", a ping or a notice."""
    talk: float
    """A question, an answer or an opinion, with nothing to carry over."""
    local: float
    """A request or a finding that is of use on its own change only."""
    lesson: float
    """Advice, a convention, a pitfall or a reason that carries over to other changes."""


class KindModel:
    """Holds four weights for each feature, in the order of KindProbabilities."""

    def __init__(self, weights: dict[str, tuple[float, ...]]) -> None:
        self.weights = weights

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
        tokens = [token for token in tokens if token != "<mention>"]
        # Circumstances are left out: advice is no less advice in its author's own review.
        if self._predict_from_words(tokens).noise < SURE_NOISE:
            return False
        # A loud "Thanks!" must not drown the request that follows it.
        return all(self._predict_from_words(part).noise >= LIKELY_NOISE for part in clauses(tokens))

    def _predict_from_words(self, tokens: list[str]) -> KindProbabilities:
        return self._predict(tokens, context_features(len(tokens), None, None, None))

    def _predict(self, tokens: list[str], context: list[str]) -> KindProbabilities:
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
