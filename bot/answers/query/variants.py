"""Lists the ways in which a comment may write one word of a question."""

from bot.knowledge.read.comments import IndexReader
from bot.text.terms import AT_SIGN, LEADING_DOT, bare_terms, stem
from bot.text.word_lists import STOP_TERMS, is_common_word

# One way to write a word or an identifier, as a run of index terms.
Variant = tuple[str, ...]

_SHORTEST_PREFIX = 3
_MOST_EXPANSIONS = 40
_USES_OF_A_POINTER_TYPE = 3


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
    return [variant for variant in dict.fromkeys(variants) if variant]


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
