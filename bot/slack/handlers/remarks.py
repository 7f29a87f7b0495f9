"""Handles the buttons about one remark: its thread, its quotation, and a maintainer's marks."""

from typing import Literal

from bot.errors import FileReplacedError, PrecedentError, UsageError
from bot.layout.markdown import markdown_quotation
from bot.models import Answer, Excerpt
from bot.precedent import Precedent
from bot.slack import blocks, buttons
from bot.slack.access import Access
from bot.slack.delivery import ReplyTarget
from bot.slack.visibility import Visibility

Standing = Literal["rule", "outdated"] | None

_MARKED: dict[Standing, str] = {
    "rule": "Marked as the rule, under your name. It now comes first on its subject.",
    "outdated": "Marked as outdated, under your name. It now sinks, and is labelled.",
    None: "The mark is cleared.",
}


class Remarks:
    """Shows, quotes and marks single remarks."""

    def __init__(self, precedent: Precedent, access: Access, visibility: Visibility) -> None:
        self._precedent = precedent
        self._access = access
        self._visibility = visibility

    def thread(self, target: ReplyTarget, value: str) -> str:
        """Shows the thread around a remark to whoever clicked."""
        return self.show_thread(target, *buttons.comment_from(value), openly=False)

    def show_thread(self, target: ReplyTarget, project: str, comment: str, *, openly: bool) -> str:
        """Sends a remark's thread, with the buttons that this asker can use on the remark."""
        thread, focus = self.find(target, project, comment, is_open=openly)
        can_share = target.can_share and bool(target.response_url)
        can_mark = self._is_maintainer(target)
        message = blocks.thread_message(thread, focus, can_share=can_share, can_mark=can_mark)
        target.send(message, openly=openly)
        return "thread"

    def copy(self, target: ReplyTarget, value: str) -> str:
        """Shows a remark as a Markdown quotation to whoever clicked."""
        _, focus = self.find(target, *buttons.comment_from(value))
        target.send(blocks.quotation_message(markdown_quotation(focus)))
        return "quotation"

    def mark(self, standing: Standing, target: ReplyTarget, value: str) -> str:
        """Marks a remark, or with None clears its mark, if a maintainer clicked."""
        if not self._is_maintainer(target):
            raise UsageError("Only a maintainer can mark a remark.")
        _, focus = self.find(target, *buttons.comment_from(value))
        by = self._access.name_of(target.user)
        self._precedent.mark(
            focus.id, standing, by=by, project=focus.project, projects={focus.project}
        )
        target.send(blocks.plain_message(_MARKED[standing]))
        return f"marked {standing or 'clear'}"

    def find(
        self, target: ReplyTarget, project: str, comment: str, *, is_open: bool = False
    ) -> tuple[Answer, Excerpt]:
        """Returns a remark's thread and the remark, or raises UsageError if it is hidden."""
        projects = self._visibility.projects(target, is_open=is_open) & {project}
        try:
            thread = self._precedent.thread(comment, project, projects=projects)
        except FileReplacedError:
            raise
        except PrecedentError:
            raise UsageError("That comment is no longer available.") from None
        focus = next(excerpt for excerpt in thread.excerpts if excerpt.id == thread.focus)
        return thread, focus

    def _is_maintainer(self, target: ReplyTarget) -> bool:
        return target.user in self._precedent.settings.maintainers
