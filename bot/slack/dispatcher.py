"""Queues acknowledged requests, checks who asks, and sees that every asker hears something.

The access check is here and not in a Bolt middleware, because it calls Slack, and a middleware
would delay the acknowledgement.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from bot.errors import FileReplacedError, UsageError
from bot.logs import log, log_failure
from bot.slack import blocks
from bot.slack.access import Access
from bot.slack.delivery import HomeTab, ReplyTarget, UndeliveredError
from bot.slack.job_queue import JobQueue

_THREADS = 8
_SPARE_NOTICES = 1000
_NOTICE_SECONDS = 4

_BUSY = "I am busy with many questions just now. Please ask again in a minute."
_STOPPING = "I am being stopped or restarted, so I could not answer. Please ask again in a minute."
_UNCONFIRMED = "Slack did not confirm my answer. If you do not see it, please ask again."
_FAILED = "Sorry, something went wrong and I could not answer. The bot's log has the cause."

Target = ReplyTarget | HomeTab


@dataclass(eq=False)
class _Request:
    """Holds one acknowledged request until it is answered."""

    route: str
    target: Target
    handle: Callable[[], str]
    received: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class _Notice:
    """Holds a short message that is sent in place of an answer."""

    target: Target
    text: str

    def send(self) -> None:
        """Sends it, and only logs a failure: there is nothing further to tell the asker with."""
        try:
            self.target.send(blocks.plain_message(self.text))
        except UndeliveredError as error:
            log.warning("A notice to %s was not delivered (%s).", self.target.user, error)


class Dispatcher:
    """Runs every request's handler, in a worker thread and only for those who may ask."""

    def __init__(self, access: Access, capacity: int, spare_threads: int = 0) -> None:
        """Holds up to `capacity` requests. `spare_threads` are for those that wait on a service."""
        self._access = access
        self._requests = JobQueue(self._process, _THREADS + spare_threads, capacity)
        self._notices = JobQueue(_Notice.send, _THREADS, capacity + _SPARE_NOTICES)

    def submit(self, route: str, target: Target, handle: Callable[[], str]) -> None:
        """Queues a request and returns at once.

        `route` names the kind of request for the log. `handle` answers it, and returns a few words
        for the log, which never hold the question.
        """
        if self._requests.submit(_Request(route, target, handle)):
            return
        if self._requests.is_closed:
            self._turn_away(route, target, "stopping", _STOPPING)
        else:
            self._turn_away(route, target, "busy", _BUSY)

    def close(self, seconds: float) -> bool:
        """Tells whether all were answered within this time. The others are told to ask again."""
        unanswered = self._requests.close(seconds)
        for request in unanswered:
            self._turn_away(request.route, request.target, "stopping", _STOPPING)
        self._notices.close(_NOTICE_SECONDS)
        return not unanswered

    def _turn_away(self, route: str, target: Target, outcome: str, text: str) -> None:
        log.warning("%s from %s: %s", route, target.user, outcome)
        self._notices.submit(_Notice(target, text))

    def _process(self, request: _Request) -> None:
        outcome, notice = self._attempt(request)
        if notice:
            _Notice(request.target, notice).send()
        milliseconds = 1000 * (time.monotonic() - request.received)
        log.info(
            "%s from %s: %s, %.0f ms", request.route, request.target.user, outcome, milliseconds
        )

    def _attempt(self, request: _Request) -> tuple[str, str | None]:
        """Returns the outcome for the log, and what to tell the asker if they got no answer."""
        target = request.target
        try:
            refusal = self._access.refusal(target.user)
            if refusal:
                return f"refused ({refusal.value})", refusal.message
            return request.handle(), None
        except UndeliveredError as error:
            outcome = f"not delivered ({error})"
            if error.is_certain:
                return outcome, _FAILED
            # Slack does not document the status with which a response_url refuses a message.
            if isinstance(target, ReplyTarget) and target.response_url:
                return outcome, _UNCONFIRMED
            return outcome, None
        except UsageError as error:
            return "declined", str(error)
        except FileReplacedError:
            return "the knowledge base was replaced", _STOPPING
        except Exception as error:
            log_failure("Cannot answer", error)
            return "failed", _FAILED
