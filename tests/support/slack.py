"""A small Slack on loopback, with the real bot connected to it."""

import asyncio
import html
import itertools
import json
import logging
import os
import re
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import httpx2
from aiohttp import web
from slack_sdk.signature import SignatureVerifier

from bot import Precedent
from bot.logs import log
from bot.settings import Settings
from bot.slack.app import SlackBot
from bot.slack.connect.client import sign_in
from bot.slack.manifest import manifest
from tests.support import COMMAND, free_port, until

BOT_TOKEN, APP_TOKEN, SECRET = "xoxb-made-up", "xapp-made-up", "made-up-secret"
LINK = r"<([^<>|]+)\|([^<>]+)>"
USERS = {
    "UGUEST": {"team_id": "T1", "is_restricted": True},
    "UOUTSIDER": {"team_id": "T2"},
    "UNOBODY": None,
}
UNSEEN = ("CHIDDEN", "CUNKNOWN", "CNOSUCH")


def _channel(channel):
    return {
        "id": channel,
        "name": channel[1:].lower(),
        "is_private": channel != "CGENERAL",
        "is_ext_shared": channel == "CSHARED",
        "is_pending_ext_shared": channel == "CINVITED",
    }


def _page(name, items, request):
    start = int(request.get("cursor") or 0)
    end = start + int(request.get("limit") or 100)
    cursor = str(end) if end < len(items) else ""
    return {name: items[start:end], "response_metadata": {"next_cursor": cursor}}


def nodes(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from nodes(child)


def words(shown):
    """What blocks show, without their buttons. Markup is read as Slack would."""
    if isinstance(shown, list):
        return "".join(map(words, shown))
    if not isinstance(shown, dict) or shown.get("type") == "button":
        return ""
    if shown.get("type") == "mrkdwn":
        return html.unescape(re.sub(r"\*(.+?)\*", r"\1", re.sub(LINK, r"\2", shown["text"]))) + "\n"
    if isinstance(shown.get("text"), str):
        return shown["text"]
    return words(list(shown.values()))


def links(shown):
    """The address of each link in blocks, by its label."""
    found = {}
    for node in nodes(shown):
        if node.get("type") == "link":
            found[node["text"]] = node["url"]
        if node.get("type") == "mrkdwn":
            for url, label in re.findall(LINK, node["text"]):
                found[html.unescape(label)] = html.unescape(url)
    return found


@dataclass
class Post:
    method: str
    body: dict

    @property
    def text(self):
        return words(self.body.get("blocks") or self.body.get("view"))

    @property
    def labels(self):
        return [button["text"]["text"] for button in self.of_type("button")]

    @property
    def is_open(self):
        return self.method == "chat.postMessage" or self.body.get("response_type") == "in_channel"

    def of_type(self, *types):
        return [node for node in nodes(self.body) if node.get("type") in types]

    def buttons(self, label):
        return [button for button in self.of_type("button") if button["text"]["text"] == label]


class Slack:
    def __init__(self, tls=None):
        self.users = dict(USERS)
        self.installation = {"team_id": "T1"}
        self.refuses_sockets = False
        self.calls = []
        self.statuses = []
        self.validated, self.refused_types = [], set()
        self.posts, self.acks, self.faults = [], set(), {}
        self.members = {"CSECRET": ["UMIA"], "CAUDIT": ["UIDA"]}
        self.scopes = None
        self.gate = threading.Event()
        self.gate.set()
        self.sockets = []
        self.port = None  # Of the bot, in HTTP mode.
        self._numbers = itertools.count(1)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._call(self._start(tls))

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    async def _start(self, tls):
        app = web.Application()
        app.router.add_get("/socket", self._socket)
        app.router.add_route("*", "/{kind}/{method}", self._api)
        self._runner = web.AppRunner(app, shutdown_timeout=0.001)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=tls).start()
        scheme = "https" if tls else "http"
        self.url = f"{scheme}://127.0.0.1:{self._runner.addresses[0][1]}"

    def close(self):
        self.gate.set()
        self._call(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    @property
    def env(self):
        return {
            "SLACK_API_URL": f"{self.url}/api/",
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
        }

    async def _socket(self, request):
        if self.refuses_sockets:
            return web.Response(status=403)
        connection = web.WebSocketResponse()
        await connection.prepare(request)
        self.sockets.append(connection)
        async for message in connection:
            self.acks.add(json.loads(message.data)["envelope_id"])
        return connection

    def drop_socket(self):
        self._call(self.sockets[-1].close())

    async def _api(self, request):
        is_response = request.match_info["kind"] == "respond"
        method = "response_url" if is_response else request.match_info["method"]
        is_json = request.content_type == "application/json"
        body = await request.json() if is_json else {**request.query, **await request.post()}
        self.calls.append(method)
        if self.faults.get(method):
            status = self.faults[method].pop()
            if status == 500:  # The worst case: it was posted all the same.
                self.posts.append(Post(method, body))
            if status == 403:
                return web.Response(status=403, text="<h1>Blocked</h1>")
            return web.json_response({"ok": False}, status=status, headers={"Retry-After": "0"})
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not is_response and token not in (BOT_TOKEN, APP_TOKEN):
            return web.json_response({"ok": False, "error": "invalid_auth"})
        while method == "users.info" and not self.gate.is_set():
            await asyncio.sleep(0.01)
        reply = self._reply(method, body)
        reply = {"ok": False, "error": "not_found"} if reply is None else {"ok": True, **reply}
        headers = {"x-oauth-scopes": ",".join(self.scopes)} if self.scopes else {}
        return web.json_response(reply, headers=headers)

    def _reply(self, method, body):
        channel = body.get("channel")
        match method:
            case "auth.test":
                return {"user_id": "UBOT", "team": "Acme", "bot_id": "B1", **self.installation}
            case "apps.connections.open":
                return {"url": self.url.replace("http", "ws", 1) + "/socket"}
            case "users.info":
                user = self.users.get(body["user"], {"team_id": "T1"})
                return user and {"user": user}
            case "users.list" | "users.conversations" if (
                "is_enterprise_install" in self.installation and not body.get("team_id")
            ):
                return None
            case "users.list":
                people = [{"id": name, **user} for name, user in self.users.items() if user]
                return _page("members", [each for each in people if each["team_id"] == "T1"], body)
            case "users.conversations":
                user = body.get("user")
                joined = [c for c, members in self.members.items() if not user or user in members]
                return _page("channels", list(map(_channel, joined)), body)
            case "conversations.list":
                return _page("channels", [_channel("CGENERAL")], body)
            case "conversations.info" | "conversations.members" if channel in UNSEEN:
                return None
            case "conversations.info":
                size = len(self.members.get(channel, ()))
                return {"channel": _channel(channel) | {"num_members": size}}
            case "conversations.members":
                return _page("members", self.members.get(channel, ["UBOT", "UMIA"]), body)
            case "blocks.validate":
                self.validated.append(json.loads(body.get("blocks") or body["view"]))
                types = {node.get("type") for node in nodes(self.validated[-1])}
                fault = {"pointer": "/0/type", "message": "unsupported type"}
                refusal = {"ok": False, "error": "invalid_blocks", "errors": [fault]}
                return refusal if types & self.refused_types else {}
            case "assistant.threads.setStatus":
                self.statuses.append((body["thread_ts"], body.get("status", "")))
                return {}
        self.posts.append(Post(method, body))
        return {"ts": f"2.{len(self.posts)}"}

    def send(self, kind, payload):
        """Delivers a request, and returns its number without waiting for any answer."""
        number = str(next(self._numbers))
        payload = {"team_id": "T1", **payload}
        if self.port is None:
            envelope = {"type": kind, "envelope_id": number, "payload": payload}
            self._call(self.sockets[-1].send_json(envelope))
        elif self.over_http(kind, payload).status_code == 200:
            self.acks.add(number)
        return number

    def over_http(self, kind, payload, secret=SECRET):
        form = {"payload": json.dumps(payload)} if kind == "interactive" else payload
        body = json.dumps(payload) if kind == "events_api" else urlencode(form)
        now = str(int(time.time()))
        headers = {
            "Content-Type": "application/"
            + ("json" if kind == "events_api" else "x-www-form-urlencoded"),
            "X-Slack-Request-Timestamp": now,
            "X-Slack-Signature": SignatureVerifier(secret).generate_signature(
                timestamp=now, body=body
            ),
        }
        url = f"http://127.0.0.1:{self.port}/slack/events"
        # Plain HTTP needs no certificates, and loading them is slow.
        return httpx2.post(url, content=body, headers=headers, timeout=30, verify=False)

    def exchange(self, kind, payload):
        count = len(self.posts)
        number = self.send(kind, payload)
        until(lambda: number in self.acks and len(self.posts) > count)
        return self.posts[count]

    def command(self, text, user="UMIA", channel="CGENERAL", **fields):
        return {
            **fields,
            "command": "/precedent",
            "text": text,
            "user_id": user,
            "channel_id": channel,
            "response_url": f"{self.url}/respond/{user}",
        }

    def event(self, text, user="UMIA", channel=None, **fields):
        kind = {"type": "app_mention"} if channel else {"type": "message", "channel_type": "im"}
        event = {**kind, "user": user, "channel": channel or f"D{user}", "text": text}
        event |= {"ts": f"1.{next(self._numbers)}", **fields}
        return {
            "type": "event_callback",
            "event": event,
            "is_ext_shared_channel": channel == "CSHARED",
        }

    def slash(self, *arguments, **named):
        return self.exchange("slash_commands", self.command(*arguments, **named))

    def say(self, *arguments, **named):
        """A direct message, or with a channel a mention."""
        return self.exchange("events_api", self.event(*arguments, **named))

    def home(self, user="UMIA"):
        return self.say("", user, type="app_home_opened", tab="home")

    def action(self, button, user="UMIA", channel="CGENERAL", **container):
        return {
            "type": "block_actions",
            "user": {"id": user},
            "container": {"channel_id": channel, **container},
            "response_url": f"{self.url}/respond/{user}",
            "actions": [{**button, "action_ts": str(next(self._numbers))}],
        }

    def click(self, post, label, *arguments, **named):
        button = post.buttons(label)[0]
        return self.exchange("interactive", self.action(button, *arguments, **named))

    def shortcut(self, text, user="UMIA", channel="CGENERAL", **message):
        """Uses the message shortcut on somebody else's message."""
        payload = {
            "type": "message_action",
            "callback_id": manifest()["features"]["shortcuts"][0]["callback_id"],
            "trigger_id": str(next(self._numbers)),
            "response_url": f"{self.url}/respond/{user}",
            "user": {"id": user},
            "channel": {"id": channel, "name": "general"},
            "message_ts": "5.5",
            "message": {"type": "message", "user": "UOTHER", "ts": "5.5", "text": text, **message},
        }
        return self.exchange("interactive", payload)

    def use_http_mode(self):
        """Picks a port for the bot, and returns the settings that make it listen there."""
        self.port = free_port()
        return {
            "SLACK_APP_TOKEN": "",
            "SLACK_SIGNING_SECRET": SECRET,
            "PORT": str(self.port),
            "PRECEDENT_HOST": "127.0.0.1",
        }


@contextmanager
def answering(path="precedent.db", *, slack=None, over_http=False, **settings):
    """Like `serving`, but quick: `bot` is a SlackBot in this process, with no background jobs."""
    slack = slack or Slack()
    values = slack.env | settings
    if over_http:
        values |= slack.use_http_mode()
    chosen = Settings(**{name.lower(): value or None for name, value in values.items()})
    lines = []
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())
    slack.log = lambda: "\n".join(lines)
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with closing(slack), Precedent(path, settings=chosen) as precedent:
            slack.bot = SlackBot(precedent, sign_in(chosen), check_health=lambda: 0)
            slack.bot.start()
            try:
                until(lambda: over_http or slack.sockets)
                yield slack
            finally:
                slack.gate.set()
                slack.bot.stop()
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def serving(folder, *, over_http=False, **settings):
    """Yields a Slack whose `bot` is the running process, and whose `log()` is what that wrote."""
    slack = Slack()
    env = os.environ | slack.env | settings
    if over_http:
        env |= slack.use_http_mode()
    log_file = Path(folder, "serve.log")
    slack.log = log_file.read_text
    with log_file.open("w") as file:
        slack.bot = subprocess.Popen([*COMMAND, "serve"], cwd=folder, env=env, stderr=file)
    try:
        until(lambda: "Answering in" in slack.log() or slack.bot.poll() is not None)
        assert slack.bot.poll() is None, slack.log()
        until(lambda: over_http or slack.sockets)
        yield slack
    finally:
        slack.gate.set()
        slack.bot.terminate()
        slack.bot.wait(30)
        slack.close()
