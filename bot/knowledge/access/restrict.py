"""Changes who may read a project: on the operator's word, or on its forge's."""

from typing import Any

from bot.errors import NotFoundError, PrecedentError
from bot.knowledge.access.moves import (
    gather_by_name,
    gather_reviews,
    return_reviews,
    reviews_elsewhere,
)
from bot.knowledge.access.projects import Privacy, Project, Projects
from bot.knowledge.access.resolver import Meaning, is_empty, repository_keys_of, resolve
from bot.knowledge.file.database import Database
from bot.models import Restriction
from bot.patterns import covers, without_host
from bot.text.formatting import some_in_words

_MOST_NAMED = 5


def restrict(
    db: Database, name: str, channels: tuple[str, ...], *, future: bool = False
) -> Restriction:
    """Limits what a name means to these channels' members, or with none opens it, or raises.

    `future` lets the name stand for a project or a pattern that nothing matches yet.
    """
    projects = Projects(db)
    meaning = resolve(db, name, projects.all())
    is_ahead = bool(future and channels and meaning.name)
    if not meaning.is_pattern:
        project = projects.get(meaning.name) if is_ahead and not meaning.projects else meaning.one()
        project = set_audience(db, projects, project, channels)
        if is_empty(db, project):
            gather_by_name(db, projects, project)
        holders = {each.project for each in reviews_elsewhere(db, project)} if channels else set()
        others = [each for each in map(projects.get, sorted(holders)) if not each.is_hidden]
        kept = [each.name for each in others if not each.is_within(project)]
        return Restriction(projects=[project.name], kept=kept)
    is_lifted = not channels and any(_is_same(meaning.name, each) for each in projects.patterns)
    done = apply_pattern(db, projects, meaning, channels)
    if done.projects or is_ahead or is_lifted:
        return done
    if not meaning.projects:
        raise NotFoundError(f"No project matches {meaning.name}.")
    raise PrecedentError(
        f"Nothing was changed. A pattern never shows a project to more people, so name each of "
        f"these by itself: {some_in_words(done.kept + done.hidden, _MOST_NAMED)}."
    )


def apply_pattern(
    db: Database,
    projects: Projects,
    meaning: Meaning,
    channels: tuple[str, ...],
    *,
    covers_private: bool = False,
) -> Restriction:
    """Gives a pattern its channels, also for later projects, or with none lifts it.

    The most particular word holds: a project's own channels, then a narrower pattern's. Only with
    `covers_private`, as a group is synced, does it show a private project to more people.
    """
    pattern = meaning.name
    for other in [each for each in projects.patterns if _is_same(pattern, each)]:
        projects.set_pattern(other, ())
    projects.set_pattern(pattern, channels)
    done = Restriction(pattern=pattern)
    for project in meaning.projects:
        # A group's audience is not for a project that only has some reviews from the group.
        is_stated = covers_private and all(
            covers(pattern, key) for key in repository_keys_of(db, project)
        )
        if project.is_hidden and not is_stated:
            done.hidden.append(project.name)
        elif channels and _may_limit(project, pattern, channels, is_stated):
            _change(db, projects, project, channels=channels, pattern=pattern, opened=None)
            done.projects.append(project.name)
        elif not channels and _may_open(db, projects, project, pattern, is_stated):
            if is_stated:
                set_audience(db, projects, project, ())
            else:
                # That states no audience, with which a sync would read restricted branches.
                _change(db, projects, project, channels=(), pattern=None)
            done.projects.append(project.name)
        elif set(project.channels) == set(channels):
            done.projects.append(project.name)
        else:
            done.kept.append(project.name)
    return done


def set_audience(
    db: Database, projects: Projects, project: Project, channels: tuple[str, ...]
) -> Project:
    """Gives one project channels of its own, or with none opens it to everyone."""
    opened = None
    if not channels:
        # That a public repository is for everyone says nothing of who may read it once private.
        opened = "always" if project.may_be_private else "while public"
    return _change(db, projects, project, channels=channels, pattern=None, opened=opened)


def note_privacy(db: Database, projects: Projects, project: Project, privacy: Privacy) -> Project:
    """Records what a sync or an export says of a project's repository."""
    if project.privacy == privacy:
        return project
    opened = "while public" if project.opened and privacy == "public" else project.opened
    return _change(db, projects, project, privacy=privacy, opened=opened)


def _is_same(pattern: str, stored: str | None) -> bool:
    """Says whether a pattern restates a stored one, perhaps without its host."""
    return stored is not None and pattern in (stored, without_host(stored))


def _may_limit(
    project: Project, pattern: str, channels: tuple[str, ...], covers_private: bool
) -> bool:
    """Says whether a project is open, or has its channels from this pattern or a broader one."""
    if not project.channels or not project.pattern:
        return not project.channels
    new, old = without_host(pattern), without_host(project.pattern)
    if new == old:
        is_narrower = set(channels) <= set(project.channels)
        return covers_private or is_narrower or not project.may_be_private
    # Of two that only overlap, such as `acme/*` and `*-secret`, neither is the more particular.
    return covers(old, new)


def _may_open(
    db: Database, projects: Projects, project: Project, pattern: str, covers_private: bool
) -> bool:
    """Says whether this pattern alone limited a project, and everyone could read it without."""
    if not project.channels:
        return True
    if not _is_same(pattern, project.pattern) or (project.may_be_private and not covers_private):
        return False
    return not projects.pattern_for(project.name, *repository_keys_of(db, project))


def _change(db: Database, projects: Projects, project: Project, **fields: Any) -> Project:
    changed = projects.change(project, **fields)
    if (changed.channels, changed.is_hidden) != (project.channels, project.is_hidden):
        if not changed.is_narrower_than(project):
            return_reviews(db, projects, changed)
        gather_reviews(db, projects, changed)
    return changed
