"""Decides when each background job of `serve` is due, and starts a worker process for it."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from bot.jobs import seeds
from bot.knowledge.file.database import Database
from bot.knowledge.following import sources
from bot.knowledge.index import rebuild, vectors
from bot.logs import log, log_failure
from bot.settings import Settings

_SEEDS_SECONDS = 5
_EMBED_SECONDS = 1
_RETRY_SECONDS = 300

# What a worker prints is handed to the job's next worker in this variable.
HANDOVER = "PRECEDENT_HANDOVER"


@dataclass
class _Job:
    """Holds one kind of background work, and the state of its worker."""

    name: str
    interval: float
    # Returns what there is to do, or nothing. After a failure the same work waits for a while,
    # but other work, such as a new file, does not.
    find_work: Callable[[], object]
    hands_over: bool = False
    worker: subprocess.Popen[bytes] | None = None
    work: object = None
    has_failed: bool = False
    next_look: float = 0.0
    next_retry: float = 0.0
    handover: str = field(default="", repr=False)


class Scheduler:
    """Keeps the drop folder, the followed repositories and the vectors current.

    Its owner calls `tick` several times a second. Each job has a process of its own, so hours of
    embedding or a first sync hold up nothing else.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._db = Database(settings.precedent_db)
        self._seeds = _Job("seeds", _SEEDS_SECONDS, self._unread_seeds)
        self._embed = _Job("embed", _EMBED_SECONDS, self._index_is_behind)
        sync = _Job("sync", 60 * settings.precedent_sync_minutes, self._followed, hands_over=True)
        self._jobs = [self._seeds, sync, self._embed]

    def tick(self) -> None:
        """Notes the workers that have ended, and starts those that are due. It waits for none."""
        for job in self._jobs:
            try:
                self._advance(job)
            except Exception as error:
                self._db.check_file()
                if not job.has_failed:
                    log_failure(f"Cannot start the {job.name} job", error)
                job.has_failed = True
                job.next_look = time.monotonic() + job.interval

    def is_reading_seeds(self) -> bool:
        """Tells whether files of the drop folder are on their way to being found by meaning."""
        if self._seeds.worker:
            return True
        return bool(self._seeds.work) and not self._embed.has_failed and self._index_is_behind()

    def failed_jobs(self) -> list[str]:
        """Returns the names of the jobs whose last run failed."""
        return [job.name for job in self._jobs if job.has_failed]

    def close(self) -> None:
        """Ends the workers."""
        for job in self._jobs:
            if job.worker:
                job.worker.kill()
                job.worker.communicate()
        self._db.close()

    def _advance(self, job: _Job) -> None:
        now = time.monotonic()
        if job.worker:
            if job.worker.poll() is not None:
                self._note_end(job, job.worker)
            return
        if now < job.next_look:
            return
        job.next_look = now + job.interval
        work = job.find_work()
        if not work:
            job.has_failed = False
            return
        if job.has_failed and work == job.work and now < job.next_retry:
            return
        job.work = work
        # -P: a folder named "bot" where the operator stands is not this package.
        command = [sys.executable, "-P", "-m", "bot.service.worker", job.name, str(self._db.path)]
        job.worker = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE if job.hands_over else None,
            env=os.environ | {HANDOVER: job.handover},
        )

    def _note_end(self, job: _Job, worker: subprocess.Popen[bytes]) -> None:
        printed, _ = worker.communicate()
        if printed and worker.returncode == 0:
            job.handover = printed.decode()
        if worker.returncode < 0:  # A worker logs its other failures itself.
            log.error("The %s job was ended by signal %d.", job.name, -worker.returncode)
        job.worker = None
        job.has_failed = worker.returncode != 0
        job.next_look = time.monotonic() + job.interval
        job.next_retry = time.monotonic() + _RETRY_SECONDS
        self._embed.next_look = 0.0  # Any job may have stored remarks.

    def _unread_seeds(self) -> object:
        folder = self._settings.precedent_seeds
        found = seeds.list_seeds(folder)
        if seeds.are_read(self._db, found):
            return None
        return folder, found  # Never empty: the last file's removal is work too.

    def _followed(self) -> list[str]:
        with self._db.reading():
            return sources.followed(self._db)

    def _index_is_behind(self) -> bool:
        with self._db.reading():
            if rebuild.is_outdated(self._db):
                return True
            return self._settings.uses_model and vectors.queue_length(self._db) > 0
