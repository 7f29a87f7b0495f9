"""Sets a channel's default projects, and applies them to a question."""

import re
from dataclasses import replace

from bot.chat.buttons import PageRef
from bot.chat.conversation import Conversation
from bot.chat.messages import ChatPage, plain_page
from bot.text.formatting import projects_in_words

_DEFAULT = re.compile(r"default:?\s+(.{1,2000})", re.IGNORECASE | re.DOTALL)
_NO_DEFAULT = ("everywhere", "none", "off")


def set_defaults(conversation: Conversation, text: str) -> ChatPage | None:
    """Carries out `default PROJECT`. With any other word it is no command, and gives None."""
    found = _DEFAULT.fullmatch(text)
    if not found:
        return None
    message, state = conversation.message, conversation.knowledge.state
    names = found[1].replace(",", " ").split()
    viewer = conversation.viewer(is_open=False)
    meant = [
        conversation.precedent.visible(viewer, name) for name in names if name.lower() != "and"
    ]
    projects = sorted(set().union(*meant)) if all(meant) else []
    if projects:
        reply = (
            f"Questions here now search {projects_in_words(projects)} first. "
            'To undo that, say "default everywhere".'
        )
    elif " ".join(names).lower() in _NO_DEFAULT and state.default_projects(message.channel):
        reply = "Questions here now search everywhere."
    else:
        return None
    state.set_default_projects(message.channel, projects)
    is_open = message.is_open and set(projects) <= set(conversation.visible(is_open=True))
    return plain_page(reply, "default set", is_open=is_open)


def with_defaults(conversation: Conversation, page: PageRef) -> PageRef:
    """Limits a new question to the channel's default projects, unless it names its own."""
    defaults = conversation.knowledge.state.default_projects(conversation.message.channel)
    if not defaults or not page.parsed or page.parsed.projects:
        return page
    visible = conversation.visible(page.is_open)
    return replace(page, within=tuple(name for name in defaults if name in visible))
