"""Matches Slack's people to reviewers' handles. A match gives no rights."""

import re

from bot.errors import UsageError
from bot.precedent import Precedent
from bot.slack.access import Access

# How `incoming` writes a mention.
_MENTION = re.compile(r"@([UW][A-Z0-9]+)\b")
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
_WHO_ARE_YOU = (
    'I don\'t know who you are in the reviews. Tell me with "i am HANDLE", then ask again.'
)


class People:
    """Puts reviewers' handles in the place of mentions and of "I"."""

    def __init__(self, precedent: Precedent, access: Access) -> None:
        self._precedent = precedent
        self._access = access

    def with_handles(self, text: str, asker: str, mentioned: set[str], projects: set[str]) -> str:
        """Returns a question that names handles, or raises UsageError to ask for one."""
        for user in sorted(mentioned):
            text = self._with_colleague(text, user, projects)
        pieces = _QUOTED.split(text)
        pieces[::2] = [self._with_asker(prose, asker, projects) for prose in pieces[::2]]
        return "".join(pieces)

    def handle_of(self, user: str, projects: set[str]) -> str | None:
        """Returns the handle that a person gave, else the only one that their Slack name is."""
        given = self._precedent.handle_of(user)
        if given:
            # A handle from a hidden project must not be named.
            return given if self._precedent.handles_named(given, projects) else None
        handles = set()
        for name in self._access.names_of(user):
            handles.update(self._precedent.handles_named(name, projects))
        return handles.pop() if len(handles) == 1 else None

    def _with_colleague(self, text: str, user: str, projects: set[str]) -> str:
        question = self._precedent.understand(text, projects)
        if user.lower() not in " ".join([question.topic, *question.authors]).lower():
            return without_mentions(text, {user}, stand_in="@someone")  # As in "cc @mia".
        handle = self.handle_of(user, projects)
        if not handle:
            raise UsageError(
                f"I don't know which reviewer {self._access.name_of(user)} is. "
                'Ask with their handle, as in from:HANDLE, or they can tell me "i am HANDLE".'
            )
        return without_mentions(text, {user}, stand_in=_as_typed(handle))

    def _with_asker(self, prose: str, asker: str, projects: set[str]) -> str:
        for pattern, wording in _THE_ASKER.items():
            found = re.search(pattern, prose.replace("’", "'"), re.IGNORECASE)
            if not found:
                continue
            handle = self.handle_of(asker, projects)
            if not handle:
                raise UsageError(_WHO_ARE_YOU)
            named = wording.format(name=_as_typed(handle), handle=handle)
            return prose[: found.start()] + named + prose[found.end() :]
        return prose


def without_mentions(text: str, users: set[str], stand_in: str = "") -> str:
    """Returns the text with `stand_in` in the place of each mention of these users."""
    return _MENTION.sub(lambda found: stand_in if found[1] in users else found[0], text)


def _as_typed(handle: str) -> str:
    # Reviewers known from mail have their full name for a handle.
    return handle if " " in handle else f"@{handle}"
