"""Keeps a repository's written guides current. Nothing that goes wrong with them fails a sync."""

from collections import Counter, deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bot import limits
from bot.errors import UsageError
from bot.forges.base import Forge, GuidesCursor
from bot.forges.files import Entry, File, Files
from bot.forges.http import RequestError
from bot.jobs.sync.connections import RateLimitedError
from bot.knowledge.following.repositories import StoredRepository
from bot.knowledge.session import Session
from bot.knowledge.store.writer import Outcome
from bot.text import guides

# A group's listing shows most pushes. This finds the rest.
_LONGEST_TRUST = timedelta(days=1)


@dataclass
class GuideUpdate:
    """What changed in a repository's guides, and the cursor to store with it."""

    cursor: GuidesCursor
    read: dict[str, tuple[File, str]] = field(default_factory=dict)  # With its text, by path.
    gone: set[str] = field(default_factory=set)

    def store(self, session: Session, repository: StoredRepository) -> Counter[Outcome]:
        """Stores the changes, inside the caller's transaction, and counts them."""
        project = session.repositories.project_of(repository)
        outcomes: Counter[Outcome] = Counter()
        for path, (file, text) in self.read.items():
            stored = (path, file.url, text, file.updated_at, repository.pk)
            outcomes[session.guides.put(project, *stored)] += 1
        for path in self.gone:
            session.guides.remove_synced(project, path)
            outcomes["removed"] += 1
        del outcomes["unchanged"]
        return outcomes


def is_trusted(forge: Forge, active_at: datetime | None) -> bool:
    """Says whether the guides were checked lately, and the repository has been still since."""
    cursor = forge.cursor.guides
    is_recent = cursor.checked_at and abs(forge.api.now - cursor.checked_at) < _LONGEST_TRUST
    return bool(is_recent) and active_at == cursor.active_at


def fetch_guides(forge: Forge, stored_paths: set[str], active_at: datetime | None) -> GuideUpdate:
    """Reads the guides that changed. If the forge fails or refuses, the stored ones stay."""
    earlier, files = forge.cursor.guides, forge.files()
    cursor = earlier.model_copy(update={"checked_at": forge.api.now, "active_at": active_at})
    try:
        return _changes(files, cursor, stored_paths) if files else GuideUpdate(earlier)
    except RateLimitedError:
        return GuideUpdate(earlier)
    except RequestError as error:
        cursor.revision, cursor.problem = None, forge.api.redact(str(error))
        if error.is_server_error:
            cursor.checked_at = None
        elif error.is_denial and files and files.permission:
            cursor.problem = f"The token needs {files.permission}."
        return GuideUpdate(cursor)


def _changes(files: Files, cursor: GuidesCursor, stored_paths: set[str]) -> GuideUpdate:
    revision = files.revision(cursor.revision)
    if revision and revision == cursor.revision:
        return GuideUpdate(cursor)
    cursor = cursor.model_copy(update={"revision": revision, "problem": None})
    known, cursor.versions = cursor.versions, {}
    update = GuideUpdate(cursor)
    for entry in _guides_in(files) if revision else []:
        is_same = entry.version and known.get(entry.path) == entry.version
        if not (is_same and entry.path in stored_paths):
            try:
                guides.check_size(entry.size or 0)
                file = files.read(entry)
                if file is None:
                    continue
                update.read[entry.path] = (file, guides.decode_guide(file.content))
            except UsageError as error:
                cursor.problem = f"{entry.path} {error}."
                continue
        cursor.versions[entry.path] = entry.version
    update.gone = stored_paths - cursor.versions.keys()
    return update


def _guides_in(files: Files) -> list[Entry]:
    """Returns the guides, those nearest to the top first."""
    entries = deque(files.entries(None))
    if not entries:
        raise RequestError("The forge listed no files.")  # That is no proof of a deletion.
    found = []
    while entries:
        entry = entries.popleft()
        if entry.is_folder and guides.may_hold_guides(entry.path):
            entries += files.entries(entry)
        elif not entry.is_folder and guides.is_guide(entry.path):
            found.append(entry)
    return found[: limits.GUIDES_OF_A_REPOSITORY]
