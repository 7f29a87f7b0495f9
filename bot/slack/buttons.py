"""Defines the buttons, and writes and reads the values of those about a remark or a vote.

A value holds all that its click needs, so a button still works after a restart. It grants nothing:
each click is checked like a new question. A value begins with its format's version, except those
of release 0.1.0, which are still in people's conversations.
"""

import json
import secrets
from typing import Any

from bot.errors import UsageError
from bot.layout.labels import clipped, single_line
from bot.models import Citation

MORE = "more"
THREAD = "thread"
SHARE = "share"
EVERYWHERE = "everywhere"
CHOICE = "choice"  # Each choice's action id adds its number to this.
SHARE_REMARK = "share_remark"
COPY = "copy"
MARK_RULE = "mark_rule"
MARK_OUTDATED = "mark_outdated"
CLEAR_MARK = "clear_mark"
HELPFUL = "helpful"
NOT_HELPFUL = "not_helpful"
PASS_ON = "pass_on"

LONGEST_VALUE = 2000
VERSION_PREFIX = "v2|"
UNREADABLE = "I cannot read that button, which may be from another release. Please ask again."

_LABELS = {
    MORE: "More",
    THREAD: "Thread",
    SHARE: "Share",
    EVERYWHERE: "Search everywhere",
    SHARE_REMARK: "Share",
    COPY: "Copy as Markdown",
    MARK_RULE: "Mark as the rule",
    MARK_OUTDATED: "Mark as outdated",
    CLEAR_MARK: "Clear the mark",
    HELPFUL: "Helpful",
    NOT_HELPFUL: "Not helpful",
    PASS_ON: "Pass the question on",
}
_LONGEST_LABEL = 75


def comment_value(cited: Citation) -> str:
    """Returns the value of a button that is about one comment."""
    return VERSION_PREFIX + json.dumps([cited.project, cited.id], ensure_ascii=False)


def comment_from(value: str) -> tuple[str, str]:
    """Reads the project and the comment's id from a button's value, or raises UsageError."""
    try:
        fields = json.loads(value.removeprefix(VERSION_PREFIX))
    except ValueError:
        raise UsageError(UNREADABLE) from None
    match fields:
        case [str(project), str(comment_id)]:
            return project, comment_id
    raise UsageError(UNREADABLE)


def vote_values(question: str) -> dict[str, str]:
    """Returns Helpful and Not helpful for a new answer. `question` is what may be passed on."""
    # A random ticket tells the answers apart, and cannot be traced to a question.
    ticket = f"{VERSION_PREFIX}{secrets.token_hex(8)}|"
    return {HELPFUL: ticket, NOT_HELPFUL: (ticket + question)[:LONGEST_VALUE]}


def vote_from(value: str) -> tuple[str, str]:
    """Reads an answer's ticket and its question from a button's value, or raises UsageError."""
    ticket, separator, question = value.removeprefix(VERSION_PREFIX).partition("|")
    if not (value.startswith(VERSION_PREFIX) and separator):
        raise UsageError(UNREADABLE)
    return ticket, question


def button(action_id: str, value: str, label: str | None = None) -> dict[str, Any]:
    """Returns one button, by default with its action's own label."""
    words = clipped(single_line(label or _LABELS[action_id]), _LONGEST_LABEL)
    text = {"type": "plain_text", "text": words, "emoji": False}
    return {"type": "button", "action_id": action_id, "text": text, "value": value}


def actions(values: dict[str, str]) -> list[dict[str, Any]]:
    """Returns a block with a button for each action id and value, or no block if there is none."""
    fitting = [button(name, value) for name, value in values.items() if len(value) <= LONGEST_VALUE]
    return _row(fitting)


def choices(values: dict[str, str]) -> list[dict[str, Any]]:
    """Returns a block with a button for each choice's name and value."""
    numbered = enumerate(values.items())
    return _row([button(f"{CHOICE}_{n}", value, name) for n, (name, value) in numbered])


def _row(elements: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not elements:
        return []
    return [{"type": "actions", "elements": elements}]
