"""Defines the buttons, and writes and reads their values.

A value has all that its click needs, so a button still works after a restart. It grants nothing:
each click is checked like a new question.
"""

import json
import secrets
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from pydantic import TypeAdapter, ValidationError

from bot.chat.messages import Button
from bot.errors import UsageError
from bot.identity import digest
from bot.knowledge.state.store import State
from bot.models import Answer, Citation, Question

Value = TypeVar("Value")

MORE = "more"
THREAD = "thread"
SHARE = "share"
EVERYWHERE = "everywhere"
CHOICE = "choice"
SHARE_REMARK = "share_remark"
COPY = "copy"
COPY_ANSWER = "copy_answer"
MARK_RULE = "mark_rule"
MARK_OUTDATED = "mark_outdated"
CLEAR_MARK = "clear_mark"
HELPFUL = "helpful"
NOT_HELPFUL = "not_helpful"
PASS_ON = "pass_on"

LABELS = {
    MORE: "More",
    THREAD: "Thread",
    SHARE: "Share",
    EVERYWHERE: "Search everywhere",
    SHARE_REMARK: "Share",
    COPY: "Copy as Markdown",
    COPY_ANSWER: "Copy as Markdown",
    MARK_RULE: "Mark as the rule",
    MARK_OUTDATED: "Mark as outdated",
    CLEAR_MARK: "Clear the mark",
    HELPFUL: "Helpful",
    NOT_HELPFUL: "Not helpful",
    PASS_ON: "Pass the question on",
}
SHARING = (SHARE, SHARE_REMARK)  # Only these lead to an open page.
PAGE_SIZE = 3
LARGEST_PAGE = 5  # More long excerpts may not fit into one Slack message.
LONGEST_VALUE = 2000
UNREADABLE = "I cannot read that button, which may be from another release. Please ask again."

_VERSION = "v2|"
_KEPT = _VERSION + "kept|"
_EXPIRED = "I keep a long question for a day, and this one is gone. Please ask again."


@dataclass(frozen=True)
class PageRef:
    """All that it takes to make a page of an answer again."""

    question: str  # As it was typed, or the diff or link to check.
    parsed: Question | None = None
    offset: int = 0
    as_of: int = 0  # The answer's own; 0 until there is one.
    is_open: bool = False  # Whether it is made only from what the whole channel may see.
    fingerprint: str = ""  # Of the excerpts that were shown.
    is_check: bool = False
    within: tuple[str, ...] = ()  # The channel's default projects, if only they were searched.
    picked: tuple[int, ...] | None = None  # By a language model, which is not asked twice.

    def answered(self, answer: Answer) -> Self:
        """Returns this reference, fixed to the answer that it got."""
        picked = self.picked if answer.picked is None else tuple(answer.picked)
        remarks = [(each.project, each.id, each.text) for each in answer.excerpts]
        shown = digest(*remarks, *((each.project, each.text) for each in answer.documents))
        return replace(self, as_of=answer.as_of, fingerprint=shown, picked=picked)

    @property
    def size(self) -> int:
        """How many excerpts the page may have: more or fewer if the question says so."""
        return min((self.parsed and self.parsed.limit) or PAGE_SIZE, LARGEST_PAGE)

    def following(self) -> Self:
        """Returns the reference of the next page."""
        return replace(self, offset=self.offset + self.size)


_PAGE = TypeAdapter(PageRef)
_COMMENT = TypeAdapter(tuple[str, str])


def page_button(action: str, page: PageRef, state: State, label: str | None = None) -> Button:
    """Returns a button that leads to a page. A question too long for one is kept for a day."""
    for fitted in (page, replace(page, parsed=None)):
        value = _VERSION + _PAGE.dump_json(fitted, exclude_defaults=True).decode()
        if len(value) <= LONGEST_VALUE:
            return Button(action, label or LABELS[action], value)
    key = _KEPT + digest(value)
    state.remember(key, value)
    return Button(action, label or LABELS[action], key)


def page_from(value: str, state: State) -> PageRef:
    """Reads a page from a button's value, or raises UsageError."""
    if value.startswith(_KEPT):
        value = state.recall(value) or ""
        if not value:
            raise UsageError(_EXPIRED)
    return _read(_PAGE, value)


def comment_button(action: str, cited: Citation) -> Button:
    """Returns a button that is about one comment."""
    value = _VERSION + json.dumps([cited.project, cited.id], ensure_ascii=False)
    return Button(action, LABELS[action], value)


def comment_from(value: str) -> tuple[str, str]:
    """Reads the project and the comment's id from a button's value, or raises UsageError."""
    return _read(_COMMENT, value)


def vote_buttons(question: str) -> list[Button]:
    """Returns Helpful and Not helpful for a new answer. `question` is what may be passed on."""
    # A random ticket tells the answers apart, and cannot be traced to a question.
    ticket = f"{_VERSION}{secrets.token_hex(8)}|"
    values = {HELPFUL: ticket, NOT_HELPFUL: (ticket + question)[:LONGEST_VALUE]}
    return [Button(action, LABELS[action], value) for action, value in values.items()]


def vote_from(value: str) -> tuple[str, str]:
    """Reads an answer's ticket and its question from a button's value, or raises UsageError."""
    ticket, separator, question = _without_version(value).partition("|")
    if not separator:
        raise UsageError(UNREADABLE)
    return ticket, question


def _read(shape: TypeAdapter[Value], value: str) -> Value:
    try:
        return shape.validate_json(_without_version(value))
    except ValidationError:
        raise UsageError(UNREADABLE) from None


def _without_version(value: str) -> str:
    if not value.startswith(_VERSION):
        raise UsageError(UNREADABLE)
    return value.removeprefix(_VERSION)
