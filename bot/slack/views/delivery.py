"""Delivers a post at most once, and shows that a slow one is on its way."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from slack_sdk import WebClient

from bot.logs import log
from bot.slack.connect.client import FAILURES, cause_of, webhook_client
from bot.slack.views.blocks import Post, plain_post

# Slack says of these that the message may have been posted all the same.
_UNCLEAR_ERRORS = {"internal_error", "fatal_error", "request_timeout", "service_unavailable"}
_PATIENCE_SECONDS = 0.7
_WORKING = "Looking through past reviews…"
_STATUS = "is looking through past reviews…"


class UndeliveredError(Exception):
    """Slack did not confirm a message. `is_certain` says that it was not posted."""

    def __init__(self, cause: str, *, is_certain: bool) -> None:
        super().__init__(cause)
        self.is_certain = is_certain


@dataclass
class ReplyTarget:
    """The conversation in which somebody asked, to which replies are sent."""

    client: WebClient
    user: str
    channel: str
    thread: str | None = None
    response_url: str | None = None
    starts_thread: bool = False
    channel_name: str = ""
    has_status: bool = False
    placeholder: str | None = None  # The `ts` of a message that the next one replaces.

    @property
    def private_thread(self) -> str | None:
        """Returns the thread of a private reply. Slack shows none in a thread that is yet to be."""
        return None if self.starts_thread else self.thread

    @property
    def is_direct(self) -> bool:
        """Tells whether this is a direct message between two."""
        return self.channel.startswith("D")

    @property
    def can_share(self) -> bool:
        """Tells whether Share can work here. The bot cannot see who reads a direct message."""
        return not (self.is_direct or self.channel_name.startswith("mpdm-"))

    def send(self, post: Post, *, openly: bool = False) -> None:
        """Sends to the asker alone, or openly to the conversation. Raises UndeliveredError."""
        body = body_of(post)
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

    def send_fleeting(self, post: Post) -> None:
        """Sends to the asker alone, and leaves nothing in the history even of a direct message."""
        if self.is_direct and not self.response_url:
            thread = {"thread_ts": self.thread} if self.thread else {}
            self._post(body_of(post) | thread, is_ephemeral=True)
        else:
            self.send(post)

    @contextmanager
    def showing_work(self) -> Iterator[None]:
        """Gives the asker a sign if the work inside takes longer than a moment."""
        timer = threading.Timer(_PATIENCE_SECONDS, self._give_sign)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()  # Or the sign could arrive after the answer.
            if self.has_status:
                self._set_status("")

    def _give_sign(self) -> None:
        if self.thread and not self.response_url and self._set_status(_STATUS):
            return
        sign = plain_post(_WORKING)
        try:
            if self.response_url or self.thread or not self.is_direct:
                self.send_fleeting(sign)
            else:  # Only here can the answer replace it.
                reply = self.client.chat_postMessage(channel=self.channel, **body_of(sign))
                self.placeholder = reply["ts"]
        except (UndeliveredError, *FAILURES) as error:
            cause = error if isinstance(error, UndeliveredError) else cause_of(error)
            log.warning("Cannot show %s that I am working (%s).", self.user, cause)

    def _set_status(self, status: str) -> bool:
        """Tells whether Slack took the thread's status."""
        try:
            # It is deprecated, but its successor is only for apps that are declared as agents.
            self.client.assistant_threads_setStatus(
                channel_id=self.channel, thread_ts=self.thread or "", status=status
            )
        except FAILURES as error:
            log.warning("Cannot set a thread's status (%s).", cause_of(error))
            return False
        self.has_status = bool(status)
        return True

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
    """One person's App Home."""

    client: WebClient
    user: str

    def send(self, post: Post) -> None:
        """Replaces what the tab shows. Raises UndeliveredError."""
        try:
            self.client.views_publish(user_id=self.user, view=view_of(post))
        except FAILURES as error:
            raise _undelivered(error) from None


def view_of(post: Post) -> dict[str, Any]:
    """Returns a post as App Home's view."""
    return {"type": "home", "blocks": _spell_out_mail_links(post.blocks)}


def body_of(post: Post) -> dict[str, Any]:
    """Returns a post as the fields of a message."""
    return {
        "text": post.notification,
        "blocks": _spell_out_mail_links(post.blocks),
        "unfurl_links": False,
        "unfurl_media": False,
    }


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
