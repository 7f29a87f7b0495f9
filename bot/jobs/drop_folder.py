"""Reads the files in the drop folder into the knowledge base, each again when it changes."""

from dataclasses import dataclass
from pathlib import Path

from bot.errors import FileReplacedError
from bot.jobs.ingest import ingest
from bot.knowledge.session import Session
from bot.logs import Progress, describe_failure, log, log_failure
from bot.sources.companions import SAMPLE_NOTICE
from bot.sources.files import files_under
from bot.text.spans import printable


@dataclass(frozen=True)
class Seed:
    """Names a file in the drop folder. The signature changes whenever the file does."""

    path: Path
    signature: str


def list_seeds(folder: Path) -> dict[str, Seed]:
    """Returns the folder's files, without the sample, by the name under which each is stored."""
    if not folder.is_dir() or (folder / SAMPLE_NOTICE).exists():
        return {}
    seeds = {}
    for file in files_under(folder):
        if file.is_relative_to(folder / "sample"):
            continue
        try:
            facts = file.stat()
        except OSError:
            signature = "unreadable"  # Reading it will name the cause.
        else:
            signature = f"{facts.st_size} {facts.st_mtime_ns}"
        seeds[_storable(str(file))] = Seed(file, signature)
    return seeds


def unread_seeds(session: Session, folder: Path) -> object:
    """Returns the folder's state, or None if exactly its files were read as they are now."""
    signatures = {name: seed.signature for name, seed in list_seeds(folder).items()}
    return (folder, signatures) if signatures != session.dropped_files.signatures() else None


def read_seeds(session: Session, folder: Path, progress: Progress) -> bool:
    """Reads the new and changed files. Returns False if one must be tried again later."""
    seeds, stored = list_seeds(folder), session.dropped_files.signatures()
    is_complete = True
    for name, seed in seeds.items():
        if stored.get(name) == seed.signature:
            continue
        try:
            _read_seed(session, name, seed, progress)
        except FileReplacedError:
            raise
        except Exception as error:
            is_complete = False
            log_failure(printable(name), error)
            with session.transaction():
                # Without its signature the file counts as unread.
                session.dropped_files.note(name, "", 0, _storable(describe_failure(error)))
    gone = [name for name in stored if name not in seeds]
    if gone:
        with session.transaction():
            session.dropped_files.drop(gone)
    return is_complete


def _read_seed(session: Session, name: str, seed: Seed, progress: Progress) -> None:
    report = ingest(session, [seed.path], None, progress)
    problem = _storable(report.first_problem or "") or None
    with session.transaction():
        session.dropped_files.note(name, seed.signature, report.outcomes.total(), problem)
    log.info("%s: %s", printable(name), report.summary().partition("\n")[0])


def _storable(text: str) -> str:
    """Escapes the bytes of a file name that are not UTF-8, which SQLite would refuse."""
    return text.encode(errors="backslashreplace").decode()
