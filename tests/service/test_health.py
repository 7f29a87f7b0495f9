"""The health route on a port of its own."""

import socket
import subprocess
from contextlib import suppress

import httpx2
import pytest

from bot import PrecedentError
from bot.http_server import serve_health
from tests.support import COMMAND, until
from tests.support.slack import serving


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def status(port, path="/health"):
    with suppress(httpx2.ConnectError):
        return httpx2.get(f"http://127.0.0.1:{port}{path}", verify=False).status_code


@pytest.mark.slow
def test_health_fails_while_the_socket_is_down():
    port = free_port()
    with serving(".", PRECEDENT_HEALTH_PORT=str(port), PRECEDENT_HOST="127.0.0.1") as slack:
        assert (status(port), status(port, "/slack/events")) == (200, 404)
        slack.refuses_sockets = True
        slack.drop_socket()
        until(lambda: status(port) == 503)
        slack.refuses_sockets = False
        until(lambda: status(port) == 200)


@pytest.mark.slow
def test_health_fails_until_the_bot_is_up(monkeypatch):
    port = free_port()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("SLACK_API_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-made-up")
        monkeypatch.setenv("SLACK_APP_TOKEN", "xapp-made-up")
        monkeypatch.setenv("PRECEDENT_HOST", "127.0.0.1")
        monkeypatch.setenv("PRECEDENT_HEALTH_PORT", str(port))
        with subprocess.Popen([*COMMAND, "serve"]) as bot:
            try:
                assert until(lambda: status(port)) == 503
            finally:
                bot.kill()


def test_a_port_that_is_taken_is_named():
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, pytest.raises(PrecedentError, match="Check PRECEDENT_HEALTH_PORT"):
        serve_health("127.0.0.1", taken.getsockname()[1], lambda: 0)
