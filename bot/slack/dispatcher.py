"""Queues acknowledged requests, checks who asks, and sees that every asker hears something.

The access check is here and not in a Bolt middleware, because it calls Slack, and a middleware
would delay the acknowledgement.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from bot import metrics
from bot.errors import FileReplacedError
from bot.logs import log, log_failure
from bot.slack.access import Access
from bot.slack.views import blocks
from bot.slack.views.delivery import HomeTab, ReplyTarget, UndeliveredError

_THREADS = 8
_SPARE_NOTICES = 1000
_NOTICE_SECONDS = 4

_BUSY = "I am busy with many questions just now. Please ask again in a minute."
_STOPPING = "I am being stopped or restarted, so I could not answer. Please ask again in a minute."
_UNCONFIRMED = "Slack did not confirm my answer. If you do not see it, please ask again."
_FAILED = "Sorry, something went wrong and I could not answer. The bot's log has the cause."

Target = ReplyTarget | HomeTab
Job = TypeVar("Job")


@dataclass(eq=False)
class _Queued:
    """An acknowledged request that is yet to be answered."""

    route: str
    target: Target
    handle: Callable[[], str]
    received: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class _Notice:
    """A short message that is sent in place of an answer."""

    target: Target
    text: str

    def send(self) -> None:
        """Sends it, and only logs a failure: there is nothing further to tell the asker with."""
        try:
            self.target.send(blocks.plain_post(self.text))
        except UndeliveredError as error:
            log.warning("A notice to %s was not delivered (%s).", self.target.user, error)


class Dispatcher:
    """Runs every request's handler, in a worker thread and only for those who may ask."""

    def __init__(self, access: Access, capacity: int, spare_threads: int = 0) -> None:
        """Takes up to `capacity` requests. `spare_threads` are for those that wait on a service."""
        self._access = access
        self._requests = JobQueue(self._process, _THREADS + spare_threads, capacity)
        self._notices = JobQueue(_Notice.send, _THREADS, capacity + _SPARE_NOTICES)

    def submit(self, route: str, target: Target, handle: Callable[[], str]) -> None:
        """Queues a request and returns at once.

        `route` names the kind of request for the log. `handle` answers it, and returns a few words
        for the log, which never hold the question.
        """
        if self._requests.submit(_Queued(route, target, handle)):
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
        metrics.slack_unanswered.labels(outcome).inc()
        self._notices.submit(_Notice(target, text))

    def _process(self, request: _Queued) -> None:
        outcome, notice = self._attempt(request)
        if notice:
            _Notice(request.target, notice).send()
        milliseconds = 1000 * (time.monotonic() - request.received)
        log.info(
            "%s from %s: %s, %.0f ms", request.route, request.target.user, outcome, milliseconds
        )

    def _attempt(self, request: _Queued) -> tuple[str, str | None]:
        """Returns the outcome for the log, and what to tell the asker if they got no answer."""
        target = request.target
        try:
            refusal = self._access.refusal(target.user)
            if refusal:
                metrics.slack_unanswered.labels("refused").inc()
                return f"refused ({refusal.value})", refusal.message
            return request.handle(), None
        except UndeliveredError as error:
            metrics.slack_unanswered.labels("undelivered").inc()
            outcome = f"not delivered ({error})"
            if error.is_certain:
                return outcome, _FAILED
            # Slack does not document the status with which a response_url refuses a message.
            if isinstance(target, ReplyTarget) and target.response_url:
                return outcome, _UNCONFIRMED
            return outcome, None
        except FileReplacedError:
            return "the knowledge base was replaced", _STOPPING
        except Exception as error:
            log_failure("Cannot answer", error)
            metrics.slack_unanswered.labels("failed").inc()
            return "failed", _FAILED


class JobQueue(Generic[Job]):
    """Passes each job to `run` in one of its threads, and holds at most `capacity` jobs."""

    def __init__(self, run: Callable[[Job], None], threads: int, capacity: int) -> None:
        self._run = run
        self._capacity = capacity
        self._waiting: deque[Job] = deque()
        self._running: list[Job] = []
        self._changed = threading.Condition()
        self.is_closed = False
        # Daemons, unlike an executor's threads: a stuck job cannot hold up the exit.
        for _ in range(threads):
            threading.Thread(target=self._work, daemon=True).start()

    def submit(self, job: Job) -> bool:
        """Queues a job, or returns False if the queue is full or closed."""
        with self._changed:
            if self.is_closed or len(self._waiting) + len(self._running) >= self._capacity:
                return False
            self._waiting.append(job)
            self._changed.notify_all()
            return True

    def close(self, seconds: float) -> list[Job]:
        """Waits this long for the jobs to end, starts no more, and returns the unfinished ones."""
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting and not self._running, seconds)
            self.is_closed = True
            unfinished = [*self._running, *self._waiting]
            self._waiting.clear()
            self._changed.notify_all()
            return unfinished

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self.is_closed)
                if self.is_closed:
                    return
                job = self._waiting.popleft()
                self._running.append(job)
            try:
                self._run(job)
            except Exception as error:
                log_failure("A queued job failed", error)
            with self._changed:
                self._running.remove(job)
                self._changed.notify_all()
