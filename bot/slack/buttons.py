"""Writes and reads the values of buttons.

A value holds all that its click needs, so a button still works after a restart. It grants nothing:
each click is checked like a new question. A value begins with its format's version, except those
of release 0.1.0, which are still in people's conversations.
"""

import json
from dataclasses import dataclass
from typing import Any, Self

from bot.errors import UsageError
from bot.identity import digest
from bot.models import Answer, Citation

MORE = "more"
THREAD = "thread"
SHARE = "share"
SHARE_REMARK = "share_remark"

_LABELS = {MORE: "More", THREAD: "Thread", SHARE: "Share", SHARE_REMARK: "Share"}
_LONGEST_VALUE = 2000
_VERSION_PREFIX = "v2|"
_UNREADABLE = "I cannot read that button, which may be from another release. Please ask again."


@dataclass(frozen=True)
class PageRef:
    """Names one page of an answer, so that the same page can be made again."""

    question: str
    offset: int = 0
    as_of: int = 0  # The answer's own; 0 until there is one.
    is_open: bool = False  # Whether it is made only from what the whole channel may see.
    fingerprint: str = ""  # Of the excerpts that were shown.

    def value(self) -> str:
        """Returns the value of a More or Share button for this page."""
        fields = f"{self.offset}|{self.as_of}|{self.is_open:d}|{self.fingerprint}|{self.question}"
        return _VERSION_PREFIX + fields

    @classmethod
    def from_value(cls, value: str) -> Self:
        """Reads a More or Share button's value, or raises UsageError."""
        fields = value.removeprefix(_VERSION_PREFIX).split("|", 4)
        try:
            offset, as_of, is_open, shown, question = fields
            return cls(question, int(offset), int(as_of), is_open == "1", shown)
        except ValueError:
            raise UsageError(_UNREADABLE) from None


def fingerprint(answer: Answer) -> str:
    """Returns a digest that changes if any of the answer's excerpts does."""
    return digest(*((excerpt.project, excerpt.id, excerpt.text) for excerpt in answer.excerpts))


def comment_value(cited: Citation) -> str:
    """Returns the value of a button that is about one comment."""
    return _VERSION_PREFIX + json.dumps([cited.project, cited.id], ensure_ascii=False)


def comment_from(value: str) -> tuple[str, str]:
    """Reads the project and the comment's id from a button's value, or raises UsageError."""
    try:
        fields = json.loads(value.removeprefix(_VERSION_PREFIX))
    except ValueError:
        raise UsageError(_UNREADABLE) from None
    match fields:
        case [str(project), str(comment_id)]:
            return project, comment_id
    raise UsageError(_UNREADABLE)


def actions(values: dict[str, str]) -> list[dict[str, Any]]:
    """Returns a block with a button for each action id and value, or no block if there is none."""
    buttons = []
    for action_id, value in values.items():
        if len(value) <= _LONGEST_VALUE:
            label = {"type": "plain_text", "text": _LABELS[action_id]}
            buttons.append(
                {"type": "button", "action_id": action_id, "text": label, "value": value}
            )
    if not buttons:
        return []
    return [{"type": "actions", "elements": buttons}]
