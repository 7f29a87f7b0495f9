"""Tells whether a message has a subject of its own, and if not, which move it makes in the talk.

The model is a multinomial logistic regression, which `tests/lab/fit_moves.py` fits. It knows only
the words in which people talk to the bot, so any other word hints at a subject. A second set of
weights also reads the message's vector, if the default sentence model is at hand.
"""

import functools
import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal, Self, get_args

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from bot.ml.arrays import Floats
from bot.ml.embedder import Embedder
from bot.ml.remark_kind import BIAS, ngrams, tokenize_prose
from bot.settings import DEFAULT_MODEL
from bot.text.word_lists import frequency, is_word, word_set

BY_WORDS = Path(__file__).with_name("data") / "moves_by_words.tsv"
WITH_MEANING = BY_WORDS.with_name("moves.tsv")

Move = Literal[
    "new",  # A question with a subject of its own.
    "more",
    "why",
    "newer",
    "current",  # "Is that still true?"
    "older",
    "example",
    "narrower",
    "who",
    "thanks",
    "objection",
    "summary",
    "request",  # For something other than a search, such as a reminder.
    "mine",  # For the feedback that the asker has had.
]
MOVES: tuple[Move, ...] = get_args(Move)

# Languages and parts of a system, which more often narrow a subject than are one.
AREAS = word_set("""
    android api backend bash c cli client cpp css docs frontend golang infra ios java javascript js
    kotlin linux mac macos mobile node php prod production py python react ruby rust scala scripts
    server shell sql swift terraform test tests ts typescript ui web windows
""")

_NEW_FROM = 0.25  # How likely a subject of its own must be.
_SURE = 0.8
_LONGEST_MOVE, _LONGEST_REQUEST = 30, 16  # In tokens.
_MEANING_SCALE = 7
_EVERYDAY = 0.62  # By `frequency`.
_SHORTEST_TYPO = 4
_CONTENT = ("<rare>", "<everyday>", "<code>", "<unknown>")
_LETTER = re.compile(r"[^\W\d_]")
_QUOTES = re.compile('["“`]')
_REVIEWS = {"<link>", "<reference>"}
# Whoever types these knows what to search for: a quotation alone, a filter that opens the text,
# or the manual's own "said about".
_SEARCH_SYNTAX = re.compile(
    r'\A["“][^"”]+["”]\Z|\A[a-z]+:[\w"@]|\b(?:to|sort):\S'
    r"|\b(?:said|say) about (?!(?:it|me|my|th(?:at|em|ese|is|ose))\b)"
)
_POINTERS = word_set("it that thats them these they this those")


class MoveModel:
    """Classifies messages by a weight for each feature and move."""

    def __init__(self, weights: dict[str, list[float]]) -> None:
        self.weights = weights
        self.vocabulary = dict.fromkeys(each for each in weights if each.isalpha())

    @classmethod
    def read(cls, path: Path) -> Self:
        """Reads lines of a feature and its weights in the order of MOVES, parted by tabs."""
        lines = path.read_text(encoding="utf-8").splitlines()
        rows = [line.split("\t") for line in lines if not line.startswith("#")]
        return cls({feature: list(map(float, numbers)) for feature, *numbers in rows})

    def scores(self, message: str, vector: Floats | None = None) -> Floats:
        """Returns a logit for each move."""
        named = features(tokenize(message, self.vocabulary), vector)
        known = [name for name in named if name in self.weights]
        values = np.array([named[name] for name in known])
        return np.asarray(values @ [self.weights[name] for name in known], np.float32)


_read_model = functools.cache(MoveModel.read)


def move_of(message: str, embedder: Embedder | None) -> Move:
    """Returns the move that a message makes. In doubt it is a follow-up, and never a request."""
    words = words_in(message)
    if len(words) > _LONGEST_MOVE or not _LETTER.search(message) or _SEARCH_SYNTAX.search(message):
        return "new"
    scores = _read_model(BY_WORDS).scores(message)
    if embedder and embedder.name == DEFAULT_MODEL:
        # The two err on different messages.
        vector = embedder.encode([message])[0]
        scores = (scores + _read_model(WITH_MEANING).scores(message, vector)) / 2
    odds = np.exp(scores)
    chances = dict(zip(MOVES, odds / odds.sum(), strict=True))
    best = max(MOVES[1:], key=chances.__getitem__)
    # These take the place of a search, and a lone word may well be a subject.
    is_refusal, is_lone = best in ("request", "mine"), len(message.split()) == 1
    is_unsure = (is_refusal or is_lone) and chances[best] < _SURE
    is_unsure |= is_refusal and (len(words) > _LONGEST_REQUEST or bool(_QUOTES.search(message)))
    names_a_review = best not in ("narrower", "request") and not _REVIEWS.isdisjoint(words)
    return "new" if is_unsure or names_a_review or chances["new"] >= _NEW_FROM else best


def is_talk(word: str) -> bool:
    """Says whether a word is one in which people talk to the bot, and so names no subject."""
    vocabulary = _read_model(BY_WORDS).vocabulary
    return all(each in vocabulary or each in ".,:!?" for each in tokenize(word, vocabulary))


def words_in(message: str) -> list[str]:
    """Returns a message's words without apostrophes, its punctuation and its placeholders."""
    return [token.replace("'", "") for token in tokenize_prose(message)]


def tokenize(message: str, vocabulary: Collection[str]) -> list[str]:
    """Returns a message's tokens, with its kind in the place of each word of another vocabulary."""
    return [_token(word, vocabulary) for word in words_in(message)]


def features(tokens: list[str], vector: Floats | None) -> dict[str, float]:
    """Returns the tokens, their pairs, each word that a subject may follow, and the meaning."""
    content = [token for token in tokens if token in _CONTENT]
    points_back = "yes" if _POINTERS.intersection(tokens) else "no"
    named = [
        BIAS,
        *ngrams([token for token in tokens if token not in ".!?"]),
        f"[other words: {min(len(content), 4)}, points back: {points_back}]",
        f"[rare words: {min(len(content) - content.count('<everyday>'), 3)}]",
        f"[question mark: {'yes' if '?' in tokens else 'no'}]",
    ]
    last = max((at for at, token in enumerate(tokens) if token in _CONTENT), default=0)
    named += [f"{token} …" for token in tokens[:last] if token.isalpha()]
    meaning = [] if vector is None else (_MEANING_SCALE * vector).tolist()
    return dict.fromkeys(named, 1.0) | {f"[meaning {n}]": each for n, each in enumerate(meaning)}


def _token(word: str, vocabulary: Collection[str]) -> str:
    if word in AREAS:
        return "<area>"
    if word in vocabulary or not word.isalpha():
        return word
    if len(word) >= _SHORTEST_TYPO and not is_word(word):
        meant = process.extractOne(word, list(vocabulary), scorer=OSA.distance, score_cutoff=1)
        if meant and word[0] == meant[0][0]:
            return meant[0]
    return "<everyday>" if frequency(word) >= _EVERYDAY else "<rare>"
