"""Finds the ways in which remarks write a word of a question, and corrects a typo."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from bot.knowledge.read.comments import IndexReader
from bot.ml.arrays import Keys
from bot.text.scripts import folded
from bot.text.terms import AT_SIGN, LEADING_DOT, bare_terms, identifier_parts, stem
from bot.text.word_lists import STOP_TERMS, is_common_word, is_word

_SHORTEST_WORD, _SHORTEST_PART = 5, 3
_TWO_EDITS_FROM = 9
_MOST_PARTS = 6
_REMARKS_READ = 20
# One way to write a word or an identifier, as a run of index terms.
Variant = tuple[str, ...]
_SHORTEST_PREFIX = 3
_MOST_EXPANSIONS = 40
_USES_OF_A_POINTER_TYPE = 3
_SHORTEST_STEM, _LONGEST_ENDING, _MOST_INFLECTIONS = 4, 3, 12
_SPELT_OUT_UMLAUT = re.compile("(?<=[aou])e")


def correct_spelling(word: str, index: IndexReader, *, is_code: bool) -> str | None:
    """Returns the nearest spelling that remarks have, or None if this one should stay."""
    if len(word) < _SHORTEST_WORD or len(index.matching([bare_terms(word)], in_context=True)):
        return None
    choices = []
    for distance, spelling in _respellings(word, index):
        having = index.matching([bare_terms(spelling)])
        if len(having) and (not is_code or _is_written_so(spelling, having, index)):
            choices.append((distance, -len(having), spelling))
    return min(choices)[2] if choices else None


def _is_written_so(code: str, having: Keys, index: IndexReader) -> bool:
    """Returns whether a remark has this very code. Its terms alone may be prose: "this for"."""
    stored = index.stored_comments(having[:_REMARKS_READ].tolist()).values()
    return any(code.casefold() in comment.body.casefold() for comment in stored)


def _respellings(word: str, index: IndexReader) -> Iterator[tuple[int, str]]:
    """Yields the word with one of its parts replaced by a near, known one."""
    parts = identifier_parts(word) if word.isascii() else [word]
    is_plain = parts == [word]
    # A capital shows a name, such as a product's, and those are often one letter from a word.
    if len(parts) > _MOST_PARTS or (is_plain and not word[1:].islower()):
        return
    for part in parts:
        if len(part) < _SHORTEST_PART or not part.isalpha() or is_word(part):
            continue
        edits = 1 if len(part) < _TWO_EDITS_FROM else 2
        for known, distance in index.words_near(folded(part), edits):
            yield distance, word.replace(part, known if is_plain else _in_case_of(part, known))


def _in_case_of(typed: str, known: str) -> str:
    if typed.isupper():
        return known.upper()
    return known.capitalize() if typed[0].isupper() else known


def variants_of(word: str, index: IndexReader) -> list[Variant]:
    """Returns the variants of a word, first the one that was typed."""
    typed = tuple(bare_terms(word))
    variants = [typed]
    letters = word.replace("_", "")
    if letters.isalpha() and letters.isascii():
        variants.append((stem(letters),))
    if typed[0] in (AT_SIGN, LEADING_DOT) and len(typed) > 1:
        # ".NET" is not any net, but "Nullable" is "@Nullable".
        if not (is_common_word(word[1:]) and _is_used([typed], index)):
            variants.append(typed[1:])
    elif word.endswith("*"):
        variants += _expansions(word[:-1], typed, index)
    unqualified = word.replace("::", ".").rstrip("()").rpartition(".")[2]
    is_qualified = "." in word[1:] or "::" in word
    if is_qualified and len(unqualified) > 3 and ("::" in word or not is_common_word(unqualified)):
        variants.append(tuple(bare_terms(unqualified)))
    if word.isalpha() and word.isascii() and 5 <= len(word) <= 30 and len(typed) == 1:
        variants += _halves(word, index)
    with_umlauts = _SPELT_OUT_UMLAUT.sub("", word)  # "Groesse" is "Größe".
    if with_umlauts != word and not (is_word(word) or is_word(with_umlauts)):
        variants.append(tuple(bare_terms(with_umlauts)))
    return [variant for variant in dict.fromkeys(variants) if variant]


def inflections_of(word: str, index: IndexReader) -> list[Variant]:
    """Returns the remarks' words that differ from a word of another language in the ending."""
    word = folded(word)
    if len(word) < _SHORTEST_STEM:
        return []
    ending = min(_LONGEST_ENDING, len(word) // 3, len(word) - _SHORTEST_STEM)
    known = index.words_starting(word[: len(word) - ending])
    alike = takewhile(lambda each: len(each) <= len(word) + _LONGEST_ENDING, known)
    variants = {tuple(bare_terms(each)) for each in islice(alike, _MOST_INFLECTIONS)}
    return sorted(variants - {tuple(bare_terms(word))})


def _expansions(prefix: str, typed: Variant, index: IndexReader) -> list[Variant]:
    """Returns the words that `sort*` stands for. `char*` is a type, where reviewers write it."""
    if len(prefix) < _SHORTEST_PREFIX or not prefix.isalpha():
        return []
    if len(index.matching([typed])) >= _USES_OF_A_POINTER_TYPE:
        return []
    stems = {stem(prefix): None}
    for word in index.words_starting(prefix.casefold()):
        stems[stem(word)] = None
        if len(stems) == _MOST_EXPANSIONS:
            break
    return [(each,) for each in stems]


def _halves(word: str, index: IndexReader) -> list[Variant]:
    """Returns the word cut in two in every way, so that "datalayout" finds `DataLayout`."""
    halves: list[Variant] = []
    for cut in range(1, len(word) - 1):
        variant = (stem(word[:cut]), stem(word[cut:]))
        if STOP_TERMS.isdisjoint(variant) and variant[0] != stem(word):
            halves.append(variant)
    return halves if halves and _is_used(halves, index) else []


def _is_used(variants: list[Variant], index: IndexReader) -> bool:
    return bool(len(index.matching(variants)) or len(index.matching(variants, in_context=True)))
