"""Sets a message in its conversation, whose last answer is kept for a day to build on."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from bot.chat.buttons import PageRef
from bot.chat.messages import ChatMessage
from bot.identity import digest
from bot.knowledge.base import KnowledgeBase
from bot.layout.elements import citation_of
from bot.ml.moves import Move, move_of
from bot.models import Answer, Question, Viewer
from bot.precedent import Precedent


class Turn(BaseModel):
    """What a follow-up needs of an answer, which is none of the reviewers' words."""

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


@dataclass(frozen=True)
class Conversation:
    """One message while it is answered: who asks, where, and what they were last shown there."""

    message: ChatMessage
    asker: Viewer
    precedent: Precedent
    knowledge: KnowledgeBase
    names_of: Callable[[str], list[str]]
    llm_places: threading.Semaphore  # One for each asker who may wait for the language model.

    def viewer(self, is_open: bool) -> Viewer:
        """Returns the asker, or if `is_open` the asker together with the whole channel."""
        return self.asker.in_channel(self.message.channel) if is_open else self.asker

    def visible(self, is_open: bool) -> list[str]:
        """Returns the projects that a private or an open page may show."""
        return self.precedent.visible(self.viewer(is_open))

    def parse(self, text: str, is_open: bool) -> Question:
        """Parses a text, knowing only the names that a private or an open page may show."""
        return self.precedent.understand(text, viewer=self.viewer(is_open))

    def move_of(self, text: str) -> Move:
        """Returns the move that a text makes, if it has no subject of its own."""
        models = self.precedent._models
        return move_of(text, models.embedder(self.precedent.model_wait_seconds).embedder)

    def name_of(self, user: str) -> str:
        """Returns the name that the chat shows for a person. As text, it notifies nobody."""
        return next(iter(self.names_of(user)), "that colleague")

    def keep(self, turn: Turn) -> None:
        """Makes this the last turn: an open one of its thread, a private one of its asker there."""
        if self.message.is_open:
            key = self._key(self.message.thread, None)
        else:
            key = self._key(self._private_thread, self.message.user)
        turn.at = time.time()
        self.knowledge.state.remember(key, turn.model_dump_json())

    def last_turn(self) -> Turn | None:
        """Returns the last turn that the asker saw here. An open reply builds on no private one."""
        own = self._recall(self._private_thread, self.message.user)
        if not self.message.is_open:
            # A thread under a direct message goes on from that message.
            return own or self._recall(None, self.message.user)
        turns = [self._recall(self.message.thread, None)]
        if own and own.page.is_open and self._private_thread:
            turns.append(own)  # The asker has clicked on from the open answer.
        return max(filter(None, turns), key=lambda turn: turn.at, default=None)

    @property
    def _private_thread(self) -> str | None:
        return None if self.message.starts_thread else self.message.thread

    def _recall(self, thread: str | None, user: str | None) -> Turn | None:
        kept = self.knowledge.state.recall(self._key(thread, user))
        try:
            return Turn.model_validate_json(kept or "")
        except ValidationError:
            return None

    def _key(self, thread: str | None, user: str | None) -> str:
        return "conversation|" + digest(self.message.channel, thread, user)
