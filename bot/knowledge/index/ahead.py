"""Analyzes the next batch of comments in a second process, while the first stores the last.

This only saves time. Whatever the process did not analyze, or saw otherwise than it came to be
stored, is analyzed in the usual way. It touches no file, and ends when its input does.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from bot.knowledge.index.analyze import (
    Analysis,
    AnalyzedFields,
    ChangeFields,
    ChangeTerms,
    analyze,
    analyze_changes,
)
from bot.models import Comment, Review
from bot.process import tune_process

Fields = TypeVar("Fields", AnalyzedFields, ChangeFields)
Result = TypeVar("Result", Analysis, ChangeTerms)
Results = dict[AnalyzedFields | ChangeFields, Any]


class Analyses:
    """One batch's analyses, which may still be under way. It works out any that it lacks."""

    def __init__(self, future: Future[Results] | None = None) -> None:
        self._future = future

    def of_comments(self, comments: Sequence[AnalyzedFields]) -> list[Analysis]:
        """Returns each comment's analysis."""
        return self._look_up(comments, analyze)

    def of_changes(self, changes: Sequence[ChangeFields]) -> list[ChangeTerms]:
        """Returns each change's terms."""
        return self._look_up(changes, analyze_changes)

    def discard(self) -> None:
        """Spares the process this batch, if it has not begun it."""
        if self._future:
            self._future.cancel()

    def _look_up(
        self, wanted: Sequence[Fields], work_out: Callable[[Sequence[Fields]], list[Result]]
    ) -> list[Result]:
        known = self._future.result() if self._future and wanted else {}
        lacking = [fields for fields in wanted if fields not in known]
        known.update(zip(lacking, work_out(lacking), strict=True))
        return [known[fields] for fields in wanted]


NOTHING_AHEAD = Analyses()


class Analyzer:
    """Owns the second process, and a thread that waits for its replies."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = ThreadPoolExecutor(1, "analyze")
        # Not multiprocessing, which would fork threads or run the caller's script a second time.
        with suppress(OSError):
            self._process = subprocess.Popen(
                [sys.executable or "", "-P", "-m", __name__],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )

    def begin(self, records: Sequence[Review]) -> Analyses:
        """Hands a batch to the process, and returns at once."""
        comments = [AnalyzedFields.of(each) for each in records if isinstance(each, Comment)]
        changes = {
            ChangeFields.of(each.review_title, each.review_description)
            for each in records
            if each.review_description
        }
        return Analyses(self._thread.submit(self._exchange, comments, list(changes)))

    def close(self) -> None:
        """Ends the process, whatever it is doing."""
        if self._process:
            self._process.kill()
        self._thread.shutdown(cancel_futures=True)
        if self._process:
            with suppress(OSError), self._process:
                pass  # Leaving the block closes the pipes, and waits for the process.

    def _exchange(self, comments: list[AnalyzedFields], changes: list[ChangeFields]) -> Results:
        if not (self._process and self._process.stdin and self._process.stdout):
            return {}
        try:
            pickle.dump((comments, changes), self._process.stdin)
            self._process.stdin.flush()
            return dict(zip([*comments, *changes], pickle.load(self._process.stdout), strict=True))
        except (OSError, EOFError, ValueError, pickle.PickleError):
            self._process.kill()
            return {}


def _serve() -> None:
    """Replies to each batch on standard input, until reading fails at its end."""
    while True:
        comments, changes = pickle.load(sys.stdin.buffer)
        pickle.dump([*analyze(comments), *analyze_changes(changes)], sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    tune_process()
    _serve()
