"""Defines a message, and delivers it at most once."""

import time
from dataclasses import dataclass, field
from typing import Any

from slack_sdk import WebClient

from bot.slack.connect.client import FAILURES, cause_of, webhook_client

Blocks = list[dict[str, Any]]

# Slack says of these that the message may have been posted all the same.
_UNCLEAR_ERRORS = {"internal_error", "fatal_error", "request_timeout", "service_unavailable"}


@dataclass
class Message:
    """Holds a message's blocks, and the text of its notification."""

    notification: str
    blocks: Blocks = field(default_factory=list)


class UndeliveredError(Exception):
    """Slack did not confirm a message. `is_certain` says that it was not posted."""

    def __init__(self, cause: str, *, is_certain: bool) -> None:
        super().__init__(cause)
        self.is_certain = is_certain


@dataclass
class ReplyTarget:
    """Names the conversation in which somebody asked, and sends replies there."""

    client: WebClient
    user: str
    channel: str
    thread: str | None = None
    response_url: str | None = None
    opens_thread: bool = False
    channel_name: str = ""
    received: float = field(default_factory=time.monotonic)
    has_status: bool = False
    placeholder: str | None = None  # The `ts` of a message that the next one replaces.

    @property
    def private_thread(self) -> str | None:
        """Returns the thread of a private reply. Slack shows none in a thread that is yet to be."""
        return None if self.opens_thread else self.thread

    @property
    def is_direct(self) -> bool:
        """Tells whether this is a direct message between two."""
        return self.channel.startswith("D")

    @property
    def can_share(self) -> bool:
        """Tells whether Share can work here. The bot cannot see who reads a direct message."""
        return not (self.is_direct or self.channel_name.startswith("mpdm-"))

    def send(self, message: Message, *, openly: bool = False) -> None:
        """Sends to the asker alone, or openly to the conversation. Raises UndeliveredError."""
        body: dict[str, Any] = {
            "text": message.notification,
            "blocks": _spell_out_mail_links(message.blocks),
            "unfurl_links": False,
            "unfurl_media": False,
        }
        if self.placeholder:
            self._replace(self.placeholder, body)
            return
        thread = self.thread if openly else self.private_thread
        if thread:
            body["thread_ts"] = thread
        if not self.response_url:
            self._post(body, is_ephemeral=not (openly or self.is_direct))
            return
        if self.thread and not openly:
            # A response_url is documented to reach a thread only with an open message.
            try:
                self._post(body, is_ephemeral=True)
                return
            except UndeliveredError as error:
                if not error.is_certain:
                    raise
        self._respond(self.response_url, body, openly)

    def send_placeholder(self, message: Message) -> None:
        """Sends a message to the asker alone, which the next replaces where Slack allows that."""
        if self.response_url or not self.is_direct:
            self.send(message)
            return
        try:
            self.placeholder = self.client.chat_postMessage(
                channel=self.channel,
                text=message.notification,
                blocks=message.blocks,
                unfurl_links=False,
                unfurl_media=False,
            )["ts"]
        except FAILURES as error:
            raise _undelivered(error) from None

    def set_status(self, status: str) -> None:
        """Shows what the bot is doing under the thread, or with "" stops showing it."""
        try:
            # Its successor, agents.sessions.setStatus, is only for apps declared as agents.
            self.client.assistant_threads_setStatus(
                channel_id=self.channel, thread_ts=self.thread or "", status=status
            )
        except FAILURES as error:
            raise _undelivered(error) from None
        self.has_status = bool(status)

    def _replace(self, ts: str, body: dict[str, Any]) -> None:
        try:
            self.client.chat_update(channel=self.channel, ts=ts, **body)
        except FAILURES as error:
            raise _undelivered(error) from None
        self.placeholder = None

    def _post(self, body: dict[str, Any], *, is_ephemeral: bool) -> None:
        try:
            if is_ephemeral:
                self.client.chat_postEphemeral(channel=self.channel, user=self.user, **body)
            else:
                self.client.chat_postMessage(channel=self.channel, **body)
        except FAILURES as error:
            raise _undelivered(error) from None

    def _respond(self, url: str, body: dict[str, Any], openly: bool) -> None:
        body["response_type"] = "in_channel" if openly else "ephemeral"
        body["replace_original"] = False
        try:
            status = webhook_client(url, self.client.ssl).send_dict(body).status_code
        except FAILURES as error:
            raise _undelivered(error) from None
        if status != 200:
            raise UndeliveredError(f"HTTP {status}", is_certain=status < 500)


@dataclass
class HomeTab:
    """Names one person's App Home, and publishes to it."""

    client: WebClient
    user: str

    def send(self, message: Message) -> None:
        """Replaces what the tab shows. Raises UndeliveredError."""
        view = {"type": "home", "blocks": _spell_out_mail_links(message.blocks)}
        try:
            self.client.views_publish(user_id=self.user, view=view)
        except FAILURES as error:
            raise _undelivered(error) from None


def _spell_out_mail_links(node: Any) -> Any:
    """Returns blocks with each `mid:` link as text.

    Slack does not say that it takes such links, and one refused link loses the whole message.
    """
    if isinstance(node, list):
        return [_spell_out_mail_links(child) for child in node]
    if not isinstance(node, dict):
        return node
    if node.get("type") == "link" and node["url"].lower().startswith("mid:"):
        return {"type": "text", "text": f"{node.get('text', '')} ({node['url']})"}
    return {key: _spell_out_mail_links(child) for key, child in node.items()}


def _undelivered(error: Exception) -> UndeliveredError:
    cause = cause_of(error)
    status = getattr(getattr(error, "response", None), "status_code", 500)
    return UndeliveredError(cause, is_certain=status < 500 and cause not in _UNCLEAR_ERRORS)
