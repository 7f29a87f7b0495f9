"""Decides when each background job of `serve` is due, and starts a worker process for it."""

import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bot import metrics
from bot.logs import log, log_failure
from bot.precedent import Precedent
from bot.service.backups import backup_due

_SEEDS_SECONDS = 5
_EMBED_SECONDS = 1
_BACKUP_SECONDS = 60
_RETRY_SECONDS = 300


@dataclass
class _Job:
    """One kind of background work, and the state of its worker."""

    name: str
    interval: float
    pending: Callable[[], object]  # Returns the work that is due, or a false value.
    worker: subprocess.Popen[bytes] | None = None
    work: object = None
    has_failed: bool = False
    next_look: float = 0.0
    next_retry: float = 0.0


class Scheduler:
    """Keeps the drop folder, the followed repositories, the vectors and the backups current.

    Its owner calls `tick` several times a second. Each job has a process of its own, so hours of
    embedding or a first sync hold up nothing else.
    """

    def __init__(self, precedent: Precedent) -> None:
        self._precedent = precedent
        pending, minutes = precedent.pending_work, precedent.settings.precedent_sync_minutes
        self._seeds = _Job("seeds", _SEEDS_SECONDS, partial(pending, "seeds"))
        self._embed = _Job("embed", _EMBED_SECONDS, partial(pending, "embed"))
        sync = _Job("sync", 60 * minutes, partial(pending, "sync"))
        backup = _Job("backup", _BACKUP_SECONDS, partial(backup_due, precedent))
        self._jobs = [self._seeds, sync, self._embed, backup]

    def tick(self) -> None:
        """Notes the workers that have ended, and starts those that are due. It waits for none."""
        for job in self._jobs:
            try:
                self._advance(job)
            except Exception as error:
                if not job.has_failed:
                    log_failure(f"Cannot start the {job.name} job", error)
                job.has_failed = True
                job.next_look = time.monotonic() + job.interval
            metrics.job_failed.labels(job.name).set(job.has_failed)

    def is_reading_seeds(self) -> bool:
        """Tells whether files of the drop folder are on their way to being found by meaning."""
        if self._seeds.worker:
            return True
        is_embedding = bool(self._seeds.work) and not self._embed.has_failed
        return is_embedding and bool(self._precedent.pending_work("embed"))

    def failed_jobs(self) -> list[str]:
        """Returns the names of the jobs whose last run failed."""
        return [job.name for job in self._jobs if job.has_failed]

    def close(self) -> None:
        """Ends the workers."""
        for job in self._jobs:
            if job.worker:
                job.worker.kill()
                job.worker.communicate()

    def _advance(self, job: _Job) -> None:
        now = time.monotonic()
        if job.worker:
            if job.worker.poll() is not None:
                self._note_end(job, job.worker)
            return
        if now < job.next_look:
            return
        job.next_look = now + job.interval
        work = job.pending()
        if not work:
            job.has_failed = False
            return
        # Work that has failed waits for a while. Other work, such as a new file, does not.
        if job.has_failed and work == job.work and now < job.next_retry:
            return
        job.work = work
        self._start(job)

    def _start(self, job: _Job) -> None:
        # -P: a folder named "bot" where the operator stands is not this package.
        command = [sys.executable, "-P", "-m", "bot.service.worker"]
        # The sync worker stays, and so keeps a GitHub App's tokens. After a failure it runs once,
        # so that its exit tells whether the failure is over.
        stays = job.name == "sync" and not job.has_failed
        order = job.name, self._precedent.settings, job.interval if stays else None
        job.worker = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0)
        assert job.worker.stdin
        pickle.dump(order, job.worker.stdin)

    def _note_end(self, job: _Job, worker: subprocess.Popen[bytes]) -> None:
        worker.communicate()
        if worker.returncode < 0:  # A worker logs its other failures itself.
            log.error("The %s job was ended by signal %d.", job.name, -worker.returncode)
        job.worker = None
        job.has_failed = worker.returncode != 0
        job.next_look = time.monotonic() + job.interval
        job.next_retry = time.monotonic() + _RETRY_SECONDS
        self._embed.next_look = 0.0  # Any job may have stored remarks.
