"""Handles Share, which posts what one person saw to the whole channel."""

from dataclasses import replace

from bot.errors import UsageError
from bot.models import Answer, Excerpt
from bot.slack import blocks, buttons
from bot.slack.answering import Answering, add_notice
from bot.slack.delivery import ReplyTarget
from bot.slack.handlers.remarks import Remarks
from bot.slack.pages import fingerprint
from bot.slack.visibility import Visibility

_RESTRICTED = "I can't share this here: part of it is from a project limited to another channel."
_CHANGED = "This answer has changed since you saw it."
_CHANNEL_VERSION = "Without the projects that this channel may not see, the answer is this one."


class Sharing:
    """Posts answers and remarks openly, where all who read may see them."""

    def __init__(self, visibility: Visibility, answering: Answering, remarks: Remarks) -> None:
        self._visibility = visibility
        self._answering = answering
        self._remarks = remarks

    def answer(self, target: ReplyTarget, value: str) -> str:
        """Posts the excerpts that the asker saw, in an answer made for the whole channel."""
        page = self._answering.page_from(value)
        self._visibility.check_readers(target)
        seen = self._answering.again(target, page)
        has_changed = fingerprint(seen) != page.fingerprint
        if has_changed and not (seen.excerpts and seen.confident):
            raise UsageError(f"{_CHANGED} Ask again, then share.")
        if has_changed:
            add_notice(seen, f"Not shared yet. {_CHANGED}")
            self._answering.send(target, page, seen, openly=False)
            return "offered the new version"
        self._check_open(target, seen.excerpts)
        # The asker's heading, counts, notices and order may tell what the channel is not to see.
        open_page = replace(page, is_open=True)
        shared = self._answering.again(target, open_page)
        if not shared.excerpts:
            raise UsageError(_RESTRICTED)
        if _comments_of(shared) != _comments_of(seen):
            add_notice(shared, f"Not shared yet. {_CHANNEL_VERSION}")
            self._answering.send(target, open_page, shared, openly=False)
            return "offered the channel's version"
        # The question was typed in private, so it is not for others to pass on.
        message = blocks.answer_message(shared, buttons.vote_values(""), shared_by=target.user)
        target.send(message, openly=True)
        return "shared"

    def remark(self, target: ReplyTarget, value: str) -> str:
        """Posts one remark of a thread to the whole channel."""
        project, comment = buttons.comment_from(value)
        self._visibility.check_readers(target)
        thread, focus = self._remarks.find(target, project, comment)
        self._check_open(target, thread.excerpts)
        target.send(blocks.remark_message(thread, focus, target.user), openly=True)
        return "shared"

    def _check_open(self, target: ReplyTarget, excerpts: list[Excerpt]) -> None:
        open_here = self._visibility.projects(target, is_open=True)
        if any(excerpt.project not in open_here for excerpt in excerpts):
            raise UsageError(_RESTRICTED)


def _comments_of(answer: Answer) -> set[tuple[str, str]]:
    return {(excerpt.project, excerpt.id) for excerpt in answer.excerpts}
