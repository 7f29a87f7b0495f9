"""Shows one remark's thread, and shares, quotes and marks that remark."""

from typing import Literal

from bot.chat import buttons
from bot.chat.answering import check_shareable
from bot.chat.conversation import Conversation
from bot.chat.messages import ChatPage, page_to_copy, plain_page
from bot.errors import NotFoundError, UsageError
from bot.layout import labels
from bot.layout.answer import remark_layout, thread_layout
from bot.layout.markdown import markdown_quotation
from bot.models import Answer, Excerpt

Standing = Literal["rule", "outdated"] | None

_MARKED: dict[Standing, str] = {
    "rule": "Marked as the rule, under your name. It now comes first on its subject.",
    "outdated": "Marked as outdated, under your name. It now sinks, and is labelled.",
    None: "The mark is cleared.",
}


def thread(conversation: Conversation, project: str, comment: str) -> ChatPage:
    """Shows a remark's thread, with the buttons that this asker can use on the remark."""
    is_open = conversation.message.is_open
    found, focus = _find(conversation, project, comment, is_open=is_open)
    actions = [buttons.COPY]
    if conversation.message.can_share:
        actions.insert(0, buttons.SHARE_REMARK)
    if _is_maintainer(conversation):
        actions += [buttons.MARK_RULE, buttons.MARK_OUTDATED, buttons.CLEAR_MARK]
    row = [buttons.comment_button(action, focus) for action in actions]
    return ChatPage(thread_layout(found, focus), "thread", row, is_open=is_open)


def share(conversation: Conversation, project: str, comment: str) -> ChatPage:
    """Posts one remark of a thread to the whole channel."""
    found, focus = _find(conversation, project, comment)
    check_shareable(conversation, found.excerpts)
    layout = remark_layout(found, focus)
    return ChatPage(layout, "shared", is_open=True, shared_by=conversation.message.user)


def copy(conversation: Conversation, project: str, comment: str) -> ChatPage:
    """Gives a remark as a Markdown quotation."""
    _, focus = _find(conversation, project, comment)
    return page_to_copy(markdown_quotation(focus))


def mark(conversation: Conversation, project: str, comment: str, standing: Standing) -> ChatPage:
    """Marks a remark, or with None clears its mark, if a maintainer asks."""
    if not _is_maintainer(conversation):
        raise UsageError("Only a maintainer can mark a remark.")
    _, focus = _find(conversation, project, comment)
    marked = conversation.precedent.mark(
        focus.id,
        standing,
        by=conversation.name_of(conversation.message.user),
        project=project,
        viewer=conversation.asker.within([project]),
    )
    said = f"{_MARKED[standing]} {labels.reach(marked)}".strip()
    return plain_page(said, f"marked {standing or 'clear'}")


def _find(
    conversation: Conversation, project: str, comment: str, *, is_open: bool = False
) -> tuple[Answer, Excerpt]:
    """Returns a remark's thread and the remark, or raises UsageError if it is gone or hidden."""
    viewer = conversation.viewer(is_open).within([project])
    try:
        found = conversation.precedent.thread(comment, project, viewer=viewer)
    except NotFoundError:
        raise UsageError("That comment is no longer available.") from None
    return found, next(excerpt for excerpt in found.excerpts if excerpt.id == found.focus)


def _is_maintainer(conversation: Conversation) -> bool:
    return conversation.message.user in conversation.precedent.settings.maintainers
