"""Runs `precedent serve`: the Slack bot and the background jobs, until a signal or a fault."""

import signal
import threading
import time
from contextlib import AbstractContextManager, closing, nullcontext

from cachetools import TTLCache, cached

from bot import metrics
from bot.errors import FileReplacedError, PrecedentError
from bot.http_server import HealthCheck, serve_health
from bot.logs import log, log_failure
from bot.precedent import Precedent
from bot.process import share_one_heap
from bot.service.doctor import source_problem
from bot.service.scheduler import Scheduler
from bot.settings import Settings
from bot.slack.app import SlackBot
from bot.slack.connect.client import Installation, sign_in
from bot.slack.connect.socket_mode import socket_is_up
from bot.text.spans import printable

_TICK_SECONDS = 0.2
_SOURCE_CHECK_SECONDS = 5
_COUNT_SECONDS = 30
_LONGEST_SEEDS_WAIT = 20
_LONGEST_MODEL_WAIT = 20


def serve(settings: Settings) -> None:
    """Serves until SIGTERM or Ctrl-C. Raises PrecedentError if it cannot start or go on."""
    share_one_heap()
    _check_settings(settings)
    probe = _Probe(settings)
    probe.listen()
    installation = sign_in(settings)
    precedent = Precedent(settings=settings, create=True)
    log.info("Loading %s.", settings.precedent_db)
    precedent.warm_up_llm()
    try:
        # The first question loads the model, which Ctrl-C must still be able to interrupt.
        precedent.model_wait_seconds = _LONGEST_MODEL_WAIT
        precedent.ask("warm up", llm=False)
        precedent.model_wait_seconds = 0  # Until a slow download ends, words have to do.
        with closing(Scheduler(precedent)) as scheduler:
            is_idle = _Service(precedent, scheduler).run(installation, probe)
    except FileReplacedError:
        raise FileReplacedError(
            f"{precedent.path} was deleted or replaced while the bot was serving it, so it has "
            "stopped. To put a backup in place, use `precedent restore`. Then start the bot again."
        ) from None
    if is_idle:
        precedent.close()


def _check_settings(settings: Settings) -> None:
    problems = settings.problems()
    port_problem = problems.pop("PORT", None)
    if problems:
        raise PrecedentError(". ".join(problems.values()))
    if port_problem and not settings.slack_app_token:
        raise PrecedentError(port_problem)
    for reason in settings.withheld().values():
        log.warning("%s", reason)
    if port_problem:
        log.warning("%s. Socket Mode does not use it.", port_problem)


class _Probe:
    """Answers on PRECEDENT_HEALTH_PORT, from before the bot is up until it has stopped."""

    def __init__(self, settings: Settings) -> None:
        self.count_problems: HealthCheck | None = None  # Set while the bot is serving.
        self._settings = settings
        self._uses_socket = bool(settings.slack_app_token)

    def listen(self) -> None:
        """Starts to listen, unless no port is set or HTTP mode has the route on that very port."""
        port = self._settings.precedent_health_port
        if port and (self._uses_socket or port != self._settings.port):
            serve_health(self._settings.precedent_host, port, self._check)
        metrics.up.set_function(self._is_up)

    def _is_up(self) -> bool:
        is_connected = not self._uses_socket or socket_is_up.is_set()
        return is_connected and self.count_problems is not None

    def _check(self) -> int:
        count_problems = self.count_problems
        if not count_problems or not self._is_up():
            raise PrecedentError("No question can arrive.")
        return count_problems()


class _Service:
    """Runs the main thread's loop, which watches the file, the jobs and the sources."""

    def __init__(self, precedent: Precedent, scheduler: Scheduler) -> None:
        self._precedent = precedent
        self._scheduler = scheduler
        self._is_stopping = False
        self._source_problems: dict[str, str] = {}
        self._next_source_check = 0.0
        # Only a scrape counts, and a flood of them costs no more than one.
        status = cached(TTLCache(1, _COUNT_SECONDS), lock=threading.Lock())(precedent.status)
        metrics.comments.set_function(lambda: status().comments)
        metrics.awaiting_vectors.set_function(lambda: status().awaiting_vectors)

    def run(self, installation: Installation, probe: _Probe) -> bool:
        """Serves until a signal comes, and tells whether every answer under way was finished."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._request_stop)
        self._wait_for_seeds()
        if self._is_stopping:
            return True
        self._precedent.ask("warm up", llm=False)  # Loads the index of what the seeds have added.
        bot = SlackBot(self._precedent, installation, self._count_problems)
        with self._serving_people(bot):
            bot.start()
            probe.count_problems = self._count_problems
            try:
                db = self._precedent.settings.precedent_db
                log.info("Answering in %s from %s.", installation.name, db)
                while not self._is_stopping:
                    self._tick()
                    time.sleep(_TICK_SECONDS)
                probe.count_problems = None
                log.info("Stopping, once the answers under way are sent.")
            finally:
                is_idle = bot.stop()
        return is_idle

    def _serving_people(self, bot: SlackBot) -> AbstractContextManager[None]:
        settings = self._precedent.settings
        if not settings.precedent_api_port:
            return nullcontext()
        from bot.api.server import serving_people  # The MCP SDK takes time and memory.

        host, port = settings.precedent_host, settings.precedent_api_port
        return serving_people(self._precedent, bot.handlers.admit, host, port)

    def _request_stop(self, *_: object) -> None:
        self._is_stopping = True

    def _wait_for_seeds(self) -> None:
        deadline = time.monotonic() + _LONGEST_SEEDS_WAIT
        self._tick()
        if self._scheduler.is_reading_seeds():
            log.info("Waiting up to %d seconds for the drop folder.", _LONGEST_SEEDS_WAIT)
        while self._scheduler.is_reading_seeds():
            if self._is_stopping or time.monotonic() > deadline:
                return
            time.sleep(_TICK_SECONDS)
            self._tick()
        self._check_sources()

    def _tick(self) -> None:
        self._precedent.check_file()
        self._scheduler.tick()
        if time.monotonic() >= self._next_source_check:
            self._check_sources()

    def _check_sources(self) -> None:
        """Logs each source's problem once when it appears, and once when it is gone."""
        self._next_source_check = time.monotonic() + _SOURCE_CHECK_SECONDS
        try:
            sources = self._precedent.sources()
        except PrecedentError as error:
            if "" not in self._source_problems:
                log_failure("Cannot check the sources", error)
            self._source_problems = {"": str(error)}
            return
        problems = {}
        for source in sources:
            problem = source_problem(source, self._precedent.settings)
            earlier = self._source_problems.get(source.address)
            if problem:
                problems[source.address] = problem
            if problem and problem != earlier:
                log.warning("%s", printable(f"{source.address}: {problem}"))
            elif earlier and not problem:
                log.info("%s is up to date again.", printable(source.address))
        self._source_problems = problems
        synced = [each.last_success for each in sources if each.project and each.last_success]
        metrics.sources.set(len(sources))
        metrics.source_problems.set(len(problems))
        metrics.oldest_sync.set(min(synced).timestamp() if synced else 0)

    def _count_problems(self) -> int:
        self._precedent.check_file()
        return len(self._source_problems) + len(self._scheduler.failed_jobs())
