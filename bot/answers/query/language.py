"""Tells a question's language, and whether the remarks are written in it."""

from collections import Counter

import numpy as np

from bot.answers.query.words import Word
from bot.knowledge.read.comments import IndexedComment, IndexReader
from bot.ml.arrays import Mask
from bot.text.languages import ENGLISH, LATIN_LANGUAGES, grammar_terms, is_foreign, languages_of
from bot.text.scripts import without_accents
from bot.text.terms import bare_terms, words_of
from bot.text.word_lists import STOP_WORDS, is_word

_REMARKS_SAMPLED, _CHARACTERS_READ = 100, 1000
_FEW = 0.15
_FEWEST_STRANGE_WORDS = 3


def question_languages(typed: str, words: list[Word]) -> frozenset[str]:
    """Returns the languages that a question may be in. Code and names say nothing of it."""
    prose = [word.text for word in words if not (word.is_identifier or word.is_in_backticks)]
    found = languages_of(bare_terms(" ".join(prose)), fewest_signs=1)
    if is_foreign(found) and not found <= LATIN_LANGUAGES:
        return found
    # The subject has lost its opening, which may have been "Was" or "In" of another language.
    found = languages_of(bare_terms(typed), fewest_signs=1) & (LATIN_LANGUAGES | {ENGLISH})
    grammar = set().union(*map(grammar_terms, found - {ENGLISH}))
    strange = [
        word
        for word in prose
        if not is_word(without_accents(word)) or grammar.intersection(bare_terms(word))
    ]
    is_accented = not all(word.isascii() for word in strange)
    # "DER encoding" and "os path" are English, though each has a word of another grammar.
    is_strange = is_accented or (found and len(strange) >= _FEWEST_STRANGE_WORDS)
    if is_strange and ENGLISH not in found and 2 * len(strange) > len(prose):
        return found or LATIN_LANGUAGES
    is_english = not STOP_WORDS.isdisjoint(words_of(typed)) or (prose and not strange)
    return frozenset([ENGLISH] if is_english else [])


def remark_languages(remark: IndexedComment) -> frozenset[str]:
    """Returns the languages that a remark may be in."""
    return languages_of(remark.terms[:_CHARACTERS_READ].split())


def other_language(
    languages: frozenset[str], remarks: Mask, index: IndexReader, share: float = _FEW
) -> str | None:
    """Returns the remarks' main language, if no more than a share of them are in any of these."""
    pks = np.flatnonzero(remarks)
    sample = index.comments(pks[:: 1 + len(pks) // _REMARKS_SAMPLED].tolist())
    known = [each for each in map(remark_languages, sample) if each]
    sharing = sum(not each.isdisjoint(languages) for each in known)
    if not (languages and known) or sharing > share * len(known):
        return None
    return Counter(name for each in known for name in sorted(each)).most_common(1)[0][0]
