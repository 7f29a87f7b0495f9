"""Analyzes the next batch of comments in a second process, while the first stores the last.

This only saves time. Whatever the process did not analyze, or saw otherwise than it came to be
stored, is analyzed in the usual way. It touches no file, and ends when its input does.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from operator import attrgetter
from typing import Any

from bot.knowledge.index.analyze import ANALYZED_FIELDS, Analysis, analyze, kind_model
from bot.models import Comment

Fields = tuple[Any, ...]

_fields_of = attrgetter(*ANALYZED_FIELDS)


class Analyses:
    """Holds one batch's analyses, which may still be under way."""

    def __init__(self, future: Future[dict[Fields, Analysis]]) -> None:
        self._future = future

    def take(self, comment: Comment) -> Analysis:
        """Returns a comment's analysis, and works it out now if the batch lacks it."""
        return self._future.result().pop(_fields_of(comment), None) or analyze(comment)

    def discard(self) -> None:
        """Spares the process this batch, if it has not begun it."""
        self._future.cancel()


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

    def begin(self, comments: Iterable[Comment]) -> Analyses:
        """Hands a batch to the process, and returns at once."""
        return Analyses(self._thread.submit(self._exchange, list(map(_fields_of, comments))))

    def close(self) -> None:
        """Ends the process, whatever it is doing."""
        if self._process:
            self._process.kill()
        self._thread.shutdown(cancel_futures=True)
        if self._process:
            with suppress(OSError), self._process:
                pass  # Leaving the block closes the pipes, and waits for the process.

    def _exchange(self, batch: list[Fields]) -> dict[Fields, Analysis]:
        if not (self._process and self._process.stdin and self._process.stdout):
            return {}
        try:
            pickle.dump((kind_model(), batch), self._process.stdin)
            self._process.stdin.flush()
            return dict(zip(batch, pickle.load(self._process.stdout), strict=True))
        except (OSError, EOFError, ValueError, pickle.PickleError):
            self._process.kill()
            return {}


def _serve() -> None:
    """Replies to each batch on standard input, until reading fails at its end."""
    while True:
        model, batch = pickle.load(sys.stdin.buffer)
        analyses = []
        for fields in batch:
            comment = Comment(url="unused", **dict(zip(ANALYZED_FIELDS, fields, strict=True)))
            analyses.append(analyze(comment, model))
        pickle.dump(analyses, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
