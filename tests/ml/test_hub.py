"""Each download runs in a new process, because the hub's client reads its variables once."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytestmark = pytest.mark.slow

NOWHERE = "127.0.0.1:9"
TIMEOUTS = {"HEAD": "HF_HUB_ETAG_TIMEOUT", "GET": "HF_HUB_DOWNLOAD_TIMEOUT"}
FETCH = """
from bot.ml.hub import ONNX_FILES, ModelUnavailableError, find_file, loading
try:
    with loading("acme/tiny"):
        print(find_file("acme/tiny", ONNX_FILES).read_text())
except ModelUnavailableError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    """Has only onnx/model.onnx, which it offers through Xet and by a redirect, as the hub does."""

    def do_HEAD(self):
        if self.is_faulty("HEAD"):
            return
        if not self.path.endswith("/onnx/model.onnx"):
            self.reply(404, {"X-Error-Code": "EntryNotFound"})
            return
        headers = {
            "Location": self.server.storage,
            "X-Linked-Etag": '"abc"',
            "X-Linked-Size": "7",
            "X-Xet-Hash": "f" * 64,
            "X-Xet-Refresh-Route": f"{self.server.url}/xet-token",
        }
        self.reply(302, headers)

    def do_GET(self):
        if self.path != "/storage":
            self.reply(302, {"Location": self.server.storage})
        elif not self.is_faulty("GET"):
            self.reply(200, {}, b"weights")

    def is_faulty(self, method):
        self.server.requests.append((method, self.path, self.headers["User-Agent"]))
        fault = self.server.faults.get(method)
        if fault == "silence":
            self.server.closing.wait()
        elif fault:
            self.reply(fault, {"Retry-After": "300"})
        return fault is not None

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {"X-Repo-Commit": "a" * 40, **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.storage = f"http://localhost:{server.server_port}/storage"
        server.requests, server.faults, server.closing = [], {}, threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def fetch(hub, tmp_path, request):
    def run(**variables):
        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(request.config.rootpath),
            "HF_HOME": str(tmp_path),
            "HF_ENDPOINT": hub.url,
            **variables,
        }
        command = [sys.executable, "-c", FETCH]
        ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
        assert ended.stderr == ""
        return ended.stdout.strip()

    return run


def test_a_file_is_fetched_once_without_xet_or_telemetry(hub, fetch):
    assert fetch(AI_AGENT="some-editor") == "weights"
    assert fetch() == "weights"
    assert [path for _, path, _ in hub.requests] == [
        "/acme/tiny/resolve/main/onnx/model_quantized.onnx",
        "/acme/tiny/resolve/main/onnx/model.onnx",
        "/storage",
    ]
    assert not any("agent/" in agent for _, _, agent in hub.requests)


@pytest.mark.parametrize(
    ("method", "fault", "cause"),
    [
        ("HEAD", "silence", "Cannot reach 127.0.0.1: timed out"),
        ("GET", "silence", "Cannot reach localhost: timed out"),
        ("HEAD", 503, "127.0.0.1 answered 503"),
        ("GET", 429, "localhost answered 429"),
    ],
)
def test_a_failing_host_is_named_and_asked_only_once(hub, fetch, method, fault, cause):
    hub.faults[method] = fault
    assert fetch(**{TIMEOUTS[method]: "1"}).endswith(cause)
    assert [seen for seen, _, _ in hub.requests].count(method) == 1


def test_a_download_host_that_refuses_is_named(hub, fetch):
    hub.storage = "http://localhost:9/storage"
    assert "Cannot reach localhost" in fetch()


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"HTTP_PROXY": f"http://ana:hunter2@{NOWHERE}"}, f"the proxy http://{NOWHERE}"),
        ({"ALL_PROXY": f"ftp://ana:hunter2@{NOWHERE}"}, "Check ALL_PROXY"),
        ({"SSL_CERT_FILE": "absent.pem"}, "Check SSL_CERT_FILE"),
        ({"HF_HUB_OFFLINE": "1"}, "HF_HUB_OFFLINE is set"),
    ],
)
def test_a_variable_in_the_way_is_named_without_its_password(hub, fetch, variables, cause):
    message = fetch(**variables)
    assert cause in message
    assert "hunter2" not in message
    assert hub.requests == []


def test_no_proxy_may_hold_ranges(fetch):
    exempt = "fd00::/8,[::1],127.0.0.0/8,localhost"
    assert fetch(HTTP_PROXY=f"http://{NOWHERE}", NO_PROXY=exempt) == "weights"


def test_a_private_authority_is_refused_with_a_remedy_until_it_is_trusted(hub, fetch, company_tls):
    hub.socket = company_tls.wrap_socket(hub.socket, server_side=True)
    secure = hub.url.replace("http:", "https:")
    hub.storage = f"{secure}/storage"
    assert "set SSL_CERT_FILE" in fetch(HF_ENDPOINT=secure)
    assert fetch(HF_ENDPOINT=secure, SSL_CERT_FILE="company.pem") == "weights"
