"""Registers Bolt's listeners. Each reads its payload, queues the work and acknowledges at once."""

import re
import threading
import time
from collections.abc import Hashable
from functools import partial
from typing import Any

from cachetools import LRUCache
from slack_bolt import Ack, App

from bot.chat import buttons
from bot.chat.messages import ChatMessage
from bot.slack.connect.client import Installation
from bot.slack.dispatcher import Dispatcher
from bot.slack.handlers import Handlers
from bot.slack.incoming import mentions_in, sent_text, typed_text
from bot.slack.views.delivery import HomeTab, ReplyTarget

Payload = dict[str, Any]

_ANYTHING = re.compile(".*")
_KNOWN_ACTION = re.compile(rf"^({'|'.join(buttons.LABELS)}|{buttons.CHOICE})(?:_\d+)?$")
_SUBTYPES_BY_PEOPLE = (None, "file_share", "thread_broadcast")
_REMEMBERED_DELIVERIES = 50_000
_RECENT_MESSAGE_SECONDS = 900


class Listeners:
    """Turns Slack's payloads into calls of the handlers."""

    def __init__(
        self, installation: Installation, dispatcher: Dispatcher, handlers: Handlers
    ) -> None:
        self._client = installation.client
        self._bot_user = installation.bot_user
        self._dispatcher = dispatcher
        self._handlers = handlers
        self._started = time.time()
        self._delivered: LRUCache[Hashable, bool] = LRUCache(_REMEMBERED_DELIVERIES)
        self._lock = threading.Lock()

    def register(self, app: App) -> None:
        """Adds the listeners to the app. Bolt calls the first that matches a request."""
        app.command(_ANYTHING)(self._on_command)  # A workspace may have renamed the command.
        app.action(_KNOWN_ACTION)(self._on_click)
        # Its callback ID is whatever was typed, where the shortcut was added by hand.
        app.message_shortcut(_ANYTHING)(self._on_shortcut)
        app.event("message")(self._on_message)
        app.event("app_mention")(self._on_mention)
        app.event("app_home_opened")(self._on_home_opened)
        # Without an acknowledgement Slack shows the clicker an error, or sends the event again.
        app.action(_ANYTHING)(_only_acknowledge)
        app.event(_ANYTHING)(_only_acknowledge)

    def _on_command(self, ack: Ack, command: Payload) -> None:
        target = ReplyTarget(
            self._client,
            command["user_id"],
            command["channel_id"],
            channel_name=command.get("channel_name") or "",
            response_url=command["response_url"],
        )
        message = self._read(target, command.get("text"), command=command["command"])
        self._dispatcher.submit("command", target, partial(self._handlers.reply, target, message))
        ack()

    def _on_shortcut(self, ack: Ack, body: Payload) -> None:
        target = self._click_target(body)
        if target:
            message = self._read(target, sent_text(body["message"]), is_forwarded=True)
            handle = partial(self._handlers.reply, target, message)
            self._dispatcher.submit("shortcut", target, handle)
        ack()

    def _on_click(self, ack: Ack, body: Payload, action: Payload) -> None:
        target = self._click_target(body)
        click = (action["action_id"], action.get("action_ts"), body.get("trigger_id"))
        if target and self._is_first_delivery((target.user, click)):
            button = re.sub(r"_\d+\Z", "", action["action_id"])
            message = _message(target, action.get("value") or "", button=button)
            self._dispatcher.submit("click", target, partial(self._handlers.click, target, message))
        ack()

    def _click_target(self, body: Payload) -> ReplyTarget | None:
        container = body.get("container") or {}
        channel = body.get("channel") or {}
        message = body.get("message") or {}
        channel_id = container.get("channel_id") or channel.get("id")
        if not channel_id:
            return None
        return ReplyTarget(
            self._client,
            body["user"]["id"],
            channel_id,
            channel_name=channel.get("name") or "",
            thread=container.get("thread_ts") or message.get("thread_ts"),
            response_url=body.get("response_url"),
        )

    def _on_message(self, body: Payload, event: Payload) -> None:
        if event.get("channel_type") == "im" and self._needs_answer(event):
            self._submit_message("message", body, event.get("thread_ts"))

    def _on_mention(self, body: Payload, event: Payload) -> None:
        if self._needs_answer(event):
            self._submit_message("mention", body, event.get("thread_ts") or event["ts"])

    def _on_home_opened(self, event: Payload) -> None:
        if event.get("tab") == "home":
            tab = HomeTab(self._client, event["user"])
            self._dispatcher.submit("home", tab, partial(self._handlers.home, tab))

    def _submit_message(self, route: str, body: Payload, thread: str | None) -> None:
        event = body["event"]
        target = ReplyTarget(
            self._client,
            event["user"],
            event["channel"],
            thread=thread,
            starts_thread=thread == event["ts"],
        )
        message = self._read(target, event.get("text"))
        if event.get("files") and not message.text:
            handle = partial(self._handlers.file_without_words, target)
        elif target.is_direct:
            handle = partial(self._handlers.reply, target, message)
        else:
            is_external = bool(body.get("is_ext_shared_channel"))
            handle = partial(self._handlers.mention, target, message, is_external)
        self._dispatcher.submit(route, target, handle)

    def _read(self, target: ReplyTarget, sent: str | None, **fields: Any) -> ChatMessage:
        """Returns a message as it was typed."""
        mentions = mentions_in(sent or "") - {self._bot_user}
        return _message(target, typed_text(sent or "", self._bot_user), mentions=mentions, **fields)

    def _needs_answer(self, event: Payload) -> bool:
        """Tells whether a person wrote this message, and it has not been answered before."""
        if event.get("user") in (None, self._bot_user) or event.get("bot_id"):
            return False
        if event.get("subtype") not in _SUBTYPES_BY_PEOPLE:
            return False
        # An edit may add the mention. But an earlier run has probably answered an old message.
        if "edited" in event and float(event["ts"]) < self._started - _RECENT_MESSAGE_SECONDS:
            return False
        return self._is_first_delivery((event["channel"], event["ts"]))

    def _is_first_delivery(self, key: Hashable) -> bool:
        with self._lock:
            is_first = key not in self._delivered
            self._delivered[key] = True
        return is_first


def _only_acknowledge(ack: Ack) -> None:
    ack()


def _message(target: ReplyTarget, text: str, **fields: Any) -> ChatMessage:
    return ChatMessage(
        text,
        target.user,
        target.channel,
        thread=target.thread,
        starts_thread=target.starts_thread,
        can_share=target.can_share and bool(target.response_url),
        while_waiting=target.showing_work,
        **fields,
    )
