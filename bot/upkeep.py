"""Keeps the drop folder and the followed repositories current while the bot serves.

The work runs in child processes of low priority, so that it holds neither the interpreter's lock
nor memory that answering needs. `python -m bot.upkeep JOB FILE` is such a child.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from bot import syncing
from bot.errors import PrecedentError
from bot.ingesting import ingest
from bot.knowledge import following, vectors
from bot.knowledge.database import Database
from bot.logs import log, start_logging
from bot.precedent import Precedent
from bot.settings import Settings, load_settings
from bot.sources.files import SAMPLE_MARK, files_under
from bot.text.spans import printable

_LOOK_SECONDS = 5
_RETRY_SECONDS = 300
_LONGEST_RATE_LIMIT_WAIT = 90


class Upkeep:
    def __init__(self, settings: Settings) -> None:
        self._cannot_embed = False
        self._seeds_taken = threading.Event()
        self._settings = settings
        self._stopping = threading.Event()
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._starting = threading.Lock()
        self._seen_seeds: dict[str, str] = {}

    def start(self) -> None:
        # Each in its own thread: hours of embedding or a first sync hold up nothing else.
        rounds = {
            self._look_at_seeds: _LOOK_SECONDS,
            self._look_at_forges: 60 * self._settings.precedent_sync_minutes,
            self._look_at_vectors: 1,
        }
        for look, seconds in rounds.items():
            threading.Thread(target=self._repeat, args=(look, seconds), daemon=True).start()

    def wait_for_seeds(self, seconds: float) -> None:
        """Until what lay in the drop folder can be found by words and by meaning."""
        deadline = time.monotonic() + seconds
        self._seeds_taken.wait(seconds)
        while self._seen_seeds and self._lacks_vectors() and time.monotonic() < deadline:
            if self._cannot_embed or self._stopping.wait(0.1):
                return

    def stop(self) -> None:
        """Every batch is a transaction, so a child can be ended at any moment."""
        with self._starting:
            self._stopping.set()
        for child in self._children.values():
            child.terminate()
            child.wait()

    def _repeat(self, look: Callable[[], None], seconds: float) -> None:
        while not self._stopping.is_set():
            try:
                look()
            except (PrecedentError, OSError) as error:
                log.warning("Upkeep failed: %s", error)
            self._stopping.wait(seconds)

    def _look_at_seeds(self) -> None:
        seeds = _seeds(self._settings.precedent_seeds)
        is_taken = seeds == self._seen_seeds or self._run("seeds")
        self._seen_seeds = seeds if is_taken else {}
        self._seeds_taken.set()
        if not is_taken:
            self._stopping.wait(_RETRY_SECONDS)

    def _look_at_forges(self) -> None:
        with closing(Database(self._settings.precedent_db)) as db:
            has_work = following.followed(db)
        if has_work:
            self._run("forges")

    def _look_at_vectors(self) -> None:
        self._cannot_embed = self._lacks_vectors() and not self._run("vectors")
        if self._cannot_embed:
            self._stopping.wait(_RETRY_SECONDS)

    def _lacks_vectors(self) -> bool:
        with closing(Database(self._settings.precedent_db)) as db:
            return self._settings.uses_model and vectors.awaiting(db) > 0

    def _run(self, job: str) -> bool:
        # -P: a folder named "bot" where the operator stands is not this package.
        command = [sys.executable, "-P", "-m", "bot.upkeep", job, str(self._settings.precedent_db)]
        with self._starting:
            if self._stopping.is_set():
                return False
            child = self._children[job] = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        return child.wait() == 0


def _seeds(folder: Path) -> dict[str, str]:
    """Each file in the drop folder, with a mark that changes when the file does."""
    marks = {}
    for file in files_under(folder) if folder.is_dir() else ():
        if not file.is_relative_to(folder / "sample") and not (folder / SAMPLE_MARK).exists():
            facts = file.stat()
            marks[str(file)] = f"{facts.st_size} {facts.st_mtime_ns}"
    return marks


def take_seeds(precedent: Precedent) -> None:
    db = precedent.db
    seeds, known = _seeds(precedent.settings.precedent_seeds), following.seed_marks(db)
    for path, mark in seeds.items():
        if known.get(path) != mark:
            report = ingest(db, [Path(path)], None, precedent.progress)
            with db.writing():
                following.note_seed(db, path, mark, report.outcomes.total(), report.first_problem)
            log.info("%s: %s", printable(path), report.summary().partition("\n")[0])
    if gone := [path for path in known if path not in seeds]:
        with db.writing():
            following.drop_seeds(db, gone)


def sync_followed(precedent: Precedent) -> None:
    for address in following.followed(precedent.db):
        try:
            syncing.sync(
                precedent.db,
                address,
                precedent.settings,
                precedent.progress,
                longest_wait=_LONGEST_RATE_LIMIT_WAIT,
            )
        except syncing.AlreadySyncingError:
            continue
        except PrecedentError as error:
            precedent.progress.warn(str(error))


def _embed(precedent: Precedent) -> None:
    encoder, problem = precedent.usable_encoder()
    if not encoder:
        raise PrecedentError(f"New comments are found by words alone. {problem}")
    precedent.embed()


def _work(job: str, db: str) -> None:
    start_logging()
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        with Precedent(settings=load_settings(Path(db))) as precedent:
            {"seeds": take_seeds, "forges": sync_followed, "vectors": _embed}[job](precedent)
    except (PrecedentError, OSError) as error:
        log.warning("%s", error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(1)


if __name__ == "__main__":
    _work(*sys.argv[1:])
