"""How requests reach the bot and answers leave it: socket, HTTP, proxies and the queue."""

import socketserver
import threading
from pathlib import Path

import httpx2
import pytest

from bot import PrecedentError
from bot.settings import Settings
from bot.slack.connect import socket_mode
from bot.slack.connect.client import sign_in
from tests.support import SAMPLE, fill, record, until
from tests.support.slack import Slack, answering

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def sample(kb):
    kb.ingest(SAMPLE)


@pytest.fixture
def proxy():
    """A proxy that refuses everything. Its `url` has a password, and `asked` lists the requests."""

    class Refusing(socketserver.StreamRequestHandler):
        def handle(self):
            self.server.asked.append(self.rfile.readline().decode())
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Refusing) as server:
        server.asked, server.url = [], f"http://ana:hunter@127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_http_mode_checks_signatures_and_has_a_health_route():
    with answering(over_http=True) as slack:
        assert httpx2.get(f"http://127.0.0.1:{slack.port}/health").text == "ok"
        forged = slack.over_http("slash_commands", slack.command("retry"), secret="wrong")
        assert (forged.status_code, slack.posts) == (401, [])
        slack.over_http("slash_commands", slack.command("retry"), secret="wrong")
        assert slack.log().count("check SLACK_SIGNING_SECRET") == 1
        assert "mira-k" in slack.click(slack.slash("retry requests"), "Thread").text
        assert "mira-k" in slack.say("retry requests").text
        challenge = slack.over_http("events_api", {"type": "url_verification", "challenge": "c1"})
        assert "c1" in challenge.text


def test_a_blocked_socket_is_an_error_at_the_start():
    slack = Slack()
    slack.refuses_sockets = True
    with pytest.raises(PrecedentError, match=r"status: 403.*HTTP mode"), answering(slack=slack):
        pass


def test_a_lost_socket_is_logged_once_and_opened_again(monkeypatch):
    monkeypatch.setattr(socket_mode, "_FIRST_RETRY_SECONDS", 0.02)
    with answering() as slack:
        slack.refuses_sockets = True
        slack.calls.clear()
        slack.drop_socket()
        until(lambda: slack.calls.count("apps.connections.open") >= 3)
        slack.refuses_sockets = False
        until(lambda: "open again" in slack.log())
        assert "mira-k" in slack.slash("retry requests").text
        assert slack.log().count("is down") == slack.log().count("Cannot open the socket") == 1


@pytest.mark.parametrize(
    ("variable", "method"), [("HTTP_PROXY", "POST"), ("HTTPS_PROXY", "CONNECT")]
)
def test_a_refusing_proxy_is_named_without_its_password(
    slack, proxy, run, monkeypatch, variable, method
):
    monkeypatch.setenv(variable, proxy.url)
    result = run("doctor")
    assert result.status == 1
    assert proxy.asked[0].startswith(method)
    assert f"127.0.0.1:{proxy.server_address[1]}" in result.out.replace("\n", "")
    assert "hunter" not in result.out + result.err


@pytest.mark.parametrize("exempt", ["127.0.0.1", "127.0.0.0/8"])
def test_no_proxy_holds_for_the_api_the_socket_and_responses(proxy, monkeypatch, exempt):
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", exempt)
    with answering() as slack:
        assert "mira-k" in slack.slash("retry requests").text
    assert proxy.asked == []


def test_a_companys_certificate_is_trusted_once_it_is_named(monkeypatch, company_tls):
    slack = Slack(company_tls)
    settings = Settings(**{name.lower(): value for name, value in slack.env.items()})
    with pytest.raises(PrecedentError, match="set SSL_CERT_FILE"):
        sign_in(settings)
    monkeypatch.setenv("SSL_CERT_FILE", "company.pem")
    with answering(slack=slack, over_http=True):
        assert "mira-k" in slack.slash("retry requests").text


def test_past_the_queue_it_is_busy_and_whoever_a_stop_leaves_waiting_is_told():
    with answering(PRECEDENT_QUEUE="10") as slack:
        slack.gate.clear()
        waiting = {slack.send("slash_commands", slack.command("retry")) for _ in range(10)}
        until(lambda: waiting <= slack.acks)
        assert "busy" in slack.slash("retry").text
        assert not slack.bot.stop(seconds=0)
        assert (
            sum("ask again" in post.text and "stopped" in post.text for post in slack.posts) == 10
        )


def test_nothing_is_answered_from_a_deleted_file():
    with answering() as slack:
        seen = slack.slash("retry requests")
        slack.home()
        Path("precedent.db").unlink()
        posts = [slack.slash("retry requests"), slack.say("retry requests"), slack.home()]
        posts += [slack.click(seen, "Thread"), slack.click(seen, "Share")]
    assert all(post.text.startswith("I am being stopped") for post in posts)


def test_a_link_to_a_mail_is_spelt_out(kb):
    fill(kb, record("Quote the glob pattern.", url="mid:7@example.org"))
    with answering() as slack:
        post = slack.slash("glob")
    assert "(mid:7@example.org)" in post.text
    assert not post.of_type("link")
