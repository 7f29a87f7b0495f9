"""Asks a forge which repository an address leads to, and where others in its way have gone."""

from contextlib import suppress

from bot.errors import PrecedentError
from bot.forges.base import Forge, Repository
from bot.forges.http import RequestError
from bot.knowledge.following.registration import Sighting
from bot.knowledge.session import Session


def identify(
    session: Session, forge: Forge, listed: Repository | None, *, wants_the_address: bool = False
) -> tuple[Repository, Sighting]:
    """Returns the repository that the forge's address stands for. `listed` spares the request.

    If another has taken a followed repository's name, the followed one is meant, unless the caller
    `wants_the_address`.
    """
    repository = listed or _describe(session, forge)
    _ask_for_missing_ids(session, forge, repository)
    is_redirected = forge.address.casefold() != repository.address.casefold()
    asked = session.repositories.at(forge.address)
    if asked and asked.is_followed and asked.id and asked.id != repository.id:
        original = forge.find(asked.id)
        if original:
            forge.api.progress.warn(f"Another repository has taken the name of {asked.address}.")
            is_redirected = False
        if original and not wants_the_address:
            repository = original
    seen = Sighting(repository.id, repository.address, repository.name, repository.is_private)
    if is_redirected:
        seen.redirected_from = (forge.address, forge.name)
    seen.displaced = _displaced(session, forge, repository)
    return repository, seen


def _describe(session: Session, forge: Forge) -> Repository:
    try:
        return forge.describe()
    except RequestError as error:
        known = session.repositories.at(forge.address)
        if error.is_not_found and known:
            with session.transaction():
                session.registry.note_not_found(known)
        raise


def _ask_for_missing_ids(session: Session, forge: Forge, repository: Repository) -> None:
    """Identifies the rows of format 1, so that a renamed repository is not taken for a new one."""
    its_addresses = (forge.address.casefold(), repository.address.casefold())
    is_new = not session.repositories.with_id(repository.id)
    for stored in session.repositories.without_id():
        found, name = None, forge.path_under(forge.site, stored.address)
        if stored.address.casefold() in its_addresses:
            found = repository
        elif is_new and name and name not in forge.api.names_asked:
            with suppress(RequestError):  # Its failure is its own, and its next sync asks again.
                found = forge.find_by_name(name)
                forge.api.names_asked.add(name)
        if found:
            with session.transaction():
                if stored in session.repositories.without_id():
                    session.registry.set_id(stored, found.id)


def _displaced(session: Session, forge: Forge, repository: Repository) -> dict[str, str]:
    """Follows the chain of repositories whose address another has taken, to their new ones."""
    moved: dict[str, str] = {}
    holder = session.repositories.at(repository.address)
    while holder and holder.id not in (repository.id, *moved):
        if not holder.id:
            raise PrecedentError(f"Repositories have swapped names. Sync {holder.address} first.")
        found = forge.find(holder.id)
        if not found and holder.is_followed:
            raise PrecedentError(
                f"The repository at {holder.address} is not the one that was followed there, which "
                "cannot be found. Its comments are kept. To follow the new one, first forget the "
                f"project {holder.project}."
            )
        if not found:
            break
        moved[found.id] = found.address
        holder = session.repositories.at(found.address)
    return moved
