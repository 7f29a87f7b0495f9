"""Corrects a word or an identifier that no remark has to a near one that some do."""

from collections.abc import Iterator

from bot.knowledge.read.comments import IndexReader
from bot.text.terms import bare_terms, identifier_parts
from bot.text.word_lists import is_word

_SHORTEST_WORD, _SHORTEST_PART = 5, 3
_TWO_EDITS_FROM = 9
_MOST_PARTS = 6


def correct_spelling(word: str, index: IndexReader) -> str | None:
    """Returns the nearest spelling that remarks have, or None if this one should stay."""
    if len(word) < _SHORTEST_WORD or _count(word, index, in_context=True):
        return None
    choices = []
    for distance, spelling in _respellings(word, index):
        if uses := _count(spelling, index):
            choices.append((distance, -uses, spelling))
    return min(choices)[2] if choices else None


def _respellings(word: str, index: IndexReader) -> Iterator[tuple[int, str]]:
    """Yields the word with one of its parts replaced by a near, known one."""
    parts = identifier_parts(word) if word.isascii() else [word]
    is_plain = parts == [word]
    # A capital marks a name, such as a product's, and those are often one letter from a word.
    if len(parts) > _MOST_PARTS or (is_plain and not word[1:].islower()):
        return
    for part in parts:
        if len(part) < _SHORTEST_PART or not part.isalpha() or is_word(part):
            continue
        edits = 1 if len(part) < _TWO_EDITS_FROM else 2
        for known, distance in index.words_near(part.casefold(), edits):
            yield distance, word.replace(part, known if is_plain else _in_case_of(part, known))


def _in_case_of(typed: str, known: str) -> str:
    if typed.isupper():
        return known.upper()
    return known.capitalize() if typed[0].isupper() else known


def _count(word: str, index: IndexReader, *, in_context: bool = False) -> int:
    return len(index.matching([bare_terms(word)], in_context=in_context))
