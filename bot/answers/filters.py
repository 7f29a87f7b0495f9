"""Turns a question's filters into the set of remarks that may be ranked."""

import re
from dataclasses import dataclass, field

import numpy as np
from rapidfuzz import fuzz, process

from bot.answers.wording import counted, in_words
from bot.knowledge.catalog import UNDATED, Mask, day_number
from bot.knowledge.view import Speaker, View
from bot.models import Question


@dataclass
class Selection:
    allowed: Mask
    notices: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)


def select(question: Question, view: View) -> Selection:
    selection = Selection(view.human)
    projects = [pk for name in question.projects for pk in _projects(name, view, selection)]
    found = {
        "project": projects,
        "person": [s.pk for name in question.authors for s in _speakers(name, view, selection)],
        "path": [pk for text in question.paths for pk in _paths(text, view, selection)],
        "review": [
            pk for name in question.reviews for pk in _reviews(name, projects, view, selection)
        ],
    }
    asked = (question.projects, question.authors, question.paths, question.reviews)
    for (card_field, keys), names in zip(found.items(), asked, strict=True):
        if names:
            selection.allowed = selection.allowed & view.cards.among(card_field, keys)
    if question.since or question.before:
        days = view.cards["day"]
        if undated := int(np.count_nonzero(selection.allowed & (days == UNDATED))):
            unplaced = counted(undated, "undated comment")
            selection.notices.append(f"The date filter could not place {unplaced}.")
        selection.allowed = selection.allowed & (days >= max(1, day_number(question.since)))
        if question.before:
            selection.allowed &= days < day_number(question.before)
    selection.allowed = selection.allowed & view.remarks
    return selection


def described(question: Question) -> str:
    """The filters in words, such as "from ana, in src/, since 2024-01-01"."""
    groups = [
        ("from", question.authors),
        ("in", question.paths),
        ("in", question.reviews),
        ("since", [str(question.since)] if question.since else []),
        ("before", [str(question.before)] if question.before else []),
    ]
    return ", ".join(f"{word} {in_words(names, 'or')}" for word, names in groups if names)


def _suggestions(name: str, known: set[str]) -> str:
    near = process.extract(
        name, sorted(known), scorer=fuzz.WRatio, processor=str.casefold, limit=3, score_cutoff=70
    )
    return f" Did you mean {in_words([match for match, _, _ in near], 'or')}?" if near else ""


def _projects(name: str, view: View, selection: Selection) -> list[int]:
    found = view.projects_called(name)
    if not found:
        hint = _suggestions(name, set(view.project_names(view.visible)))
        selection.notices.append(f"I know no project {name}.{hint}")
    return found


def _speakers(name: str, view: View, selection: Selection) -> list[Speaker]:
    if found := view.speakers_called(name):
        return found
    by_part = {
        speaker.name or speaker.handle
        for speaker in view.speakers
        if name.casefold() in re.split(r"[ ,]+", f"{speaker.handle} {speaker.name}".casefold())
    }
    if len(by_part) == 1:
        return view.speakers_called(by_part.pop())
    everyone = {each for speaker in view.speakers for each in (speaker.handle, speaker.name)}
    known = by_part or {each for each in everyone if len(each) > 2}
    selection.notices.append(f"I know no reviewer called {name}.{_suggestions(name, known)}")
    return []


def _paths(text: str, view: View, selection: Selection) -> list[int]:
    # With a slash it is a place; without one, any part of a name.
    found = view.paths_like(text, whole_parts=True) if "/" in text else []
    found = found or view.paths_like(text, whole_parts=False)
    if not found:
        selection.notices.append(f"No comment is on a path with {text} in it.")
    return found


def _reviews(name: str, projects: list[int], view: View, selection: Selection) -> list[int]:
    wanted = [view.projects[pk] for pk in projects]
    found = [e for e in view.reviews_called(name) if not wanted or e.change.project in wanted]
    changes = list({entry.change.url or entry.pk: entry.change for entry in found}.values())
    if not found:
        selection.notices.append(f"I know no review {name}.")
    elif len(changes) > 1:
        names = [f"{change.project}{change.review}" for change in changes]
        are_usable = len(set(names)) == len(names) and all("#" in n or "!" in n for n in names)
        selection.choices = names if are_usable else [str(change.url) for change in changes]
        titled = [f"{n} ({c.title})" for n, c in zip(selection.choices, changes, strict=True)]
        selection.notices.append(f"Which one do you mean: {in_words(titled[:8], 'or')}?")
        return []
    return [entry.pk for entry in found]
