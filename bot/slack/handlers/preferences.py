"""Handles `default PROJECT` and `i am HANDLE`, which are commands only if the name is known."""

import re

from bot import links
from bot.precedent import Precedent
from bot.slack import blocks
from bot.slack.delivery import ReplyTarget
from bot.slack.visibility import Visibility
from bot.text.formatting import projects_in_words

_DEFAULT = re.compile(r"default:?\s+(.{1,2000})", re.IGNORECASE | re.DOTALL)
_I_AM = re.compile(r"i(?: am|['’]m) +(.{1,100})", re.IGNORECASE)
_NO_DEFAULT = ("everywhere", "none", "off")
_NOBODY = "nobody"


class Preferences:
    """Stores a channel's default projects, and a person's handle."""

    def __init__(self, precedent: Precedent, visibility: Visibility) -> None:
        self._precedent = precedent
        self._visibility = visibility

    def obey(self, target: ReplyTarget, text: str, *, is_open: bool) -> str | None:
        """Carries a command out and returns the words for the log, or None if it is none."""
        text = text.replace("`", "").rstrip(".! ")
        default, i_am = _DEFAULT.fullmatch(text), _I_AM.fullmatch(text)
        if default:
            return self._set_default(target, default[1].replace(",", " ").split(), is_open)
        if i_am:
            return self._set_handle(target, i_am[1])
        return None

    def _set_default(self, target: ReplyTarget, names: list[str], is_open: bool) -> str | None:
        visible = self._visibility.projects_of(target.user)
        projects = _projects_named(names, visible)
        if projects:
            reply = (
                f"Questions here now search {projects_in_words(projects)} first. "
                'To undo that, say "default everywhere".'
            )
        elif " ".join(names).lower() in _NO_DEFAULT and self._has_default(target):
            reply = "Questions here now search everywhere."
        else:
            return None
        self._precedent.set_default_projects(target.channel, projects)
        open_here = self._visibility.projects(target, is_open=True)
        target.send(blocks.plain_message(reply), openly=is_open and open_here >= set(projects))
        return "default set"

    def _has_default(self, target: ReplyTarget) -> bool:
        return bool(self._precedent.default_projects(target.channel))

    def _set_handle(self, target: ReplyTarget, name: str) -> str | None:
        handles = self._precedent.handles_named(name, self._visibility.projects_of(target.user))
        if len(handles) == 1:
            self._precedent.set_handle(target.user, handles[0])
            reply = f'Noted: you are {handles[0]} in the reviews. To undo that, say "i am nobody".'
        elif handles:
            reply = f'Several reviewers have that name. Say "i am" and one of {", ".join(handles)}.'
        elif name.lower() == _NOBODY and self._precedent.handle_of(target.user):
            self._precedent.set_handle(target.user, None)
            reply = "I have forgotten which handle you gave."
        else:
            return None
        target.send(blocks.plain_message(reply))
        return "handle"


def _projects_named(names: list[str], visible: set[str]) -> list[str]:
    """Returns the projects that the names mean, or none if any name means none."""
    projects = set()
    for name in names:
        if name.lower() == "and":
            continue
        exact = {project for project in visible if project.casefold() == name.casefold()}
        found = exact or {project for project in visible if links.names_project(project, name)}
        if not found:
            return []
        projects |= found
    return sorted(projects)
