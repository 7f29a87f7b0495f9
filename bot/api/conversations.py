"""The facade's methods for a conversation, in which a message may build on the last one."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from bot.answers.query import follow_up, parse
from bot.api.base import Base
from bot.identity import fold
from bot.models import Question, Viewer

if TYPE_CHECKING:
    from bot.answers.query.follow_up import Circumstance, Kind


class ConversationMethods(Base):
    """Reads follow-ups, and finds the people whom they name."""

    def follow_up_kind(self, text: str) -> "Kind | None":
        """Says how a message may build on the last answer, or None if it is a new question."""
        return follow_up.kind_of(text)

    def asks_for_more(self, text: str) -> bool:
        """Returns whether a message asks for the next page of the last answer."""
        return follow_up.kind_of(text) == "more"

    def position_in(self, text: str, count: int) -> int | None:
        """Returns which of `count` remarks "the second one" means, from 0, or None."""
        return follow_up.position_in(text, count)

    def choice_in(self, text: str, choices: Sequence[str]) -> str | None:
        """Returns the one of an answer's choices that a typed reply names, or None."""
        return follow_up.choice_in(text, choices)

    def only_points(self, text: str) -> bool:
        """Returns whether a message has no subject but "this", which means another message."""
        return follow_up.only_points(text)

    def follow_up(self, earlier: str, text: str, projects: Collection[str] | None = None) -> str:
        """Returns the question that `text` asks after `earlier`: both together, or `text` alone."""
        kind = follow_up.kind_of(text)
        if kind not in ("refinement", "filter"):
            return text
        question = self.understand(earlier, projects)
        later = self.understand(follow_up.own_words(text), projects)
        combined = follow_up.narrowed(question, later)
        if combined:
            return combined
        circumstance = follow_up.circumstance_in(text)
        if circumstance and kind == "refinement":
            return parse.to_query_string(self._in_circumstance(question, circumstance, projects))
        return text

    def handles_named(self, name: str, projects: Collection[str] | None = None) -> list[str]:
        """Returns the handle that is exactly this name, else those of people so named in full."""
        if not name.strip("@ "):
            return []
        with self._knowledge.snapshot(Viewer.operator().within(projects)) as snapshot:
            people = snapshot.names.people(name)
        handles = {fold(person.handle): person.handle for person in people}
        wanted = fold(name.strip("@ "))
        if wanted in handles:
            return [handles[wanted]]
        return sorted(handles.values())

    def _in_circumstance(
        self,
        question: Question,
        circumstance: "Circumstance",
        projects: Collection[str] | None,
    ) -> Question:
        """Narrows to the files so named if they have an answer, and else adds to the subject."""
        place = circumstance.place
        if place and place.isalpha() and len(place) > 3:
            # The singular finds both tests/ and test_pay.py.
            question.paths = [place.removesuffix("s")]
            found = self.ask(parse.to_query_string(question), 1, projects=projects, llm=False)
            if found.excerpts and found.confident:
                return question
        if place:
            question.paths = []
        question.topic = f"{question.topic.rstrip('?')} {circumstance.phrase}".strip()
        return question
