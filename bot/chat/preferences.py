"""What a chat's users have told it: their handles, and the projects that a channel searches first.

Neither gives any rights.
"""

import re
from dataclasses import replace

from bot.answers.query.cleaning import clean_message
from bot.chat.answering import narrowed
from bot.chat.buttons import PageRef
from bot.chat.conversation import Conversation
from bot.chat.messages import ChatPage, plain_page
from bot.errors import UsageError
from bot.identity import fold
from bot.text.formatting import projects_in_words

_I_AM = re.compile(r"i(?: am|['’]m) +(.{1,100})", re.IGNORECASE)
_QUOTED = re.compile(r'(```.*?```|`[^`]+`|"[^"]+")', re.DOTALL)
_SAID = r"(?:said|wrote|written|commented|suggested|recommended|mentioned)"
_SAY = r"(?:say|write|comment|suggest|recommend|mention|think)"
# The asker as a reviewer, which the "I" of "should I" is not. Each has its wording for a name.
_THE_ASKER = {
    rf"(?<=\bdid )I(?= (?:ever |already )?{_SAY}\b)": "{name}",
    rf"\bhave I(?= (?:ever |already )?{_SAID}\b)": "has {name}",
    rf"\bwhat I(?:'ve| have)? {_SAID}\b": "what did {name} say",
    r"\bdo I(?= keep (?:on )?(?:say|ask|repeat)ing\b)": "does {name}",
    r"\b(?:from|by) me\b(?=\W*\Z| (?:on|about|in|since|before|only)\b)": "from {name}",
    r"\bfrom:me\b(?![.-]\w)": 'from:"{handle}"',
    r"\A(?:(?:show|list|find)(?: me)? |what (?:are|were|is|was) )?my (?:own |past )?"
    r"(?:remarks|comments|feedback|advice|reviews)(?=\W*\Z| (?:on|about|in|since|before)\b)": (
        "remarks from {name}"
    ),
}
_SUBJECT_OF_FEEDBACK = re.compile(r"\b(?:about|regarding|on) (?!(?:my|me|mine)\b)(.+)", re.I)
_WHO_ARE_YOU = (
    'I don\'t know who you are in the reviews. Tell me with "i am HANDLE", then ask again.'
)
_DEFAULT = re.compile(r"default:?\s+(.{1,2000})", re.IGNORECASE | re.DOTALL)
_NO_DEFAULT = ("everywhere", "none", "off")


def set_handle(conversation: Conversation, text: str) -> ChatPage | None:
    """Carries out `i am HANDLE`. With any other word it is no command, and gives None."""
    found = _I_AM.fullmatch(text)
    if not found:
        return None
    user, state = conversation.message.user, conversation.knowledge.state
    handles = handles_named(conversation, found[1], is_open=False)
    if len(handles) == 1:
        state.set_handle(user, handles[0])
        reply = f'Noted: you are {handles[0]} in the reviews. To undo that, say "i am nobody".'
    elif handles:
        reply = f'Several reviewers have that name. Say "i am" and one of {", ".join(handles)}.'
    elif found[1].lower() == "nobody" and state.handle_of(user):
        state.set_handle(user, None)
        reply = "I have forgotten which handle you gave."
    else:
        return None
    return plain_page(reply, "handle")


def with_handles(conversation: Conversation) -> str:
    """Returns the text with handles for mentions and "I", or raises UsageError to ask for one."""
    text = conversation.message.text
    for user in sorted(conversation.message.mentions):
        text = replace_mention(text, user, _colleague(conversation, text, user))
    pieces = _QUOTED.split(text)
    pieces[::2] = [_with_asker(conversation, prose) for prose in pieces[::2]]
    return "".join(pieces)


def replace_mention(text: str, user: str, stand_in: str) -> str:
    """Returns the text with `stand_in` in the place of each mention of this user."""
    return re.sub(rf"@{re.escape(user)}(?!\w)", lambda _: stand_in, text)


def own_feedback(conversation: Conversation, text: str) -> PageRef:
    """Returns the question that "what feedback have I had about X?" stands for."""
    handle, is_open = (
        _handle_of(conversation, conversation.message.user),
        conversation.message.is_open,
    )
    if not handle:
        raise UsageError(_WHO_ARE_YOU)
    question = conversation.parse(text, is_open)
    subject = _SUBJECT_OF_FEEDBACK.search(question.topic)
    topic = subject[1].rstrip("?!. ") if subject else ""
    return narrowed(question, is_open, topic=topic, recipients=[handle], intent="search")


def _colleague(conversation: Conversation, text: str, user: str) -> str:
    if f"@{user}" not in clean_message(text):
        return "@someone"  # As in "cc @mia", which is no part of the question.
    handle = _handle_of(conversation, user)
    if not handle:
        raise UsageError(
            f"I don't know which reviewer {conversation.name_of(user)} is. "
            'Ask with their handle, as in from:HANDLE, or they can tell me "i am HANDLE".'
        )
    return _as_typed(handle)


def _with_asker(conversation: Conversation, prose: str) -> str:
    for pattern, wording in _THE_ASKER.items():
        found = re.search(pattern, prose.replace("’", "'"), re.IGNORECASE)
        if not found:
            continue
        handle = _handle_of(conversation, conversation.message.user)
        if not handle:
            raise UsageError(_WHO_ARE_YOU)
        named = wording.format(name=_as_typed(handle), handle=handle)
        return prose[: found.start()] + named + prose[found.end() :]
    return prose


def _handle_of(conversation: Conversation, user: str) -> str | None:
    """Returns the handle that a person gave, else the only one that their name in the chat is."""
    is_open = conversation.message.is_open
    given = conversation.knowledge.state.handle_of(user)
    if given:
        # A handle from a hidden project must not be named.
        return given if handles_named(conversation, given, is_open) else None
    handles = set()
    for name in conversation.names_of(user):
        handles.update(handles_named(conversation, name, is_open))
    return handles.pop() if len(handles) == 1 else None


def handles_named(conversation: Conversation, name: str, is_open: bool) -> list[str]:
    """Returns the handle that is exactly this name, else those of people so named in full."""
    wanted = fold(name.strip("@ "))
    if not wanted:
        return []
    with conversation.knowledge.snapshot(conversation.viewer(is_open)) as snapshot:
        handles = {fold(person.handle): person.handle for person in snapshot.names.people(name)}
        # A newcomer may have written changes, and no comment yet.
        authors = [] if handles else snapshot.changes.by_authors([wanted]).values()
        handles |= {fold(author): author for author in authors}
    return [handles[wanted]] if wanted in handles else sorted(handles.values())


def _as_typed(handle: str) -> str:
    # Reviewers known from mail have their full name for a handle.
    return handle if " " in handle else f"@{handle}"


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
