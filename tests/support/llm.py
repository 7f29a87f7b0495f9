"""A chat-completions API on loopback, which can show each fault of a real one."""

import json
import select
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from bot.settings import Settings

KEY = "sk-made-up-key"
WRITTEN = "words-of-the-server"  # In every faulty reply. It must never reach a user or a log.
PORTABLE_PARAMETERS = {"model", "messages", "response_format"}
OLLAMA_PARAMETERS = {"temperature", "reasoning_effort"}
_PATHS = ("/v1/chat/completions", "/openai/deployments/made-up/chat/completions")


def completion(content, finish_reason="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    return 200, {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


def error(status, message=WRITTEN):
    return status, {"error": {"message": message}}


_FAULTY_REPLIES = {
    "bad request": error(400),
    "wrong key": error(401, f"{WRITTEN} {KEY}"),
    "no such model": error(404),
    "rate limit": error(429),
    "no credit": (429, {"error": {"message": WRITTEN, "code": "insufficient_quota"}}),
    "server error": error(500),
    "redirect": error(307),
    "refusal": completion(None, refusal=WRITTEN),
    "content filter": completion(WRITTEN, "content_filter"),
    "prose": completion(f"Certainly! {WRITTEN}"),
    "other shape": completion(json.dumps({"answer": WRITTEN})),
    "cut short": completion('{"picks": [1, ', "length"),
    "only thoughts": completion('<think>{"picks": [1], "phrases": ["a"]}', "length"),
    "no choices": (200, {"choices": []}),
    "web page": (200, f"<html>{WRITTEN}</html>"),
    "oversized": completion(" " * 600_000 + '{"picks": [1], "phrases": ["a"]}'),
}
SLOW_FAULTS = ["silence", "trickling headers", "trickling body"]
FAULTS = [*_FAULTY_REPLIES, "broken line", *SLOW_FAULTS]


class LanguageModel:
    """Set `phrases`, `picks`, `wrap`, `fault` or `refuses_format`, and read `requests`.

    `picks` is a list of numbers, or a function of the last message's JSON that returns one.
    `fault` is one of FAULTS, or a function of the request that returns one or None.
    As Ollama does, it cuts a prompt to `context` tokens and says so only by their count. While
    `loading` is an event, requests wait for it, and the model loads only if one of them stays.
    """

    def __init__(self):
        self.url = None
        self.requests = []
        self.phrases = ["a phrase"]
        self.picks = [1]
        self.wrap = lambda content: content
        self.fault = None
        self.refuses_format = None  # The status with which to refuse `response_format`.
        self.refuses_max_items = False
        self.parameters = PORTABLE_PARAMETERS
        self.context = 100_000
        self.loading = None
        self.waiting = []  # The requests that wait for the model to load.
        self.stopped = threading.Event()

    def environment(self):
        names = {"PRECEDENT_LLM_MODEL": "made-up", "PRECEDENT_LLM_KEY": KEY}
        return {"PRECEDENT_LLM_URL": self.url, **names}

    def settings(self, **others):
        return Settings(**{name.lower(): v for name, v in self.environment().items()} | others)

    def reply(self, request):
        if request.path.partition("?")[0] not in _PATHS:
            return error(404)
        if set(request.body) - self.parameters:
            return error(400, "Unsupported parameter")
        if request.body.get("reasoning_effort", "none") != "none":
            return error(400, '"made-up" does not support thinking')
        if self.refuses_max_items and "maxItems" in str(request.body.get("response_format")):
            return error(400, "output_format.schema: property 'maxItems' is not supported")
        if self.refuses_format and "response_format" in request.body:
            return error(self.refuses_format, "response_format is not supported")
        values = getattr(self, request.name)
        if callable(values):
            values = values(request.message)
        status, body = completion(self.wrap(json.dumps({request.name: values})))
        # An odd count, so that a whole prompt never has a context's size by chance.
        tokens = sum(len(each["content"]) for each in request.body["messages"]) // 4 | 1
        return status, body | {"usage": {"prompt_tokens": min(tokens, self.context)}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = json.loads(body["messages"][-1]["content"])
        request = SimpleNamespace(
            name="picks" if "candidates" in message else "phrases",
            path=self.path,
            key=self.headers["Authorization"],
            headers=self.headers,
            body=body,
            message=message,
        )
        model.requests.append(request)
        if not self.stays_until_loaded(request):
            return
        fault = model.fault(request) if callable(model.fault) else model.fault
        if fault == "silence":
            model.stopped.wait()
        elif fault == "trickling headers":
            self.trickle(b"HTTP/1.0 200 OK\r\nX-Slow: ")
        elif fault == "trickling body":
            self.trickle(b"HTTP/1.0 200 OK\r\n\r\n")
        elif fault == "broken line":
            self.wfile.write(f"{WRITTEN}\r\n\r\n".encode())
        elif fault:
            self.answer(*_FAULTY_REPLIES[fault])
        else:
            self.answer(*model.reply(request))

    def stays_until_loaded(self, request):
        model = self.server.model
        model.waiting.append(request)
        try:
            while (loading := model.loading) and not loading.is_set():
                has_hung_up = select.select([self.connection], [], [], 0.01)[0]
                if has_hung_up or model.stopped.is_set():
                    return False
            model.loading = None
            return True
        finally:
            model.waiting.remove(request)

    def trickle(self, opening):
        self.wfile.write(opening)
        while not self.server.model.stopped.wait(0.02):
            self.wfile.write(b" ")

    def answer(self, status, body):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if status == 307:
            self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def language_model():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.handle_error = lambda *_: None  # Clients hang up on purpose.
        server.model = model = LanguageModel()
        model.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield model
        finally:
            model.stopped.set()
            server.shutdown()
