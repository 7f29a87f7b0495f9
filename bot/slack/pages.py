"""Names one page of an answer, so that a button or a follow-up can make it again."""

from dataclasses import dataclass, replace
from typing import Self

from pydantic import TypeAdapter

from bot.errors import UsageError
from bot.identity import digest
from bot.models import Answer
from bot.precedent import Precedent
from bot.slack import buttons

PAGE_SIZE = 3

_KEPT_PREFIX = buttons.VERSION_PREFIX + "kept|"
_EXPIRED = "I keep a long question for a day, and this one is gone. Please ask again."


@dataclass(frozen=True)
class PageRef:
    """Holds all that it takes to make a page again."""

    question: str
    offset: int = 0
    as_of: int = 0  # The answer's own; 0 until there is one.
    is_open: bool = False  # Whether it is made only from what the whole channel may see.
    fingerprint: str = ""  # Of the excerpts that were shown.
    is_check: bool = False  # Whether `question` is a diff or a review's link.
    within: tuple[str, ...] = ()  # The channel's default projects, if only they were searched.
    picked: tuple[int, ...] | None = None  # By a language model, which is not asked twice.

    def answered(self, answer: Answer) -> Self:
        """Returns this reference, fixed to the answer that it got."""
        picked = self.picked if answer.picked is None else tuple(answer.picked)
        return replace(self, as_of=answer.as_of, fingerprint=fingerprint(answer), picked=picked)

    def following(self) -> Self:
        """Returns the reference of the next page."""
        return replace(self, offset=self.offset + PAGE_SIZE)


_AS_JSON = TypeAdapter(PageRef)


def fingerprint(answer: Answer) -> str:
    """Returns a digest that changes if any of the answer's excerpts does."""
    return digest(*((excerpt.project, excerpt.id, excerpt.text) for excerpt in answer.excerpts))


def page_value(page: PageRef, precedent: Precedent) -> str:
    """Returns a button's value for a page. A page too long for one is kept for a day."""
    value = buttons.VERSION_PREFIX + _AS_JSON.dump_json(page, exclude_defaults=True).decode()
    if len(value) <= buttons.LONGEST_VALUE:
        return value
    key = _KEPT_PREFIX + digest(value)
    precedent.remember(key, value)
    return key


def page_from(value: str, precedent: Precedent) -> PageRef:
    """Reads a page from a button's value, or raises UsageError."""
    if value.startswith(_KEPT_PREFIX):
        value = precedent.recall(value) or ""
        if not value:
            raise UsageError(_EXPIRED)
    try:
        if value.startswith(buttons.VERSION_PREFIX):
            return _AS_JSON.validate_json(value.removeprefix(buttons.VERSION_PREFIX))
        offset, as_of, is_open, shown, question = value.split("|", 4)  # From release 0.1.0.
        return PageRef(question, int(offset), int(as_of), is_open == "1", shown)
    except ValueError:
        raise UsageError(buttons.UNREADABLE) from None
