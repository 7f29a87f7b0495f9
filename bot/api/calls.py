"""Defines what a command asks, so that it runs alike on a file and on the team's server."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter

from bot import errors
from bot.logs import describe_failure
from bot.models import Answer, Viewer
from bot.sources import git

if TYPE_CHECKING:
    from bot.precedent import Precedent

PATH = "/answer"

_MOST_REMOTES = 20


class Ask(BaseModel):
    """A question in plain words."""

    command: Literal["ask"] = "ask"
    question: str
    limit: int | None = None
    llm: bool = True

    def run(self, precedent: "Precedent", viewer: Viewer) -> Answer:
        """Answers from what the viewer may see."""
        return precedent.ask(self.question, self.limit, viewer=viewer, llm=self.llm)


class Thread(BaseModel):
    """The exchange around one comment."""

    command: Literal["thread"] = "thread"
    comment: str
    project: str | None = None

    def run(self, precedent: "Precedent", viewer: Viewer) -> Answer:
        """Answers from what the viewer may see."""
        return precedent.thread(self.comment, self.project, viewer=viewer)


class Recurring(BaseModel):
    """The advice that recurs. If it is to be published, only a named project may be restricted."""

    command: Literal["recurring"] = "recurring"
    subject: str = ""
    project: str | None = None
    path: str | None = None
    since: str | None = None
    limit: int
    is_to_publish: bool = False

    def run(self, precedent: "Precedent", viewer: Viewer) -> Answer:
        """Answers from what the viewer may see."""
        if self.is_to_publish:
            named = [self.project] if self.project else []
            viewer = viewer.within(precedent.shareable_projects(named, viewer=viewer))
        return precedent.recurring(
            self.subject,
            project=self.project,
            path=self.path,
            since=self.since,
            limit=self.limit,
            viewer=viewer,
        )


class Check(BaseModel):
    """A diff or a review's link. Without a `project`, the checkout's `remotes` may name one."""

    command: Literal["check"] = "check"
    change: str
    project: str | None = None
    remotes: list[str] = Field(default=[], max_length=_MOST_REMOTES)
    limit: int
    llm: bool = True

    def run(self, precedent: "Precedent", viewer: Viewer) -> Answer:
        """Answers from what the viewer may see."""
        project = self.project or precedent.project_at(self.remotes, viewer=viewer)
        return precedent.check(
            self.change, project=project, limit=self.limit, viewer=viewer, llm=self.llm
        )


Call = Ask | Thread | Recurring | Check
CALLS: TypeAdapter[Call] = TypeAdapter(Annotated[Call, Field(discriminator="command")])


class Outcome(BaseModel):
    """An answer, with what the terminal shows beside it."""

    answer: Answer
    highlights: list[str] = []  # An answer's own JSON leaves them out.
    examples: list[str] = []


class Failure(BaseModel):
    """Why a call has no answer."""

    error: str
    kind: str = errors.PrecedentError.__name__

    @classmethod
    def of(cls, error: Exception) -> Self:
        """Describes an error, without the words of an unexpected one."""
        return cls(error=describe_failure(error), kind=type(error).__name__)

    def as_error(self) -> errors.PrecedentError:
        """Returns the error that the same call on a file would have raised."""
        known = (errors.UsageError, errors.AmbiguousNameError, errors.NotFoundError)
        by_name = {kind.__name__: kind for kind in known}
        return by_name.get(self.kind, errors.PrecedentError)(self.error)


def run(call: Call, precedent: "Precedent", viewer: Viewer) -> Outcome:
    """Answers a call from an open knowledge base."""
    answer = call.run(precedent, viewer)
    outcome = Outcome(answer=answer, highlights=answer.highlights)
    if answer.kind == "chat":
        from bot.chat.chat import Chat

        outcome.examples = Chat(precedent).examples(viewer)
    return outcome


def check_here(
    answer: Callable[[Call], Outcome], diff: str | None, project: str | None, limit: int, llm: bool
) -> Answer:
    """Checks a diff of the current folder's checkout, or with None that checkout's branch."""
    remotes = [] if project else git.remote_addresses(Path())[:_MOST_REMOTES]

    def check(text: str) -> Answer:
        call = Check(change=text, project=project, remotes=remotes, limit=limit, llm=llm)
        return answer(call).answer

    return git.branch_diff(Path()).checked_by(check) if diff is None else check(diff)
