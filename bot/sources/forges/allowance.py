"""Keeps count of a token's rate limit, so that a sync leaves some of it for other uses."""

import math
import time
from datetime import datetime

import httpx2

RESERVE = 0.1


class Allowance:
    """Holds what the last reply said of the limit. `reserve` is the share that is left unspent."""

    def __init__(self) -> None:
        self.reserve = RESERVE
        self._limit = 0
        self._remaining = 0
        self._resets_at = 0.0  # By time.monotonic().

    def note(self, reply: httpx2.Response, now: datetime) -> None:
        """Reads GitHub's or GitLab's headers. A refusal has a wait of its own."""
        self.forget()
        if reply.status_code in (403, 429):
            return
        for prefix in ("x-ratelimit-", "ratelimit-"):
            values = [
                reply.headers.get(prefix + key, "") for key in ("limit", "remaining", "reset")
            ]
            if all(value.isdecimal() for value in values):
                self._limit, self._remaining, reset = map(int, values)
                self._resets_at = time.monotonic() + reset - now.timestamp() + 1

    def forget(self) -> None:
        """Drops what is known, as after a wait."""
        self._resets_at = -math.inf

    def seconds_to_wait(self) -> float:
        """Returns how long the next request must wait in order to spare the reserve."""
        if not self._limit or self._remaining - 1 >= self._limit * self.reserve:
            return 0
        return max(0, self._resets_at - time.monotonic())
