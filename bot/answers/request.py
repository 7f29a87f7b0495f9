"""One question while it is being answered."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from bot.answers.query.filters import Selection, describe_filters
from bot.knowledge.read.scope import Scope
from bot.ml.arrays import Keys, Mask
from bot.models import Answer, Question
from bot.text.formatting import in_reviews, projects_in_words, years

Item = TypeVar("Item")


@dataclass
class Request:
    """A parsed question, the remarks that its filters allow, and the answer so far."""

    question: Question
    selection: Selection
    answer: Answer
    offset: int
    limit: int
    found_nothing: bool = False

    @property
    def wanted(self) -> int:
        """How many results to find: up to this page's end, and one to show if more follow."""
        return self.offset + self.limit + 1

    def page_of(self, results: Sequence[Item]) -> Sequence[Item]:
        """Returns the results of this page, and notes in the answer whether more follow."""
        end = self.offset + self.limit
        self.answer.more = len(results) > end
        return results[self.offset : end]

    def notify(self, notice: str) -> None:
        """Adds a sentence to the answer's notice."""
        self.answer.notice = f"{self.answer.notice or ''} {notice}".strip()

    def notify_corrections(self, corrections: dict[str, str]) -> None:
        """Says how each misspelt word was read."""
        for typed, corrected in corrections.items():
            self.notify(f'I read "{typed}" as "{corrected}".')

    def summarize(self, found: Mask | Keys, scope: Scope, *, names_filters: bool = True) -> None:
        """Writes the answer's opening line, which counts the remarks that were found."""
        self.answer.projects = scope.project_names(found)
        parts = [
            in_reviews(len(scope.columns.review[found]), "remark", scope.count_reviews(found)),
            describe_filters(self.question) if names_filters else "",
            years(*scope.date_range(found)),
            f"in {projects_in_words(self.answer.projects)}",
        ]
        self.answer.summary = ", ".join(filter(None, parts))
