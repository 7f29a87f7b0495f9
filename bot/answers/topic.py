"""A question's subject as things to look for: concepts, their spellings, and a vector."""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import OSA

from bot.answers.framing import ASKING_WORDS
from bot.knowledge.catalog import Floats, Keys
from bot.knowledge.encoder import Encoder
from bot.knowledge.view import View
from bot.text.english import GRAMMAR, GRAMMAR_WORDS
from bot.text.terms import bare_terms, stem

Form = tuple[str, ...]

_MOST_CONCEPTS = 16
_PIECE = re.compile(r"`[^`]+`|[^\s`]+(?: [*&]+(?=\s|\Z))?")
_PLAIN_WORDS = re.compile(r"[^\W\d_]+(?:'[a-z]+)?(?:[-/][^\W\d_]{2,})*")


@dataclass
class Concept:
    """One word or identifier of the subject, in each form that it may take in a comment."""

    text: str
    forms: list[Form]
    holders: Keys
    weight: float = 0  # Its share of the subject, by rarity.
    vector: Floats | None = None

    def __post_init__(self) -> None:
        self._needles = [f" {' '.join(form)} " for form in self.forms]

    def count_in(self, spaced_terms: str) -> int:
        """The terms must have a space at each end."""
        return sum(map(spaced_terms.count, self._needles))

    def sentences_in(self, spaced_terms: str) -> set[int]:
        """Where each sentence that holds it ends."""
        ends = set()
        for needle in self._needles:
            end = 0
            while end >= 0 and (at := spaced_terms.find(needle, end)) >= 0:
                ends.add(end := spaced_terms.find(" . ", at))
        return ends


@dataclass
class Topic:
    text: str
    concepts: list[Concept]
    # Neighbouring concepts as they would stand in a comment that has them side by side.
    pairs: list[Concept]
    vector: Floats | None
    corrections: dict[str, str] = field(default_factory=dict)

    def coverage(self, terms: str) -> float:
        """The share of the subject that these terms hold."""
        spaced = f" {terms} "
        return sum(concept.weight for concept in self.concepts if concept.count_in(spaced))

    def marks(self) -> list[str]:
        return sorted({" ".join(form) for concept in self.concepts for form in concept.forms})


def topic_of(text: str, view: View, encoder: Encoder | None) -> Topic:
    words = _words(text)
    telling = [word for word in words if not _is_grammar(word)] or words
    telling = list(dict.fromkeys(telling))[:_MOST_CONCEPTS]
    joined: dict[str, list[Form]] = {word: [] for word in words}
    for one, other in pairwise(words):
        if (one + other).isalpha() and not (_is_grammar(one) or _is_grammar(other)):
            joined[one].append((stem(one + other),))
            joined[other].append((stem(one + other),))
    literal = " ".join(re.findall(r'"[^"]+"|`[^`]+`', text))
    concepts, corrections = {}, {}
    for word in telling:
        concept = _concept(word, _forms(word, view) + joined[word], view)
        is_unknown = not len(concept.holders) and word not in literal
        if is_unknown and (mended := _mended(word, view, encoder)):
            corrections[word] = mended
            text = re.sub(rf"\b{re.escape(word)}\b", mended, text)
            concept = _concept(mended, _forms(mended, view), view)
        concepts[word] = concept
    rarities = [_rarity(len(concept.holders), view.remark_count) for concept in concepts.values()]
    for concept, rarity in zip(concepts.values(), rarities, strict=True):
        concept.weight = rarity / sum(rarities)
    pairs = []
    for (one, first), (other, second) in pairwise(concepts.items()):
        between = bare_terms(" ".join(words[words.index(one) + 1 : words.index(other)]))
        forms = [(*first.forms[0], *middle, *second.forms[0]) for middle in {(), tuple(between)}]
        forms += set(joined[one]) & set(joined[other])
        pairs.append(_concept(f"{one} {other}", forms, view))
        pairs[-1].weight = 1 / (len(concepts) - 1)
    vector = None
    if encoder and concepts:
        vector = encoder.encode([re.sub('["`]', "", text)])[0]
        alone = (
            encoder.encode([concept.text for concept in concepts.values()]) if pairs else [vector]
        )
        for concept, its_own in zip(concepts.values(), alone, strict=True):
            concept.vector = its_own
    return Topic(text, list(concepts.values()), pairs, vector, corrections)


def _words(text: str) -> list[str]:
    """Words, with each identifier, option or expression left in one piece."""
    words = []
    for piece in _PIECE.findall(text.replace('"', " ")):
        word = piece.strip("`") if piece[0] == "`" else piece.lstrip("('").rstrip("?!.,;:)'")
        if _PLAIN_WORDS.fullmatch(word):
            words += re.split("[-/]", word)
        elif len(bare_terms(word)) > 8:
            words += re.findall(r"\w+", word)
        else:
            words.append(word)
    return [word for word in words if bare_terms(word)]


def _is_grammar(word: str) -> bool:
    bare = word.casefold().replace("'", "")
    return bare in GRAMMAR_WORDS or bare in ASKING_WORDS


def _forms(word: str, view: View) -> list[Form]:
    forms = [tuple(bare_terms(word))]
    letters = word.replace("_", "")
    if letters.isalpha() and letters.isascii():
        forms.append((stem(letters),))
    if "::" in word and len(last := word.rpartition("::")[2]) > 3:
        forms.append(tuple(bare_terms(last)))
    if word.isalpha() and word.isascii() and 5 <= len(word) <= 30 and len(forms[0]) == 1:
        # "datalayout" finds `DataLayout` and "data layout".
        halves = [(stem(word[:cut]), stem(word[cut:])) for cut in range(1, len(word) - 1)]
        split = [form for form in halves if GRAMMAR.isdisjoint(form) and form[0] != forms[0][0]]
        if split and any(len(view.holding(split, in_context=code)) for code in (False, True)):
            forms += split
    return [form for form in dict.fromkeys(forms) if form]


def _concept(text: str, forms: list[Form], view: View) -> Concept:
    return Concept(text, forms, view.holding(forms))


def _rarity(holders: int, remarks: int) -> float:
    return math.log(1 + (remarks - holders + 0.5) / (max(holders, 1) + 0.5))


def _mended(word: str, view: View, encoder: Encoder | None) -> str | None:
    """The nearest word that the remarks do have, unless this one is good as it stands."""
    if not word.isalpha() or len(word) < 5 or not word[1:].islower():
        return None
    if (encoder and encoder.knows_word(word)) or len(
        view.holding([bare_terms(word)], in_context=True)
    ):
        return None
    near = process.extract(
        word.casefold(),
        view.words_near(word.casefold()),
        scorer=OSA.distance,
        score_cutoff=1 if len(word) < 9 else 2,
        limit=None,
    )
    ranked = [
        (distance, -len(view.holding([bare_terms(known)])), known) for known, distance, _ in near
    ]
    return min((choice for choice in ranked if choice[1]), default=(0, 0, None))[2]
