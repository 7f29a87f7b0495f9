"""Sets up the log, reports progress, and keeps passwords and tokens out of both."""

import logging
import os
import re
import traceback
from urllib.parse import unquote

from bot.errors import PrecedentError
from bot.text.spans import printable

log = logging.getLogger("precedent")

_CREDENTIALS_IN_ADDRESS = re.compile(r"(?<=://)[^\s/]+@")
_TOKEN = re.compile(r"\b(xox[a-z]-|xapp-|prc_)[\w-]+")
_PROXY_PASSWORD = re.compile(r"(?:\w+://)?[^:]*:(.+)@")


class _RedactingFormatter(logging.Formatter):
    """Redacts whole lines, so that it also covers what libraries log."""

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def start_logging() -> None:
    """Sends the log to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler])
    log.setLevel(logging.INFO)


def redact(text: str) -> str:
    """Returns the text without proxy passwords, credentials in addresses, and tokens."""
    for name, value in os.environ.items():
        found = name.upper().endswith("_PROXY") and _PROXY_PASSWORD.match(value)
        if found:
            for password in (found[1], unquote(found[1])):
                text = text.replace(f"{password}@", "***@")
    text = _CREDENTIALS_IN_ADDRESS.sub("***@", text)
    return _TOKEN.sub(r"\1***", text)


def describe_failure(error: Exception) -> str:
    """Returns one line on any failure. An unexpected one's message may quote a review: left out."""
    if isinstance(error, PrecedentError | OSError):
        return redact(str(error))
    return f"An unexpected {type(error).__name__} occurred."


def log_failure(subject: str, error: Exception) -> None:
    """Logs what failed and why, with the stack if the failure is a bug."""
    message = f"{subject}: {describe_failure(error)}"
    if not isinstance(error, PrecedentError | OSError):
        message += "\n" + "".join(traceback.format_tb(error.__traceback__)).rstrip()
    log.error("%s", message)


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
