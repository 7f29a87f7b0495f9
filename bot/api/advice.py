"""The facade's methods that give advice without a question."""

from collections.abc import Collection

from bot.api.questions import QuestionMethods
from bot.models import Answer, Question


class AdviceMethods(QuestionMethods):
    """Finds what reviewers keep saying."""

    def recurring(
        self,
        *,
        project: str | None = None,
        path: str | None = None,
        limit: int = 10,
        projects: Collection[str] | None = None,
    ) -> Answer:
        """Returns the advice that recurs, in one project or folder if one is named."""
        question = Question(intent="recurring")
        if project:
            question.projects = [project]
        if path:
            question.paths = [path]
        return self.search(question, limit, projects=projects)
