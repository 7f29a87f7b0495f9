"""Settings, and what the log may show of them."""

import os
from pathlib import Path
from unittest import mock

import pytest

from bot import Precedent, PrecedentError
from bot.logs import redact
from bot.settings import load_settings
from tests.support import fill, record


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PORT", "tcp://127.0.0.1:80"),
        ("PRECEDENT_QUEUE", "0"),
        ("PRECEDENT_SEEDS", "~no-such-person/seeds"),
        ("PRECEDENT_ALLOW_GUESTS", "perhaps"),
        ("GITHUB_API_URL", "git.example.org"),
        ("SLACK_BOT_TOKEN", "xoxb-two\nlines"),
    ],
)
def test_a_bad_setting_stops_only_what_reads_it(kb, run, monkeypatch, name, value):
    fill(kb, record("Quote the glob pattern."))
    monkeypatch.setenv(name, value)
    assert "Quote the glob" in run("ask", "glob").out
    with Precedent() as precedent:
        assert precedent.ask("glob").excerpts
        with pytest.raises(PrecedentError, match=name) as raised:
            getattr(precedent.settings, name.lower())
    assert value not in str(raised.value)


def test_network_variables_are_exported_from_env_but_the_environment_wins():
    Path(".env").write_text(
        "HTTPS_PROXY=http://127.0.0.1:1\nno_proxy=localhost\nHF_HUB_OFFLINE=1\n"
        "SSL_CERT_FILE=ca.pem\nHTTP_PROXY=\nGITHUB_TOKEN=made-up\nOTHER=1\n"
    )
    with mock.patch.dict(os.environ, {"https_proxy": "http://127.0.0.1:2"}, clear=True):
        load_settings()
        assert dict(os.environ) == {
            "https_proxy": "http://127.0.0.1:2",
            "NO_PROXY": "localhost",
            "HF_HUB_OFFLINE": "1",
            "SSL_CERT_FILE": "ca.pem",
        }


@pytest.mark.parametrize("scheme", ["", "http://"])
@pytest.mark.parametrize("password", ["hunter", "hun/ter", "hun@ter", "hun ter", "hun%40ter"])
def test_a_proxy_password_is_redacted(monkeypatch, scheme, password):
    proxy = f"{scheme}ana:{password}@127.0.0.1:9"
    monkeypatch.setenv("https_proxy", proxy)
    line = redact(f"No way (proxy: {proxy})")
    assert "hun" not in line
    assert line.endswith("***@127.0.0.1:9)")
