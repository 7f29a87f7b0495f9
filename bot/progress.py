"""How long work tells of itself. The command line draws it; a program may ignore it."""

import logging

from bot.text.spans import printable

log = logging.getLogger("precedent")


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)


class Progress:
    def step(self, label: str, done: int, total: int | None = None) -> None:
        """So much of the labelled work is done."""

    def warn(self, message: str) -> None:
        log.warning("%s", printable(message))
