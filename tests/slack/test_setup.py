"""The manifest, signing in, and `doctor`."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from bot.errors import PrecedentError
from bot.models import SourceStatus
from bot.service.doctor import source_problem
from bot.settings import Settings
from bot.slack.connect.checks import channel_warnings, resolve_channels
from bot.slack.manifest import SCOPES
from tests.support import SAMPLE
from tests.support.slack import Slack


@pytest.mark.parametrize(
    ("setting", "value", "said"),
    [
        ("SLACK_BOT_TOKEN", "", "SLACK_BOT_TOKEN is not set"),
        ("SLACK_APP_TOKEN", "", "SLACK_APP_TOKEN is not set"),
        ("SLACK_BOT_TOKEN", "xapp-wrong", "does not start with xoxb-"),
        ("SLACK_BOT_TOKEN", "xoxb-wrong", "refused SLACK_BOT_TOKEN"),
        ("SLACK_APP_TOKEN", "xapp-wrong", "refused SLACK_APP_TOKEN"),
        ("SLACK_BOT_TOKEN", "xoxb-wrong\nline", "SLACK_BOT_TOKEN"),
        ("SLACK_BOT_TOKEN", "xoxe.xoxb-wrong", "token rotation"),
        ("PRECEDENT_QUEUE", "none-wrong", "PRECEDENT_QUEUE"),
        ("HTTP_PROXY", "socks5://ana:pass-wrong@127.0.0.1:9", "HTTP_PROXY names a SOCKS"),
        ("SSL_CERT_FILE", "absent.pem", "SSL_CERT_FILE"),
        ("SLACK_API_URL", "http://127.0.0.1:9", "Cannot reach Slack"),
    ],
)
def test_a_bad_token_or_setting_is_one_line_that_does_not_show_it(
    run, monkeypatch, setting, value, said
):
    with closing(Slack()) as slack:
        for name, each in (slack.env | {setting: value}).items():
            monkeypatch.setenv(name, each)
        result = run("serve")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert said in result.err
    assert "-wrong" not in result.err
    assert not Path("precedent.db").exists()


def test_doctor_names_what_to_mend(kb, run, monkeypatch):
    kb.ingest(SAMPLE)
    with closing(Slack()) as slack:
        for name, value in slack.env.items():
            monkeypatch.setenv(name, value)
        slack.scopes = SCOPES
        assert run("doctor").status == 0
        slack.scopes = SCOPES[1:]
        kb.restrict("reviews.example.org", "CUNKNOWN")
        monkeypatch.setenv("PRECEDENT_MODEL", "./nowhere")
        monkeypatch.setenv("PRECEDENT_RERANKER", "./nowhere")
        result = run("doctor")
    assert result.status == 1
    assert "FAIL Cross-encoder" in result.out
    assert all(
        hint in result.out for hint in ("commands missing", "invite the bot", "PRECEDENT_MODEL")
    )


@pytest.mark.parametrize("arguments", [[], ["--url", "https://bot.example.org/"]])
def test_the_link_creates_the_app_from_the_printed_manifest(run, arguments):
    out = run("manifest", *arguments).out
    printed, _ = json.JSONDecoder().raw_decode(out)
    link = next(line for line in out.splitlines() if line.startswith("https://api.slack.com"))
    assert json.loads(parse_qs(urlsplit(link).query)["manifest_json"][0]) == printed
    assert printed["settings"]["socket_mode_enabled"] == (not arguments)
    assert ("https://bot.example.org/slack/events" in out) == bool(arguments)


@pytest.mark.parametrize("status", [403, 503])
def test_a_block_page_or_an_outage_is_not_blamed_on_the_token(slack, run, status):
    slack.faults["auth.test"] = [status]
    result = run("serve")
    assert result.status == 1
    assert f"HTTP {status}" in result.err
    assert "TOKEN" not in result.err


def test_doctor_names_every_bad_setting_and_goes_on(kb, slack, run, monkeypatch):
    monkeypatch.setenv("PORT", "tcp://127.0.0.1:80")
    monkeypatch.setenv("GERRIT_URL", "nowhere")
    result = run("doctor")
    assert result.status == 1
    for line in ("FAIL PORT", "FAIL GERRIT_URL", "ok   Slack tokens", "ok   Database"):
        assert line in result.out


def test_doctor_opens_the_socket(kb, slack, run):
    slack.refuses_sockets = True
    result = run("doctor")
    assert result.status == 1
    assert "FAIL Slack requests: Cannot open the socket" in result.out


@pytest.mark.parametrize(
    ("state", "said"),
    [
        ({"last_error": "It answered 500."}, "It answered 500."),
        ({"last_success": None}, "first sync"),
        ({"last_success": datetime.now(UTC) - timedelta(days=1)}, "no sync has succeeded since"),
        ({"set_aside": [{"url": "https://example.org/7", "reason": "500"}]}, "example.org/7"),
        ({"warning": "It was read with credentials."}, "with credentials"),
    ],
)
def test_a_source_that_has_stopped_is_not_well(state, said):
    well = {"address": "a", "project": "a", "comments": 1, "last_error": None}
    well["last_success"] = datetime.now(UTC)
    assert source_problem(SourceStatus(**well), Settings()) is None
    assert said in source_problem(SourceStatus(**well | state), Settings())


def test_a_channel_that_slack_does_not_know_gets_a_warning_if_a_token_is_set(slack, monkeypatch):
    (warning,) = channel_warnings(Settings(), ["CSECRET", "CNOSUCH"])
    assert "CNOSUCH cannot be listed" in warning
    monkeypatch.delenv("SLACK_BOT_TOKEN")
    assert channel_warnings(Settings(), ["CNOSUCH"]) == []


@pytest.mark.parametrize("command", [("restrict", "reviews.example.org"), ("ingest", str(SAMPLE))])
def test_a_command_warns_of_a_channel_that_slack_does_not_know(kb, slack, run, command):
    kb.ingest(SAMPLE)
    result = run(*command, "--channel", "CSECRET", "--channel", "CNOSUCH")
    assert result.status == 0
    assert "CNOSUCH cannot be listed" in result.err
    assert "CSECRET cannot" not in result.err


def test_a_channel_that_anybody_may_join_gets_a_warning_also_from_doctor(kb, slack, run):
    (warning,) = channel_warnings(Settings(), ["CSECRET", "CGENERAL"])
    assert "#general (CGENERAL) is a public channel" in warning
    kb.ingest(SAMPLE)
    kb.restrict("reviews.example.org", "CGENERAL")
    result = run("doctor")
    assert (result.status, "anybody in the workspace may join" in result.out) == (0, True)


def test_a_channel_is_found_by_its_name_and_an_id_needs_no_request(slack):
    assert resolve_channels(Settings(), ["CNOSUCH"]) == ["CNOSUCH"]
    assert slack.calls == []
    names = ["#Secret", "CAUDIT", "general"]
    assert resolve_channels(Settings(), names) == ["CSECRET", "CAUDIT", "CGENERAL"]


def test_a_name_that_cannot_be_looked_up_is_an_error_that_says_why(slack, monkeypatch):
    with pytest.raises(PrecedentError, match=r"#secrte .*no channel of that name"):
        resolve_channels(Settings(), ["#secrte"])
    slack.faults["users.conversations"] = [503]
    with pytest.raises(PrecedentError, match="HTTP 503"):
        resolve_channels(Settings(), ["#secret"])
    monkeypatch.delenv("SLACK_BOT_TOKEN")
    with pytest.raises(PrecedentError, match="SLACK_BOT_TOKEN"):
        resolve_channels(Settings(), ["#secret"])
