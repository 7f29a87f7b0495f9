"""Decides which source and project a repository is, and who may read it, before it is synced.

A repository is known by its forge's id for it, since names are changed and then taken by others.
"""

import itertools
from contextlib import suppress
from dataclasses import dataclass, field

from bot import links
from bot.errors import AudienceNeededError, ForgottenError, PrecedentError
from bot.knowledge.access import restrictions
from bot.knowledge.access.projects import project_key
from bot.knowledge.file.database import Database
from bot.knowledge.following import renames, sources
from bot.knowledge.following.sources import Source
from bot.knowledge.store.exclusions import Exclusions
from bot.sources.forges.base import Forge, Repository
from bot.sources.forges.http import RequestError

_NOT_SIGNED_IN = (
    "It is read without signing in, so restricted branches are left out. To include them, "
    "sync it for some channels or for everyone."
)


@dataclass(frozen=True)
class Audience:
    """Says who may read a repository in Slack: these channels' members, or with none everyone."""

    channels: tuple[str, ...]
    keeps_channels: bool = False  # It gives way to any channels that the project has.


@dataclass
class Identity:
    """Holds what the forge says of the repository to be synced."""

    repository: Repository
    # Addresses that the forge redirects to it.
    old_addresses: list[str] = field(default_factory=list)
    # Other followed repositories, which have left an address that is now needed.
    displaced: list[Repository] = field(default_factory=list)


def identify(
    db: Database, forge: Forge, audience: Audience | None, listed: Repository | None = None
) -> Identity:
    """Asks which repository is meant, unless it is `listed`, and where others in its way went."""
    repository = listed or _describe(db, forge)
    identity = Identity(repository)
    asked = sources.source_at(db, forge.address)
    is_redirected = not _is_same(forge.address, repository.address)
    if asked and asked.repository_id not in (None, repository.id):
        original = forge.find(asked.repository_id or "")
        if original:
            forge.api.progress.warn(f"Another repository has taken the name of {asked.address}.")
            is_redirected = False
        # An audience is stated for what is at the address now. Without one, follow the original.
        if original and not audience:
            identity = Identity(original)
    if is_redirected:
        identity.old_addresses.append(forge.address)
    if not sources.source_of(db, identity.repository.id):
        identity.old_addresses += _older_sources_of(db, forge, identity.repository)
    identity.displaced = _find_displaced(db, forge, identity.repository)
    return identity


def _older_sources_of(db: Database, forge: Forge, repository: Repository) -> list[str]:
    """Returns the addresses of earlier sources that have no id yet, and are this repository."""
    found = []
    for source in sources.all_sources(db):
        if _is_same(source.address, forge.address):
            break
        name = forge.path_under(forge.site, source.address)
        if source.repository_id or not name:
            continue
        # That source's failure is its own, and its next good sync joins the two.
        with suppress(RequestError):
            ids = forge.api.ids_by_name
            if name not in ids:
                former = forge.find_by_name(name)
                ids[name] = former.id if former else None
            if ids[name] == repository.id:
                found.append(source.address)
    return found


def _find_displaced(db: Database, forge: Forge, repository: Repository) -> list[Repository]:
    """Follows the chain of sources whose address another repository has taken."""
    chain = [repository]
    while True:
        holder = sources.source_at(db, chain[-1].address)
        if not holder or holder.repository_id in [each.id for each in chain]:
            return chain[1:]
        if not holder.repository_id:
            if len(chain) > 1:
                raise PrecedentError(
                    f"Repositories have swapped names. Sync {holder.address} first."
                )
            return []
        moved = forge.find(holder.repository_id)
        if not moved:
            raise PrecedentError(
                f"The repository at {holder.address} is not the one that was followed there, which "
                "cannot be found. Its comments are kept. To follow the new one, first forget the "
                f"project {holder.project}."
            )
        chain.append(moved)


def hide_if_private(db: Database, identity: Identity) -> None:
    """Hides the project of a repository that has turned private, unless channels limit it.

    That it was opened to everyone while it was public says nothing of who may read it now.
    """
    if not identity.repository.is_private:
        return
    with db.writing():
        for source in _sources_of(db, identity):
            is_another = source.repository_id not in (None, identity.repository.id)
            has_audience = source.audience_given and source.is_private is not False
            if is_another or has_audience or restrictions.channels_of(db, source.project):
                continue
            sources.update(db, source, audience_given=False, is_private=True)
            restrictions.hide_private(db, source.project)


def is_followed(db: Database, identity: Identity) -> bool:
    """Tells whether any source follows this repository."""
    return bool(_sources_of(db, identity))


def _describe(db: Database, forge: Forge) -> Repository:
    """Asks for the repository. A public one that is not found may have turned private."""
    try:
        return forge.describe()
    except RequestError as error:
        source = sources.source_at(db, forge.address)
        if error.is_not_found and source and not (source.is_private and source.audience_given):
            with db.writing():
                restrictions.hide_until_found(db, source.project)
        raise


def register(db: Database, forge: Forge, identity: Identity, audience: Audience | None) -> Source:
    """Returns the repository's source, followed at its present address and with its audience.

    Call it inside a write transaction: if it refuses the repository, nothing has changed.
    """
    repository = identity.repository
    duplicates = _sources_of(db, identity)
    source = duplicates.pop(0) if duplicates else None
    is_from_old_release = source is not None and source.repository_id is None
    is_new_here = source is None or not _is_same(source.address, repository.address)
    if is_new_here:
        _check_names_not_forgotten(db, forge, identity)
        if Exclusions(db).bars_project(repository.name):
            # That was another repository. Its mail stays out, since its links name the project.
            renames.release_links(db, repository.address, repository.name)
    for duplicate in duplicates:
        sources.unfollow(db, duplicate)
    _move_sources(db, forge, identity, source)
    source = _follow(db, repository, source)
    for duplicate in duplicates:
        if not sources.source_at(db, duplicate.address):
            renames.move_links(db, duplicate.address, source.address)
        _share_restriction(db, source.project, duplicate.project)
    if is_new_here:
        restrictions.restrict_by_address(db, source.project, source.address)
    _settle_audience(db, source, repository, audience)
    if forge.has_restricted_branches and forge.api.has_credentials and not source.audience_given:
        if is_from_old_release:
            sources.update(db, source, warning=sources.SIGNED_IN_BEFORE)
        elif not source.last_success and not forge.is_in_group:
            forge.api.progress.warn(f"{source.address}: {_NOT_SIGNED_IN}")
    return source


def _follow(db: Database, repository: Repository, source: Source | None) -> Source:
    """Ties the source, or a new one, to the repository's id."""
    if source is None:
        source = sources.follow(db, repository.address, _project_for(db, repository))
    elif source.repository_id not in (None, repository.id):
        # The forge redirects to a copy. What it lacks is not deleted, and its audience is its own.
        sources.unfollow(db, source)
        source = sources.follow(db, repository.address, source.project)
    _check_not_forgotten(db, source.project)
    project_key(db, source.project)
    if source.repository_id is None:
        _check_not_forgotten(db, sources.remembered_projects(db).get(repository.id, source.project))
        sources.update(db, source, repository_id=repository.id)
        sources.remember_project(db, repository.id, source.project)
    return source


def _sources_of(db: Database, identity: Identity) -> list[Source]:
    """Returns the sources that follow this repository, oldest first. Old files may have several."""
    repository = identity.repository
    displaced = [each.id for each in identity.displaced]
    addresses = [repository.address, *identity.old_addresses]
    found = []
    for source in sources.all_sources(db):
        is_at_address = any(_is_same(source.address, address) for address in addresses)
        if source.repository_id == repository.id or (
            is_at_address and source.repository_id not in displaced
        ):
            found.append(source)
    return found


def _move_sources(db: Database, forge: Forge, identity: Identity, source: Source | None) -> None:
    moves = []
    if source and not _is_same(source.address, identity.repository.address):
        moves.append((source, identity.repository.address))
    for repository in identity.displaced:
        other = sources.source_of(db, repository.id)
        if other and not _is_same(other.address, repository.address):
            moves.append((other, repository.address))
    for moving, address in moves:
        forge.api.progress.warn(f"{moving.address} has moved to {address}; following that.")
    renames.move_sources(db, moves)


def _project_for(db: Database, repository: Repository) -> str:
    """Returns the project that the repository had before, or a name that no other one has had."""
    remembered = sources.remembered_projects(db)
    if repository.id in remembered:
        return remembered[repository.id]
    taken = {source.project.casefold() for source in sources.all_sources(db)}
    taken.update(project.casefold() for project in remembered.values())
    name = repository.name
    with_host = f"{links.host_of(repository.address)}/{name}"
    alternatives = itertools.chain([with_host], (f"{with_host}-{n}" for n in itertools.count(2)))
    while name.casefold() in taken:
        name = next(alternatives)
    return name


def _check_names_not_forgotten(db: Database, forge: Forge, identity: Identity) -> None:
    """Refuses a repository that has or had a forgotten project's name, unless that was another."""
    repository = identity.repository
    of_others = set()
    for repository_id, project in sources.remembered_projects(db).items():
        if repository_id != repository.id:
            of_others.add(project.casefold())
    for address in [repository.address, *identity.old_addresses]:
        name = forge.path_under(forge.site, address)
        for project in (name, f"{links.host_of(address)}/{name}"):
            if project.casefold() not in of_others:
                _check_not_forgotten(db, project)


def _check_not_forgotten(db: Database, project: str) -> None:
    if Exclusions(db).bars_project(project):
        raise ForgottenError(f"It was forgotten, as the project {project}.")


def _share_restriction(db: Database, one: str, other: str) -> None:
    """Limits two projects of one repository to the channels that both allow."""
    first, second = restrictions.channels_of(db, one), restrictions.channels_of(db, other)
    shared = [channel for channel in first if channel in second]
    channels = shared or first or second
    if channels:
        restrictions.restrict(db, one, channels)
    if channels and (shared or not second):
        restrictions.restrict(db, other, channels)


def _settle_audience(
    db: Database, source: Source, repository: Repository, audience: Audience | None
) -> None:
    channels = restrictions.channels_of(db, source.project)
    if audience and not (audience.keeps_channels and channels):
        restrictions.restrict(db, source.project, audience.channels)
    if audience or channels:
        sources.update(db, source, audience_given=True, warning=None)
    if repository.is_private and not source.audience_given:
        raise AudienceNeededError("It is private, and nobody has said who may read it in Slack.")
    sources.update(db, source, is_private=repository.is_private)
    restrictions.show_found(db, source.project)


def _is_same(one_address: str, other_address: str) -> bool:
    return one_address.casefold() == other_address.casefold()
