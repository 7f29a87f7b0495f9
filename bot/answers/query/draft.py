"""A question's text while its filters are cut out, with code and pastes set aside."""

import re
from collections.abc import Callable

from bot.answers.query.cleaning import CODE
from bot.answers.query.subject import SPEAKING, is_stop_word
from bot.models import Question
from bot.text.segments import split_sentences
from bot.text.word_lists import word_set

ONLY = r"(?:(?:but |and )?(?:only|just) )?"
# A span that is set aside leaves one private character in its place.
PLACEHOLDER = "[\U000f0000-\U000f1fff]"
_FIRST_PLACEHOLDER = 0xF0000
_CUT = "\ue000"
_SHORT_WORDS = 10
_OPENING_WORDS = 5
_LONGEST_WITH_FILTERS = 500
_PASTED = re.compile(
    r"(?:\b(?i:error|warning|fatal|panic|caused by)|(?<=\w)(?:Error|Exception|Warning))"
    r"(?:\[\w+\]| [A-Z]+\d+)?:\s"
    r"|\bTraceback \(|\bException in\b|\bFile \"[^\"\n]+\", line \d|\.\w+:\d+(?::\d+)?[:)]"
    r"|#\d+ 0x|\b\d\d:\d\d:\d\d\s|\b(?:ERROR|FATAL|FAILED)\b|^(?:.*(?:\);|[{}])|@@ .*)$",
    re.MULTILINE,
)
_ASKS_OF_THE_PAST = re.compile(r"(?:what |who )?(?:did|didn't|has|hasn't|have|was|were)\b")
_OWN_CASE = word_set("i i'm i've my our we we're")
_ASKS_FOR_ADVICE = word_set("can i i'm i've my ok okay should we're")


class Draft:
    """The text that is still to be read, and the question that has been read from it."""

    def __init__(self, text: str) -> None:
        self.question = Question()
        self.text = text
        self._aside: list[str] = []
        self.set_aside(CODE)

    def set_aside(self, pattern: re.Pattern[str]) -> None:
        """Sets each match aside, so that nothing in it is read as a filter."""
        self.text = pattern.sub(lambda found: self._placeholder(found[0]), self.text)

    def set_paste_aside(self) -> None:
        """Sets aside an error, a stack trace or code that was pasted without backticks."""
        start, end = paste_span(self.text)
        if end:
            paste = self._placeholder(self.text[start:end])
            self.text = self.text[:start] + paste + self.text[end:]

    def restore(self, text: str) -> str:
        """Returns a part of the text with all that was set aside back in it."""
        return re.sub(
            PLACEHOLDER, lambda found: self._aside[ord(found[0]) - _FIRST_PLACEHOLDER], text
        )

    def cut(self, pattern: str, accepts: Callable[[re.Match[str]], bool]) -> None:
        """Cuts out each match that is accepted as a filter."""
        text = re.sub(pattern, lambda m: _CUT if accepts(m) else m[0], self.text, flags=re.I)
        if _CUT in text:
            text = re.sub(rf",? ?{_CUT}(?: ?{_CUT})*([?.,!:]*) ?", r"\1 ", text)
            self.text = re.sub(r"\A[?.,!:]+\s|\A[?.,!:]+\Z", "", text).strip()

    def add(self, field: str, value: str) -> bool:
        """Adds a value to one of the question's lists. Returns True, for use with `cut`."""
        values = getattr(self.question, field)
        if value not in values:
            values.append(value)
        return True

    def may_filter(self, found: re.Match[str]) -> bool:
        """Returns whether a match may narrow the search, or is only said in passing.

        It may in a terse question, and in one that asks what was said.
        """
        if len(self.text) > _LONGEST_WITH_FILTERS:
            return False
        before = _sentences_and_lines(self.text[: found.start()])
        after = _sentences_and_lines(self.text[found.end() - 1 :])
        sentence = (before[-1] + found[0][:-1] + after[0]).rstrip().lower()
        words = words_in(sentence)
        is_only_sentence = len(before) == len(after) == 1
        if not words_in(before[-1] + after[0][1:]):
            return True
        if _OWN_CASE.intersection(words[:1]) or not (is_only_sentence or sentence.endswith("?")):
            return False
        if self.question.intent != "search" or self.question.authors:
            return True
        opening, rest = words[:_OPENING_WORDS], words[_OPENING_WORDS:]
        asks_what_was_said = SPEAKING.intersection(opening) and _ASKS_FOR_ADVICE.isdisjoint(rest)
        if asks_what_was_said or _ASKS_OF_THE_PAST.match(sentence):
            return True
        is_short = len(words_in(before[-1] + after[0][1:])) <= _SHORT_WORDS
        return is_only_sentence and is_short and _ASKS_FOR_ADVICE.isdisjoint(words)

    def _placeholder(self, span: str) -> str:
        self._aside.append(self.restore(span))
        return chr(_FIRST_PLACEHOLDER + len(self._aside) - 1)


def _sentences_and_lines(text: str) -> list[str]:
    return [sentence for line in text.split("\n") for sentence in split_sentences(line)]


def paste_span(text: str) -> tuple[int, int]:
    """Returns where pasted output starts and ends in a text, or (0, 0)."""
    signs = list(_PASTED.finditer(text))
    if not signs:
        return 0, 0
    start = text.rfind("\n", 0, signs[0].start()) + 1
    if not start:
        # On the first line, the asker's own words may lead up to it.
        start = text.rfind(" ", 0, signs[0].start()) + 1
    end = text.find("\n", signs[-1].end())
    return start, len(text) if end < 0 else end


def words_in(text: str) -> list[str]:
    """Returns a text's words as the word lists spell them: with no punctuation or apostrophe."""
    words = [word.strip("?!.,:;()") for word in text.replace("'", "").split()]
    return [word for word in words if word]


def has_no_noun_after(found: re.Match[str]) -> bool:
    """Returns whether no noun follows a match, as "ms" does in "in 2000 ms"."""
    following = re.match(r" (\w[\w']*)(?![\w:])", found.string[found.end() :])
    return following is None or is_stop_word(following[1])
