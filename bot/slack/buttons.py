"""Buttons carry all that they need, so they still work after a restart. None carries a right."""

import json
from dataclasses import dataclass
from typing import Any, Self

from bot.models import Answer, Citation, digest

MORE, THREAD, SHARE, SHARE_REMARK = "more", "thread", "share", "share_remark"
_LABELS = {MORE: "More", THREAD: "Thread", SHARE: "Share", SHARE_REMARK: "Share"}
_LONGEST_VALUE = 2000


@dataclass(frozen=True)
class Asked:
    """A page of an answer, in the form that gives the same page again."""

    question: str
    offset: int = 0
    as_of: int = 0
    is_open: bool = False  # Answered from what the whole channel may read.
    shown: str = ""

    def value(self) -> str:
        return f"{self.offset}|{self.as_of}|{self.is_open:d}|{self.shown}|{self.question}"

    @classmethod
    def from_value(cls, value: str) -> Self:
        offset, as_of, is_open, shown, question = value.split("|", 4)
        return cls(question, int(offset), int(as_of), is_open == "1", shown)


def fingerprint(answer: Answer) -> str:
    return digest(*((excerpt.project, excerpt.id, excerpt.text) for excerpt in answer.excerpts))


def comment_value(cited: Citation) -> str:
    return json.dumps([cited.project, cited.id], ensure_ascii=False)


def comment_from(value: str) -> tuple[str, str]:
    project, comment_id = json.loads(value)
    return project, comment_id


def actions(values: dict[str, str]) -> list[dict[str, Any]]:
    """A row of buttons, or no block at all."""
    buttons = [
        {
            "type": "button",
            "action_id": action,
            "text": {"type": "plain_text", "text": _LABELS[action]},
            "value": value,
        }
        for action, value in values.items()
        if len(value) <= _LONGEST_VALUE
    ]
    return [{"type": "actions", "elements": buttons}] if buttons else []
