"""Keeps the last answer of each conversation for a day, so that a message can build on it."""

import time
from datetime import date
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from bot.identity import digest
from bot.layout.elements import citation_of
from bot.models import Answer
from bot.precedent import Precedent
from bot.slack.delivery import ReplyTarget
from bot.slack.pages import PageRef


class Turn(BaseModel):
    """Holds what a follow-up needs of an answer, which is none of the reviewers' words."""

    page: PageRef
    remarks: list[tuple[str, str]] = []  # The project and id of each, from the top.
    opens_with_description: bool = False  # As a story does. A description has no thread.
    focus: int = 0  # Which of them "why?" is about.
    days: list[date] = []
    choices: list[str] = []
    at: float = Field(default_factory=time.time)

    @classmethod
    def of(cls, page: PageRef, answer: Answer) -> Self:
        """Returns the turn in which this answer was shown."""
        ids = [excerpt.id for excerpt in answer.excerpts]
        opens_with_description = bool(ids) and not citation_of(answer.excerpts[0])
        focus = 0
        if answer.focus in ids:
            focus = ids.index(answer.focus)
        elif opens_with_description and len(ids) > 1:
            focus = 1
        return cls(
            page=page,
            remarks=[(excerpt.project, excerpt.id) for excerpt in answer.excerpts],
            opens_with_description=opens_with_description,
            focus=focus,
            days=[each.created_at.date() for each in answer.excerpts if each.created_at],
            choices=answer.choices,
        )


class Conversations:
    """Stores turns. An open one belongs to its thread, and a private one to its asker there."""

    def __init__(self, precedent: Precedent) -> None:
        self._precedent = precedent

    def keep(self, target: ReplyTarget, turn: Turn, *, openly: bool) -> None:
        """Makes this the conversation's last turn."""
        if openly:
            key = _key(target.channel, target.thread, None)
        else:
            key = _key(target.channel, target.private_thread, target.user)
        turn.at = time.time()
        self._precedent.remember(key, turn.model_dump_json())

    def last(self, target: ReplyTarget, *, openly: bool) -> Turn | None:
        """Returns the last turn that the asker saw here. An open reply builds on no private one."""
        own = self._recall(_key(target.channel, target.private_thread, target.user))
        if not openly:
            # A thread under a direct message goes on from that message.
            return own or self._recall(_key(target.channel, None, target.user))
        turns = [self._recall(_key(target.channel, target.thread, None))]
        if own and own.page.is_open and target.private_thread:
            turns.append(own)  # The asker has clicked on from the open answer.
        return max(filter(None, turns), key=lambda turn: turn.at, default=None)

    def _recall(self, key: str) -> Turn | None:
        try:
            return Turn.model_validate_json(self._precedent.recall(key) or "")
        except ValidationError:
            return None


def _key(channel: str, thread: str | None, user: str | None) -> str:
    return "conversation|" + digest(channel, thread, user)
