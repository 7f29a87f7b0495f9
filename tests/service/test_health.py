"""The health and metrics routes, on a port of their own."""

import re
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot import PrecedentError
from bot.http_server import serve_health
from tests.support import COMMAND, fill, free_port, record, until
from tests.support.slack import serving


def scrape(port):
    text = httpx2.get(f"http://127.0.0.1:{port}/metrics", verify=False).text
    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]
    return text, {(each.name, *each.labels.values()): each.value for each in samples}


def status(port, path="/health"):
    with suppress(httpx2.ConnectError):
        return httpx2.get(f"http://127.0.0.1:{port}{path}", verify=False).status_code


@pytest.mark.slow
def test_health_and_metrics_follow_the_bot_and_name_nothing(kb):
    fill(kb, record("Close the socket.", author="zelda", project="acme/vault"))
    port = free_port()
    settings = {"PRECEDENT_HEALTH_PORT": str(port), "PRECEDENT_BACKUPS": "backups"}
    with serving(".", PRECEDENT_HOST="127.0.0.1", **settings) as slack:
        assert (status(port), status(port, "/slack/events")) == (200, 404)
        slack.say("socket"), slack.say("zeppelins"), slack.say("socket", "UGUEST")
        text, samples = scrape(port)
        assert samples["precedent_questions_total", "answered", "chat"] == 1
        assert samples["precedent_answer_seconds_count", "chat"] == 2
        assert samples["precedent_slack_unanswered_total", "refused"] == 1
        assert (samples["precedent_up",], samples["precedent_comments",]) == (1, 1)
        assert all(name.startswith("precedent_") for name, *_ in samples)
        assert not re.search("zelda|vault|zeppelin|UMIA|UGUEST", text)
        assert until(lambda: list(Path("backups").glob("precedent-*.db")))
        slack.refuses_sockets = True
        slack.drop_socket()
        until(lambda: status(port) == 503)
        assert scrape(port)[1]["precedent_up",] == 0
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
