"""Shows an asker that the bot is working on a slow answer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bot.logs import log
from bot.slack import blocks
from bot.slack.delivery import ReplyTarget, UndeliveredError

_PATIENCE_SECONDS = 0.7
_WORKING = "Looking through past reviews…"
_STATUS = "is looking through past reviews…"


@contextmanager
def showing_work(target: ReplyTarget) -> Iterator[None]:
    """Gives a sign if the work inside takes longer than a moment."""
    timer = threading.Timer(_PATIENCE_SECONDS, _give_sign, [target])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()  # Or the sign could arrive after the answer.
        if target.has_status:
            _set_status(target, "")


def _give_sign(target: ReplyTarget) -> None:
    if target.thread and not target.response_url:
        _set_status(target, _STATUS)
        return
    try:
        target.send_placeholder(blocks.plain_message(_WORKING))
    except UndeliveredError as error:
        log.warning("Cannot show %s that I am working (%s).", target.user, error)


def _set_status(target: ReplyTarget, status: str) -> None:
    try:
        target.set_status(status)
    except UndeliveredError as error:
        log.warning("Cannot set a thread's status (%s).", error)
