"""Corrects a word that no remark has to a near one that some do."""

from rapidfuzz import process
from rapidfuzz.distance import OSA

from bot.knowledge.index.reader import IndexReader
from bot.text.dictionary import is_common_word
from bot.text.terms import bare_terms

_SHORTEST = 5
_TWO_EDITS_FROM = 9


def correct_spelling(word: str, index: IndexReader) -> str | None:
    """Returns the nearest word that remarks have, or None if this one should stay as it is."""
    if not word.isalpha() or len(word) < _SHORTEST or not word[1:].islower():
        return None
    if len(index.matching([bare_terms(word)], in_context=True)):
        return None
    near = process.extract(
        word.casefold(),
        index.spelling_candidates(word.casefold()),
        scorer=OSA.distance,
        score_cutoff=1 if len(word) < _TWO_EDITS_FROM else 2,
        limit=None,
    )
    choices = []
    for known, distance, _ in near:
        if uses := len(index.matching([bare_terms(known)])):
            choices.append((distance, -uses, known))
    if not choices or is_common_word(word):
        return None
    return min(choices)[2]
