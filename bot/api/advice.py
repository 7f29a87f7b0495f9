"""The facade's methods that give advice without a question."""

from collections.abc import Collection, Sequence
from datetime import date

from bot import limits
from bot.api.deferred import dates
from bot.api.questions import QuestionMethods
from bot.errors import AmbiguousNameError, NotFoundError, UsageError
from bot.identity import fold
from bot.knowledge.access.restrictions import restrictions
from bot.knowledge.read.lookup import projects_meant
from bot.models import Answer, Question
from bot.text.formatting import in_words


class AdviceMethods(QuestionMethods):
    """Finds what reviewers keep saying, and where it may be passed on from."""

    def recurring(
        self,
        subject: str = "",
        *,
        project: str | None = None,
        path: str | None = None,
        since: date | str | None = None,
        limit: int = 10,
        projects: Collection[str] | None = None,
    ) -> Answer:
        """Returns the advice that recurs: on one subject, project or folder if one is named.

        `since` is a date, or a text such as "2024" or "2024-03-01".
        """
        if len(subject) > limits.QUESTION_CHARACTERS:
            raise UsageError(
                f"A subject can have at most {limits.QUESTION_CHARACTERS:,} characters."
            )
        topic = " ".join(subject.encode(errors="replace").decode().split())
        question = Question(intent="recurring", topic=topic, since=_first_day(since))
        if project:
            question.projects = [project]
        if path:
            question.paths = [path]
        return self.search(question, limit, projects=projects)

    def shareable_projects(self, named: Sequence[str] = ()) -> list[str]:
        """Returns the projects to show to readers who are not known, as a page's or an agent's.

        These are the named ones, restricted or not. With none named, they are all the open ones.
        """
        with self._reading() as db:
            channels = restrictions(db)
        if not named:
            return [project for project in channels if not channels[project]]
        return [project for name in named for project in _project_meant(name, channels)]


def _first_day(since: date | str | None) -> date | None:
    if not isinstance(since, str):
        return since
    days = dates.period(since.strip())
    if not days:
        raise UsageError(f'"{since}" is no date. Write it as 2024, 2024-03 or 2024-03-01.')
    return days[0]


def _project_meant(name: str, known: Collection[str]) -> list[str]:
    """Returns the spellings of the one project that a name means."""
    meant = sorted(projects_meant(known, name))
    if not (name and meant):
        raise NotFoundError(f'There is no project "{name}".')
    if len(set(map(fold, meant))) > 1:
        raise AmbiguousNameError(f"{name} could be {in_words(meant, 'or')}.")
    return meant
