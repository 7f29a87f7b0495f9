"""A bounded queue of answers, apart from the threads that acknowledge requests."""

import queue
import threading
import time
from collections.abc import Callable


class Workers:
    def __init__(self, threads: int, most_waiting: int) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._room = most_waiting
        self._unfinished = 0
        self._changed = threading.Condition()
        # Daemons, unlike an executor's threads: a stuck answer cannot hold up the exit.
        for _ in range(threads):
            threading.Thread(target=self._work, daemon=True).start()

    def accept(self, job: Callable[[], None]) -> bool:
        """False if the queue is full. A job must catch its own failures."""
        with self._changed:
            if self._unfinished >= self._room:
                return False
            self._unfinished += 1
        self._jobs.put(job)
        return True

    def finish(self, deadline: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._unfinished, deadline - time.monotonic())

    def _work(self) -> None:
        while True:
            job = self._jobs.get()
            try:
                job()
            finally:
                with self._changed:
                    self._unfinished -= 1
                    self._changed.notify_all()
