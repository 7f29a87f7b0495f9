"""Reports the progress of long work to whoever started it."""

from bot.errors import PrecedentError
from bot.logs import log, redact
from bot.text.spans import printable


class Progress:
    """Ignores steps and logs warnings. The command line has a subclass that draws both."""

    def step(self, label: str, done: int, total: int | None = None) -> None:
        """Reports that `done` units of the labelled work are done, out of `total` if known."""

    def fail(self, error: PrecedentError) -> None:
        """Reports that one part of the work failed, while the rest goes on."""
        self.warn(str(error))

    def warn(self, message: str) -> None:
        """Reports a problem that does not stop the work."""
        log.warning("%s", redact(printable(message)))
