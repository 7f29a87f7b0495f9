"""Runs jobs from a bounded queue, apart from the threads that acknowledge requests."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from bot.logs import log_failure

Job = TypeVar("Job")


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
