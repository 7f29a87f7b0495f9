"""How long work tells of itself. The command line draws it; a program may ignore it."""

import logging


class Progress:
    def step(self, label: str, done: int, total: int | None = None) -> None:
        """So much of the labelled work is done."""

    def warn(self, message: str) -> None:
        logging.getLogger("precedent").warning("%s", message)
