"""Turns a question's filters into the set of remarks that may be ranked."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np
from rapidfuzz import fuzz, process

from bot import links
from bot.knowledge.read.snapshot import Snapshot
from bot.ml.arrays import Mask
from bot.models import Question
from bot.text.formatting import counted, in_words

_MOST_CHOICES_NAMED = 8


@dataclass
class Selection:
    """The remarks that pass the filters, and what the asker should know about the filters."""

    allowed: Mask
    notices: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    reviews: list[int] = field(default_factory=list)  # The keys of those that were named.


def select(question: Question, snapshot: Snapshot) -> Selection:
    """Applies a question's filters."""
    scope = snapshot.scope
    selection = Selection(scope.human)
    resolver = _Resolver(snapshot, selection)
    keys: dict[str, list[int]] = {}
    if question.projects:
        keys["projects"] = [pk for name in question.projects for pk in resolver.projects(name)]
    if question.authors:
        keys["people"] = [pk for name in question.authors for pk in resolver.people(name)]
    if question.paths:
        keys["paths"] = [pk for text in question.paths for pk in resolver.paths(text)]
    if question.reviews:
        within = keys.get("projects", [])
        keys["reviews"] = [pk for name in question.reviews for pk in resolver.reviews(name, within)]
        selection.reviews = keys["reviews"]
    allowed = scope.filter(scope.human, **keys)
    if question.recipients:
        received = [resolver.received_by(name) for name in question.recipients]
        allowed = allowed & np.logical_or.reduce(received)
    if question.since or question.before:
        if undated := scope.count_undated(allowed):
            left_out = counted(undated, "undated comment")
            selection.notices.append(f"The date filter could not place {left_out}.")
        allowed = scope.filter_dates(allowed, question.since, question.before)
    selection.allowed = allowed & scope.remarks
    return selection


def expand_projects(question: Question, snapshot: Snapshot) -> Question:
    """Returns the question with the projects that a link, an owner or `acme/*` stands for."""
    known = snapshot.scope.projects.values()
    projects = []
    for name in question.projects:
        meant = []
        if not snapshot.names.projects(name):
            pattern = re.sub(r"^https?://[^/]+/", "", name).strip("/").removesuffix(".git").lower()
            shapes = (pattern, f"*/{pattern}", f"{pattern}/*")
            meant = [p for p in known if any(fnmatchcase(p.lower(), shape) for shape in shapes)]
        projects += meant or [name]
    return question.model_copy(update={"projects": projects})


def describe_filters(question: Question) -> str:
    """Returns the filters but the projects in words: "from ana, in src/, since 2024-01-01"."""
    lists = [("from", question.authors), ("in", question.paths), ("in", question.reviews)]
    lists.insert(1, ("on changes by", question.recipients))
    parts = [f"{word} {in_words(names, 'or')}" for word, names in lists if names]
    if question.since:
        parts.append(f"since {question.since}")
    if question.before:
        parts.append(f"before {question.before}")
    return ", ".join(parts)


class _Resolver:
    """Finds the keys that a filter's name means, and notes each name that means none."""

    def __init__(self, snapshot: Snapshot, selection: Selection) -> None:
        self._snapshot = snapshot
        self._names = snapshot.names
        self._selection = selection

    def projects(self, name: str) -> list[int]:
        found = self._names.projects(name)
        if not found:
            scope = self._snapshot.scope
            hint = _did_you_mean(name, set(scope.project_names(scope.visible)))
            self._selection.notices.append(f"I know no project {name}.{hint}")
        return found

    def people(self, name: str) -> list[int]:
        if found := self._names.people_keys([name]):
            return found
        everybody: set[str] = set()
        by_part: set[str] = set()
        for person in self._names.all_people:
            everybody.update((person.handle, person.name))
            if name.casefold() in re.split(r"[ ,]+", f"{person.handle} {person.name}".casefold()):
                by_part.add(person.name or person.handle)
        if len(by_part) == 1:
            return self._names.people_keys(by_part)
        hint = _did_you_mean(name, by_part or {each for each in everybody if len(each) > 2})
        self._selection.notices.append(f"I know no reviewer called {name}.{hint}")
        return []

    def received_by(self, name: str) -> Mask:
        """Returns what others said on a person's changes."""
        scope, people = self._snapshot.scope, self._names.people(name)
        spellings = [name, *(person.handle for person in people)]
        reviews = self._snapshot.changes.by_authors(spellings)
        if not reviews:
            self._selection.notices.append(f"I know no change by {name}.")
        own = scope.filter(scope.human, people=[person.pk for person in people])
        return scope.filter(scope.human, reviews=list(reviews)) & ~own

    def paths(self, text: str) -> list[int]:
        text, _ = links.split_line(text)
        # With a slash or a dot it is a place or a file; without, any part of a name.
        found = self._names.paths(text, whole_parts=True) if "/" in text or "." in text else []
        found = found or self._names.paths(text, whole_parts=False)
        if not found:
            self._selection.notices.append(f"No comment is on a path with {text} in it.")
        return found

    def reviews(self, name: str, projects: list[int]) -> list[int]:
        found = self._snapshot.changes.named(name)
        if projects:
            wanted = [self._snapshot.scope.projects[pk] for pk in projects]
            found = [each for each in found if each.change.project in wanted]
        if not found:
            self._selection.notices.append(f"I know no review {name}.")
        changes = list({each.change.url or each.pk: each.change for each in found}.values())
        if len(changes) < 2:
            return [each.pk for each in found]
        choices = [f"{change.project}{change.review}" for change in changes]
        are_distinct = len(set(choices)) == len(choices)
        if not (are_distinct and all("#" in choice or "!" in choice for choice in choices)):
            choices = [str(change.url) for change in changes]
        titled = [f"{choice} ({c.title})" for choice, c in zip(choices, changes, strict=True)]
        self._selection.choices = choices
        named = titled[:_MOST_CHOICES_NAMED]
        if len(titled) > len(named):
            named.append(f"one of {len(titled) - len(named)} more")
        self._selection.notices.append(f"Which one do you mean: {in_words(named, 'or')}?")
        return []


def _did_you_mean(name: str, known: set[str]) -> str:
    near = process.extract(
        name, sorted(known), scorer=fuzz.WRatio, processor=str.casefold, limit=3, score_cutoff=70
    )
    if not near:
        return ""
    return f" Did you mean {in_words([match for match, _, _ in near], 'or')}?"
