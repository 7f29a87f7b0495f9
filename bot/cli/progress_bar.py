"""Shows the progress of long work on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from bot.cli.console import say
from bot.cli.hints import with_hint
from bot.errors import PrecedentError
from bot.logs import Progress
from bot.text.spans import printable

_LOGGED_STAGES = 10
_STAGE_WITHOUT_TOTAL = 1000


class _ProgressBar(Progress):
    """Draws a bar on a terminal. In a log or a pipe, prints a line for each tenth of long work."""

    def __init__(self) -> None:
        self._bar = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TextColumn("{task.fields[extent]}"),
            rich.progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._tasks: dict[str, rich.progress.TaskID] = {}
        self._logged_stages: dict[str, int] = {}

    def step(self, label: str, done: int, total: int | None = None) -> None:
        """Shows how much of the labelled work is done."""
        if self._bar.console.is_terminal:
            self._draw(label, done, total)
        else:
            self._log(label, done, total)

    def fail(self, error: PrecedentError) -> None:
        """Prints a failure, with what to do about it."""
        self.warn(with_hint(error))

    def warn(self, message: str) -> None:
        """Prints a warning."""
        say(message, style="yellow", is_error=True)

    def close(self) -> None:
        """Takes the bar off the screen."""
        if self._bar.live.is_started:
            self._bar.stop()

    def _draw(self, label: str, done: int, total: int | None) -> None:
        self._bar.start()
        if label not in self._tasks:
            self._tasks[label] = self._bar.add_task(printable(label), total=total, extent="")
        task = self._tasks[label]
        self._bar.update(task, completed=done, total=total, extent=_extent(done, total))

    def _log(self, label: str, done: int, total: int | None) -> None:
        if done == total and label not in self._logged_stages:
            return  # Work that ends within its first step was too short to report.
        stage = _stage(done, total)
        if stage > self._logged_stages.get(label, 0):
            self._logged_stages[label] = stage
            say(f"{label}: {_extent(done, total)}", is_error=True)


def _extent(done: int, total: int | None) -> str:
    if total:
        return f"{done / total:.0%}"
    return f"{done:,}"


def _stage(done: int, total: int | None) -> int:
    if total:
        return _LOGGED_STAGES * done // total
    return done // _STAGE_WITHOUT_TOTAL


@contextmanager
def progress() -> Iterator[Progress]:
    """Yields a `Progress` that shows itself until the block ends."""
    bar = _ProgressBar()
    try:
        yield bar
    finally:
        bar.close()
