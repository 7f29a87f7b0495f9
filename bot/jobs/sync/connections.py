"""Shares one client for each forge and token among the repositories of a pass."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial

from bot.errors import PrecedentError
from bot.forges.addresses import forge_for
from bot.forges.base import Forge
from bot.forges.http import RESERVE, Api
from bot.logs import Progress
from bot.settings import Settings

_LONGEST_SLEEP_SECONDS = 1e6


class RateLimitedError(PrecedentError):
    """A rate limit holds for longer than the caller will wait."""


class Connections:
    """Keeps the clients, so that requests go out in series and count against one allowance."""

    def __init__(
        self, settings: Settings, progress: Progress, longest_wait: float | None = None
    ) -> None:
        self.settings = settings
        self.progress = progress
        self._longest_wait = longest_wait
        self._apis: dict[tuple[str, str], Api] = {}

    def close(self) -> None:
        """Closes every client."""
        for api in self._apis.values():
            api.close()

    def share(self, api: Api) -> Api:
        """Returns the client that is in use for this one's server and account."""
        api.progress = self.progress
        api.wait = partial(self._wait, api)
        return self._apis.setdefault((api.root, api.account), api)

    def forge(self, address: str) -> Forge:
        """Returns a reader of the repository at this address."""
        forge = forge_for(address, self.settings)
        return type(forge)(forge.site, forge.name, self.share(forge.api))

    @contextmanager
    def sparing(self, share: float | None, longest_wait: float | None = None) -> Iterator[None]:
        """Leaves this share of every allowance unspent in the block, and waits no longer."""
        usual_wait = self._longest_wait
        self._set_reserve(share or RESERVE)
        self._longest_wait = usual_wait if longest_wait is None else longest_wait
        try:
            yield
        finally:
            self._set_reserve(RESERVE)
            self._longest_wait = usual_wait

    def _set_reserve(self, share: float) -> None:
        for api in self._apis.values():
            api.allowance.reserve = share

    def _wait(self, api: Api, seconds: float) -> None:
        seconds = min(seconds, _LONGEST_SLEEP_SECONDS)
        until = f"{datetime.now().astimezone() + timedelta(seconds=seconds):%H:%M:%S %Z}"
        if self._longest_wait is not None and seconds > self._longest_wait:
            raise RateLimitedError(
                f"The rate limit holds until {until}. The sync goes on after that."
            )
        cause = "rate limit reached"
        if api.allowance.seconds_to_wait():
            cause = "the rest of the rate limit is left for the token's other uses"
        self.progress.warn(f"{api.host}: {cause}; waiting until {until}.")
        time.sleep(seconds)
