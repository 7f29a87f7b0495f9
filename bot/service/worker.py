"""Runs one background job of `serve` in a child process, which the scheduler starts.

The process has low priority, and holds neither the interpreter's lock nor memory that answering
needs. It exits with 0 if the job needs no second try. Every batch is a transaction, so it can be
ended at any moment.
"""

import os
import pickle
import sys
import threading
import time

from bot.errors import FileReplacedError
from bot.logs import log_failure, start_logging
from bot.precedent import Precedent
from bot.process import tune_process
from bot.service.backups import back_up_daily
from bot.settings import Settings

_LONGEST_RATE_LIMIT_WAIT = 90
_SHORTEST_HISTORY_SECONDS = 60


def main() -> int:
    """Runs the job that standard input names, with `serve`'s settings. Returns the exit status."""
    start_logging()
    tune_process()
    job, settings, interval = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        return 0 if _work(job, settings, interval) else 1
    except (FileReplacedError, KeyboardInterrupt):
        return 1  # `serve` notices both, and says why it stops.
    except Exception as error:
        log_failure(f"The {job} job failed", error)
        return 1


def _work(job: str, settings: Settings, interval: float | None) -> bool:
    """Runs a job once, or at each `interval` for as long as it succeeds."""
    with Precedent(settings=settings) as precedent:
        while _JOBS[job](precedent):
            if interval is None:
                return True
            time.sleep(interval)
    return False


def sync_followed(precedent: Precedent) -> bool:
    """Syncs every followed repository. A failure is stored with its source, and stops no other."""
    precedent.sync(
        longest_wait=_LONGEST_RATE_LIMIT_WAIT,
        history_seconds=max(
            _SHORTEST_HISTORY_SECONDS, 60 * precedent.settings.precedent_sync_minutes
        ),
        embed=False,
        skip_busy=True,
    )
    return True


def _embed(precedent: Precedent) -> bool:
    return precedent.embed() or not precedent.settings.uses_model


_JOBS = {
    "seeds": Precedent.read_seeds,
    "sync": sync_followed,
    "embed": _embed,
    "backup": back_up_daily,
}


def _exit_with_parent() -> None:
    # `serve` writes nothing more to this pipe, which closes however `serve` ends.
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    sys.exit(main())
