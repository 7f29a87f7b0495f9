"""Bolt's listeners. Each acknowledges at once and queues the work."""

import re
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from slack_bolt import Ack, App

from bot.errors import FileReplacedError, PrecedentError, UsageError
from bot.progress import log
from bot.slack import blocks
from bot.slack.access import Access
from bot.slack.auth import Installation
from bot.slack.client import Place, UndeliveredError
from bot.slack.desk import Desk
from bot.slack.incoming import typed_text
from bot.slack.job_queue import JobQueue
from bot.slack.recent import Recent
from bot.slack.web import FAILURES, cause_of

Payload = dict[str, Any]

_THREADS = 8
_WRITTEN_BY_A_PERSON = (None, "file_share", "thread_broadcast")
_BUSY = "I am busy with many questions just now. Please ask again in a minute."
_STOPPING = "I am being stopped or restarted, so I could not answer. Please ask again in a minute."
_UNCONFIRMED = "Slack did not confirm my answer. If you do not see it, please ask again."
_NO_FILES = "I do not read files or snippets. Please type your question."
_RECENT_SECONDS = 900
_FAILED = "Sorry, something went wrong and I could not answer. The bot's log has the cause."


class Listeners:
    def __init__(
        self, installation: Installation, access: Access, desk: Desk, most_waiting: int
    ) -> None:
        self._client = installation.client
        self._started = time.time()
        self._bot_user = installation.bot_user
        self._access = access
        self._desk = desk
        self._answers: JobQueue[tuple[Place | None, Callable[[], None]]] = JobQueue(
            lambda job: job[1](), _THREADS, most_waiting
        )
        self._apologies: JobQueue[tuple[Place, str]] = JobQueue(
            lambda job: _tell(*job), _THREADS, most_waiting + 1000
        )
        self._seen: Recent[bool] = Recent(50_000)

    def attach(self, app: App) -> None:
        anything = re.compile(".*")
        app.command(anything)(self._command)
        app.action(anything)(self._click)
        app.event("message")(self._message)
        app.event("app_mention")(self._message)
        app.event("app_home_opened")(self._home)
        app.event(anything)(lambda: None)  # Or Slack would send it again and again.

    def finish(self, seconds: float) -> bool:
        unfinished = self._answers.close(seconds)
        for place, _ in unfinished:
            if place:
                self._apologies.submit((place, _STOPPING))
        self._apologies.close(4)
        return not unfinished

    def _command(self, ack: Ack, body: Payload) -> None:
        place = Place(self._client, body["user_id"], body["channel_id"], None, body["response_url"])
        place.channel_name = body.get("channel_name") or ""
        text = typed_text(body.get("text") or "", self._bot_user)
        self._queue("command", place, lambda: self._desk.command(place, text, body["command"]))
        ack()

    def _click(self, ack: Ack, body: Payload, action: Payload) -> None:
        container, message = body.get("container") or {}, body.get("message") or {}
        channel = container.get("channel_id") or (body.get("channel") or {}).get("id")
        if channel and "value" in action:
            thread = container.get("thread_ts") or message.get("thread_ts")
            place = Place(
                self._client, body["user"]["id"], channel, thread, body.get("response_url")
            )
            place.channel_name = (body.get("channel") or {}).get("name") or ""
            if self._seen.put(
                (place.user, action.get("action_ts"), action["action_id"], body.get("trigger_id")),
                True,
            ):
                self._queue(
                    "click",
                    place,
                    lambda: self._desk.click(place, action["action_id"], action["value"]),
                )
        ack()

    def _message(self, body: Payload, event: Payload) -> None:
        is_mention = event["type"] == "app_mention"
        is_from_person = event.get("user") not in (None, self._bot_user) and not event.get("bot_id")
        is_fresh = event.get("subtype") in _WRITTEN_BY_A_PERSON
        if "edited" in event and float(event["ts"]) < self._started - _RECENT_SECONDS:
            return
        if not (is_from_person and is_fresh and (is_mention or event.get("channel_type") == "im")):
            return
        if not self._seen.put((event["channel"], event["ts"]), True):
            return
        thread = event.get("thread_ts") or (event["ts"] if is_mention else None)
        place = Place(self._client, event["user"], event["channel"], thread)
        place.opens_thread = thread == event["ts"]
        text = typed_text(event.get("text") or "", self._bot_user)
        is_external = body.get("is_ext_shared_channel")
        route = "mention" if is_mention else "message"

        def work() -> str:
            if event.get("files") and not text:
                raise UsageError(_NO_FILES)
            return self._desk.message(place, text, is_external)

        self._queue(route, place, work)

    def _home(self, event: Payload) -> None:
        def publish() -> None:
            try:
                self._desk.home(self._client, event["user"])
            except Exception as error:
                _log_failure(error)

        if event.get("tab") == "home":
            self._answers.submit((None, publish))

    def _queue(self, route: str, place: Place, work: Callable[[], str]) -> None:
        began = time.monotonic()

        def job() -> None:
            outcome = self._attempt(place, work)
            log.info(
                "%s from %s: %s, %.0f ms",
                route,
                place.user,
                outcome,
                1000 * (time.monotonic() - began),
            )

        if not self._answers.submit((place, job)):
            log.warning("%s from %s: busy", route, place.user)
            self._apologies.submit((place, _STOPPING if self._answers.is_closed else _BUSY))

    def _attempt(self, place: Place, work: Callable[[], str]) -> str:
        """Nobody is answered before they are let in. App Home makes the same check itself."""
        try:
            if refusal := self._access.refusal(place.user):
                _tell(place, refusal.message)
                return f"refused ({refusal.value})"
            return work()
        except UndeliveredError as error:
            if error.is_certain:
                _tell(place, _FAILED)
            elif place.response_url:
                _tell(place, _UNCONFIRMED)
            return f"not delivered ({error})"
        except FileReplacedError:
            _tell(place, _STOPPING)
            return "the knowledge base was replaced"
        except UsageError as error:
            _tell(place, str(error))
            return "declined"
        except Exception as error:
            _log_failure(error)
            _tell(place, _FAILED)
            return "failed"


def _tell(place: Place, words: str) -> None:
    with suppress(UndeliveredError):
        place.send(blocks.plain_message(words))


def _log_failure(error: Exception) -> None:
    if isinstance(error, PrecedentError):
        log.error("%s", error)
    elif isinstance(error, FAILURES):
        log.error("Slack failed: %s", cause_of(error))
    else:
        # Without the exception's message, which may quote a question or a review.
        log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
