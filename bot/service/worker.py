"""Runs one background job of `serve` in a child process: `python -m bot.service.worker JOB FILE`.

The process has low priority, and holds neither the interpreter's lock nor memory that answering
needs. It exits with 0 if the job needs no second try. Every batch is a transaction, so it can be
ended at any moment.
"""

import os
import sys
import threading
from pathlib import Path

from bot.logs import log_failure, start_logging
from bot.precedent import Precedent
from bot.process import tune_process
from bot.service.scheduler import HANDOVER
from bot.settings import load_settings

_LONGEST_RATE_LIMIT_WAIT = 90
_SHORTEST_HISTORY_SECONDS = 60


def take_seeds(precedent: Precedent) -> bool:
    """Reads what is new in the drop folder."""
    return precedent.read_seeds()


def sync_followed(precedent: Precedent) -> bool:
    """Syncs every followed repository. A failure is stored with its source, and stops no other."""
    from bot.sources.forges.github import app  # Other jobs need not wait for httpx2 to load.

    app.load_tokens(os.environ.get(HANDOVER, ""))
    precedent.sync(
        longest_wait=_LONGEST_RATE_LIMIT_WAIT,
        history_seconds=max(
            _SHORTEST_HISTORY_SECONDS, 60 * precedent.settings.precedent_sync_minutes
        ),
        embed=False,
        skip_busy=True,
    )
    if precedent.settings.github_app_id and HANDOVER in os.environ:
        print(app.dump_tokens())  # Into the scheduler's pipe.
    return True


def embed(precedent: Precedent) -> bool:
    """Updates an outdated index, and embeds the remarks that have no vector yet."""
    return precedent.embed() or not precedent.settings.uses_model


_JOBS = {"seeds": take_seeds, "sync": sync_followed, "embed": embed}


def main(job: str, path: str) -> int:
    """Runs the named job on the knowledge base at this path, and returns the exit status."""
    start_logging()
    tune_process()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        with Precedent(settings=load_settings(Path(path))) as precedent:
            if _JOBS[job](precedent):
                return 0
    except Exception as error:
        log_failure(f"The {job} job failed", error)
    except KeyboardInterrupt:
        pass  # Ctrl-C reaches `serve` too, which says that it stops.
    return 1


def _exit_with_parent() -> None:
    # Standard input is a pipe that `serve` never writes to. It closes however `serve` ends.
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
