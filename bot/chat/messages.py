"""Defines what goes into a chat, and what comes out."""

import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from bot.layout.elements import Layout, Role, text_line
from bot.layout.markdown import code_block, markdown_page


@dataclass(frozen=True)
class ChatMessage:
    """What somebody typed or clicked, and where. The ids are the chat's own."""

    text: str  # For a click, the button's value.
    user: str
    channel: str
    thread: str | None = None
    starts_thread: bool = False  # The thread will begin with an open reply to this message.
    # The reply is for the whole channel. Set it only if all who read there may ask.
    is_open: bool = False
    can_share: bool = False  # A private reply may offer Share. Its click needs `is_open`.
    button: str | None = None  # The action of the button that was clicked.
    command: str | None = None  # The command with which it was typed, such as "/precedent".
    is_forwarded: bool = False  # Somebody else wrote it, so nothing in it is a command.
    mentions: Collection[str] = ()  # The users who stand in the text as @ID.
    received: float = field(default_factory=time.monotonic)
    # Is entered while a language model is awaited, to give a sign of work.
    while_waiting: Callable[[], AbstractContextManager[object]] = nullcontext


@dataclass(frozen=True)
class Button:
    """A button. Its click comes back as `ChatMessage(value, ..., button=action)`."""

    action: str
    label: str
    value: str


@dataclass
class ChatPage:
    """One reply. All its text is literal, and none of it may be read as markup."""

    layout: Layout
    outcome: str  # A few words for a log, which never hold the question.
    buttons: list[Button] = field(default_factory=list)
    is_open: bool = False  # It is for the whole channel, and else for the asker alone.
    # The button that stands beside a remark, by the number of its section in the layout's body.
    thread_buttons: dict[int, Button] = field(default_factory=dict)
    shared_by: str | None = None  # The user who posts it.
    to_copy: str | None = None  # Text to show whole, in a block of code.

    def markdown(self) -> str:
        """Returns the page without its buttons, as Markdown in which people's words stay text."""
        written = markdown_page(self.layout)
        return f"{written}\n\n{code_block(self.to_copy)}" if self.to_copy else written


def page_to_copy(markdown: str) -> ChatPage:
    """Returns a page that offers quotations for a review."""
    layout = Layout("A quotation to copy", [text_line("Copy this into a review:", Role.CAPTION)])
    return ChatPage(layout, "quotation", to_copy=markdown)


def plain_page(words: str, outcome: str, *, is_open: bool = False) -> ChatPage:
    """Returns a page that says one thing."""
    return ChatPage(Layout(title=words, header=[text_line(words)]), outcome, is_open=is_open)
