"""Splits a question into the words, identifiers and operators to look for."""

import re
from dataclasses import dataclass

from bot.answers.query.cleaning import CODE
from bot.answers.query.subject import ANYBODY, Sentence, is_stop_word
from bot.text.scripts import COMMAS, FULL_STOPS, MARKS, UNSPACED, is_unspaced, without_accents
from bot.text.terms import TOKEN, bare_terms, identifier_parts
from bot.text.word_lists import frequency, is_common_word

_PIECE = re.compile(r"[^\s`]+(?: [*&]+(?=\s|\Z))?")
_PLAIN_WORDS = re.compile(r"[^\W\d_]+(?:'[a-z]+)?(?:[-/][^\W\d_]{2,})*")
_NAME_IN_CODE = re.compile(r"@?[^\W\d][\w]*|-W[\w=-]+")
_LINK = re.compile(rf"https?://[^\s{UNSPACED}]+")
TICKET = re.compile(r"[a-z]{2,}(?:-\d{3,})+|ghsa(?:-\w{4}){3}", re.IGNORECASE)
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_OTHER_PUNCTUATION = re.compile(f'["{FULL_STOPS}{COMMAS}¿¡«»「」『』（）【】《》・]')
_MARK = re.compile(f"[{MARKS}]")
_LONGEST_EXPRESSION = 6  # In terms. A longer piece of code is searched by the names in it.
_ALTERNATIVE = frozenset(["or", "vs", "versus"])


@dataclass(eq=False)
class Word:
    """A word of a question, and what its place there says of it."""

    text: str = ""
    sentence: int = 0
    is_in_question: bool = True  # Not in a sentence of background.
    is_in_backticks: bool = False  # By itself, and not in a longer piece of code.
    is_pasted: bool = False  # It is one of many in a piece of code.
    is_grammar: bool = False  # In another language than English.

    @property
    def is_identifier(self) -> bool:
        """Whether it is written as no English word is."""
        letters = _MARK.sub("", without_accents(self.text))
        return not letters.replace("'", "").isalpha() or len(identifier_parts(letters)) > 1

    @property
    def is_content(self) -> bool:
        """Whether it is worth looking up."""
        if self.is_in_backticks:
            return True
        return not (self.is_grammar or is_stop_word(self.text) or self.text.casefold() in ANYBODY)

    @property
    def joins_alternatives(self) -> bool:
        """Whether it is the "or" of "X or Y"."""
        return not self.is_in_backticks and self.text.casefold() in _ALTERNATIVE


def split_words(sentences: list[Sentence]) -> list[Word]:
    """Returns the words of the sentences' subjects, in order."""
    words = []
    for number, sentence in enumerate(sentences):
        text = _LINK.sub(" ", sentence.subject)
        spans = [*CODE.findall(text), ""]
        for prose, code in zip(CODE.split(text), spans, strict=True):
            for piece, is_pasted in _prose_pieces(prose):
                words.append(Word(piece, number, sentence.is_question, is_pasted=is_pasted))
            code = code.strip("`").strip()
            if 0 < len(bare_terms(code)) <= _LONGEST_EXPRESSION and code.count(" ") < 3:
                words.append(Word(code, number, sentence.is_question, is_in_backticks=True))
            else:
                names = _NAME_IN_CODE.findall(code)
                words += [
                    Word(name, number, sentence.is_question, is_pasted=True) for name in names
                ]
    words = [word for word in words if bare_terms(word.text)]
    _lower_sentence_openers(words, sentences)
    return words


def most_distinctive(words: list[Word], count: int) -> list[Word]:
    """Returns at most `count` different words, in order: those least like everyday English."""
    different: dict[tuple[str, ...], Word] = {}
    for word in words:
        different.setdefault(tuple(bare_terms(word.text)), word)

    def distinctiveness(word: Word) -> float:
        is_typed = not word.is_pasted and word.is_in_question
        is_name = word.text[0].isalpha() and len(word.text) > 2
        return is_typed + word.is_in_backticks + is_name * (1 - frequency(word.text))

    kept = set(sorted(different.values(), key=distinctiveness, reverse=True)[:count])
    return [word for word in words if word in kept]


def _prose_pieces(prose: str) -> list[tuple[str, bool]]:
    """Returns each piece, and whether it was cut out of a longer piece of code."""
    pieces = []
    for piece in _PIECE.findall(_UNSPACED_RUN.sub(r" \g<0> ", _OTHER_PUNCTUATION.sub(" ", prose))):
        if not TOKEN.fullmatch(piece):
            piece = piece.lstrip("(['").rstrip("?!.,;:)]'")
        if is_unspaced(piece) or TICKET.fullmatch(piece):
            pieces.append((piece, False))
        elif _PLAIN_WORDS.fullmatch(piece):
            pieces += [(part, False) for part in re.split("[-/]", piece.removesuffix("'s"))]
        elif len(bare_terms(piece)) > _LONGEST_EXPRESSION:
            pieces += [(name, True) for name in _NAME_IN_CODE.findall(piece)]
        else:
            pieces.append((piece, False))
    return pieces


def _lower_sentence_openers(words: list[Word], sentences: list[Sentence]) -> None:
    """Drops the capital of "The" at the start of a sentence, where it is no sign of a name."""
    opened = set()
    for word in words:
        is_first = word.sentence not in opened and sentences[word.sentence].typed.startswith(
            word.text
        )
        opened.add(word.sentence)
        is_ordinary = word.text.istitle() and is_common_word(word.text.partition("'")[0])
        if is_first and is_ordinary and len(words) > 2:
            word.text = word.text.lower()
