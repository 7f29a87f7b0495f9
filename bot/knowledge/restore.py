"""Puts a backup in place, and keeps the forgetting, restrictions and marks made since.

All is done on a copy of the backup, which takes the knowledge base's place in one step.
"""

from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from bot.errors import PrecedentError
from bot.knowledge import backup, erasure
from bot.knowledge.file.database import DamagedFileError, Database, DiskError
from bot.knowledge.file.locks import JobLock
from bot.knowledge.file.marks import carry_marks
from bot.knowledge.file.schema import FORMAT_VERSION
from bot.knowledge.file.write_log import WriteLog
from bot.knowledge.forgetting.carry import carry_rules
from bot.knowledge.state.store import BACKED_UP_AT, State
from bot.knowledge.upgrade import format_of, migrate, open_database, upgrade
from bot.logs import Progress
from bot.models import Restoration


def restore(file: Path, path: Path, progress: Progress) -> Restoration:
    """Makes the backup in `file` the knowledge base at `path`, which may be lost or damaged."""
    if not file.is_file():
        raise PrecedentError(f"There is no backup at {file}.")
    if path.exists() and path.samefile(file):
        raise PrecedentError(f"{file} is the knowledge base itself. Name a backup.")
    if not path.resolve().parent.is_dir():
        raise PrecedentError(f"Cannot restore {file} to {path}: there is no such folder.")
    try:
        with JobLock(path.resolve(), "restore", progress.warn):
            restoration = _replace(file, path, progress)
    except (OSError, DiskError) as error:
        raise PrecedentError(
            f"Cannot restore {file} to {path}: {backup.cause(error)}. Nothing was replaced."
        ) from error
    with closing(open_database(path, create=True, progress=progress)) as db:
        state = State(db)
        state.start()
        state.close()
    return restoration


def _replace(file: Path, path: Path, progress: Progress) -> Restoration:
    target = path.resolve()
    with ExitStack() as stack:
        present, is_damaged = None, False
        try:
            present = _open_alone(path, progress, stack)
        except DamagedFileError:
            is_damaged = True
        draft = _checked_copy(file, target, progress, stack)
        with closing(Database(draft, "draft", progress=progress)) as restored:
            restoration = Restoration(backed_up_at=_bring_up_to_date(restored, file))
            if present:
                try:
                    restoration.keeps_rules = _carry_rules(present, restored)
                except DamagedFileError:
                    is_damaged = True
            erasure.finish(restored)
            restored.empty_log()
        if present:
            with suppress(DamagedFileError):
                present.empty_log()
            present.close()
        if is_damaged:
            restoration.damaged_copy = _set_aside(target)
        WriteLog(target).delete()
        backup.put_in_place(draft, target)
    return restoration


def _open_alone(path: Path, progress: Progress, stack: ExitStack) -> Database | None:
    """Returns the present knowledge base, if there is one, with all other programs kept out."""
    if not path.exists():
        return None
    with ExitStack() as opened:
        present = opened.enter_context(closing(Database(path, progress=progress)))
        if format_of(present) == 0:
            return None
        opened.enter_context(present.alone())
        stack.enter_context(opened.pop_all())
    return present


def _checked_copy(file: Path, target: Path, progress: Progress, stack: ExitStack) -> Path:
    unusable = PrecedentError(f"{file} is damaged, or is no backup. Nothing was replaced.")
    draft = backup.old_copy(target, "restoring")
    try:
        with closing(Database(file, "read", progress=progress)) as source:
            if format_of(source) == 0:
                raise unusable
            stack.enter_context(backup.draft_copy(source, draft, like=target))
        with closing(Database(draft, "draft", progress=progress)) as copy, copy.reading():
            if copy.value("PRAGMA quick_check(1)") != "ok":
                raise unusable
    except DamagedFileError as error:
        raise unusable from error
    return draft


def _bring_up_to_date(restored: Database, file: Path) -> datetime:
    """Upgrades the copy, and returns when the backup was made."""
    if format_of(restored) < FORMAT_VERSION:
        migrate(restored)
    with restored.writing():
        # A backup of an older release has no date but its file's.
        made_at = restored.meta(BACKED_UP_AT) or file.stat().st_mtime
        restored.set_meta(BACKED_UP_AT, None)
    return datetime.fromtimestamp(made_at, UTC)


def _carry_rules(present: Database, restored: Database) -> bool:
    """Says whether the present file can know all that was decided since the backup."""
    upgrade(present)
    carry_rules(present, restored)
    # After a loss, the next run makes a new file, which knows no rule of the lost one.
    created_at = "SELECT applied_at FROM _sqlite_migrations ORDER BY rowid"
    knows_all = bool(present.value(created_at) == restored.value(created_at))
    with present.reading(), restored.writing():
        carry_marks(present, restored, knows_all=knows_all)
    return knows_all


def _set_aside(damaged: Path) -> Path:
    kept = backup.old_copy(damaged, "damaged")
    damaged.replace(kept)
    kept.touch()  # Its days are counted from now.
    return kept
