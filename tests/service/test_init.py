"""`precedent init`, from an empty folder."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest
from dotenv import dotenv_values

from bot import Precedent, Settings
from bot.cli import interview
from bot.service.setup import forge_called, new_account, public_forge, service_unit
from bot.settings.editing import EnvEditor
from tests.forges.test_promises import STAND_INS
from tests.support.forges import GitHub, GitLab, server
from tests.support.slack import APP_TOKEN, BOT_TOKEN, Slack, answering

TOKENS = {"GITHUB_TOKEN": GitHub.TOKEN, "SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_APP_TOKEN": APP_TOKEN}


@pytest.fixture(autouse=True)
def slack(site, monkeypatch):
    """A Slack, and a GitHub with one private repository. Only their addresses are set."""
    site.create("acme/vault", private=True)
    answer, refusal = type(site).__call__, (401, {"message": "Bad credentials"}, {})
    monkeypatch.setattr(
        type(site),
        "__call__",
        lambda self, asked: refusal if "mistyped" in str(asked.token) else answer(self, asked),
    )
    kept = {name: value for name, value in os.environ.items() if "_PROXY" not in name.upper()}
    with closing(Slack()) as running, mock.patch.dict(os.environ, kept, clear=True):
        os.environ["SLACK_API_URL"] = running.env["SLACK_API_URL"]
        yield running


@pytest.fixture
def converse(run, monkeypatch):
    """Runs `init` as on a terminal. Each pair is a part of a question, and its answer."""

    def command(*pairs, arguments=()):
        waiting = list(pairs)

        def prompt(question, default=False, is_secret=False, **_):
            assert is_secret == bool(re.search("TOKEN|PASSWORD|key", question))
            if waiting and waiting[0][0] in question:
                return waiting.pop(0)[1]
            assert "Enter" in question or default or question in interview._EXTRAS.values()
            return default

        def start(self, db, start=interview.Interview.__init__):
            monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
            start(self, db)

        with monkeypatch.context() as patch:
            patch.setattr(interview.Interview, "__init__", start)
            patch.setattr("typer.prompt", prompt)
            patch.setattr("typer.confirm", prompt)
            result = run("init", *arguments)
        assert not waiting, result
        return result

    return command


def audiences():
    with Precedent() as precedent:
        return {each.name: each.channels for each in precedent.status().projects}


def test_it_leads_from_an_empty_folder_to_a_bot_that_answers(converse, llm):
    result = converse(
        ("repository or organisation", "acme/vault"),
        ("GITHUB_TOKEN", "ghp_mistyped"),
        ("repository or organisation", "acme"),
        ("GITHUB_TOKEN", GitHub.TOKEN),
        ("SLACK_BOT_TOKEN", "xoxb-mistyped"),
        ("SLACK_BOT_TOKEN", BOT_TOKEN),
        ("SLACK_APP_TOKEN", BOT_TOKEN),
        ("SLACK_APP_TOKEN", APP_TOKEN),
        ("Readers", "#general"),
        ("all the same", False),
        ("Readers", "#secret"),
        ("chat-completions", llm.environment()["PRECEDENT_LLM_URL"]),
        ("model's name", "small"),
        ("key", ""),
        ("all the same", False),
        ("member IDs", "mia"),
        ("member IDs", "UMIA"),
        ("backups", "my backups"),
    )
    assert result.status == 0 and "api.slack.com/apps" in result.out and "[Service]" in result.out
    assert "It is sent each question" in result.out and "public channel" in result.err
    written = dotenv_values(".env")
    assert written.items() >= (TOKENS | {"PRECEDENT_BACKUPS": "my backups"}).items()
    assert "PRECEDENT_LLM_URL" not in written and Path(".env").stat().st_mode & 0o777 == 0o600
    assert not any(token in result.out + result.err for token in [*TOKENS.values(), "mistyped"])
    assert audiences() == {"acme/vault": ["CSECRET"]}
    with answering() as bot:
        assert "acme/vault" in bot.home().text and "acme/vault" not in bot.home("UBEN").text
    assert converse().status == 0 and dotenv_values(".env") == written


def test_without_a_terminal_it_takes_flags_and_keeps_the_rest_of_the_file(run):
    Path(".env").write_bytes(b"# Ours.\r\nPRECEDENT_BOTS=robo")
    os.environ |= TOKENS
    skipped = run("init", "acme/*")
    assert skipped.status == 1 and "--channel" in skipped.err and not audiences()
    (line,) = (each for each in run("doctor").out.splitlines() if "acme/*" in each)
    assert line.startswith("warn") and "skipped" in line
    flags = "--channel", "#secret", "--set", "precedent_health_port=9100"
    assert run("init", "acme/*", *flags).status == 0
    assert audiences() == {"acme/vault": ["CSECRET"]}
    for name in (*TOKENS, "SLACK_API_URL", "GITHUB_API_URL"):
        del os.environ[name]
    report = json.loads(run("doctor", "--json").out)
    assert report["ok"] and {each["status"] for each in report["checks"]} <= {"ok", "warn"}
    assert "Slack messages" in {each["subject"] for each in report["checks"]}
    assert Path(".env").read_text().startswith("# Ours.\nPRECEDENT_BOTS=robo\n")
    assert dotenv_values(".env")["PRECEDENT_HEALTH_PORT"] == "9100"


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("GITHUB_TOKEN=ghp_mistyped", "GITHUB_TOKEN"),
        ("SLACK_BOT_TOKEN=xoxb-mistyped", "Slack refused"),
        ("PRECEDENT_API_PORT=high", "PRECEDENT_API_PORT"),
        ("PRECEDENT_BACKUP=x", "no setting"),
        ("PRECEDENT_BACKUPS", "NAME=VALUE"),
    ],
)
def test_a_setting_that_fails_replaces_nothing(run, setting, cause):
    flags = [word for pair in TOKENS.items() for word in ("--set", "=".join(pair))]
    assert run("init", "acme/vault", "--everyone", *flags).status == 0
    before = Path(".env").read_bytes()
    result = run("init", "--set", setting)
    assert result.status and cause in result.err and "mistyped" not in result.err
    assert Path(".env").read_bytes() == before


def test_a_further_server_gets_settings_of_its_own_and_no_other_token(converse):
    Path(".env").write_text("GITLAB_TOKEN=glpat-for-another-server\n")
    forge = GitLab()
    with server(forge) as gitlab:
        forge.project = f"{gitlab.url}/lab/org/team/app"
        converse(
            ("Which forge", "gitlab"),
            ("server's address", f"{gitlab.url}/lab"),
            ("GITLAB_2_TOKEN", GitLab.TOKEN),
            arguments=[forge.project],
        )
    assert dotenv_values(".env")["GITLAB_2_URL"] == f"{gitlab.url}/lab" and audiences()
    assert "another-server" not in str([request.headers for request in gitlab.requests])


def test_it_does_not_join_a_token_to_an_address_from_another_place(run, site):
    Path(".env").write_text(f"GITHUB_TOKEN={GitHub.TOKEN}\n")
    result = run("init", "acme/vault", "--everyone")
    assert "GITHUB_TOKEN is not sent" in result.err and "URL" not in Path(".env").read_text()


@pytest.mark.parametrize(
    ("kind", "called"),
    [
        ("azure", "Azure"),
        ("bitbucket", None),
        ("bitbucket_server", "Bitbucket Data Center"),
        ("gerrit", "gerrit"),
        ("gitea", "Forgejo"),
        ("github", "GitHub Enterprise"),
        ("gitlab", "GitLab"),
        ("phabricator", "Phorge"),
    ],
)
def test_a_private_repository_on_any_forge_is_set_up_from_its_link(converse, kind, called):
    forge = STAND_INS[kind]()
    with server(forge) as running:
        forge.url = running.url
        (setting, address), *credentials = forge.settings().items()
        which = [("Which forge", called), ("server's address", address)] if called else []
        os.environ[setting] = "" if called else address
        credentials.sort(key=lambda pair: kind == "bitbucket" and "USER" in pair[0])
        link = forge.link(forge.world.vault)
        result = converse(*which, *credentials, ("Readers", "CSECRET"), arguments=[link])
        assert result.status == 0 and list(audiences().values()) == [["CSECRET"]]
        assert converse().status == 0
    assert dotenv_values(".env").items() >= forge.settings().items()


@pytest.mark.parametrize(
    ("link", "called", "setting", "offered"),
    [
        ("https://github.com/acme/api", None, "GITHUB_2_API_URL", "https://api.github.com"),
        ("git@codeberg.org:acme/api.git", None, "GITEA_URL", "https://codeberg.org"),
        ("git@git.example.org:acme/api.git", "gitlab", "GITLAB_URL", "https://git.example.org"),
        ("ssh://ana@example.org:29418/api", "gerrit", "GERRIT_URL", "https://example.org"),
        ("example.org/projects/A", "bitbucket", "BITBUCKET_SERVER_URL", "https://example.org"),
    ],
)
def test_the_address_that_is_offered_is_the_servers(link, called, setting, offered):
    os.environ["GITLAB_URL"] = ""
    account = new_account(public_forge(link) or forge_called(called), link, Settings())
    assert (account.url_setting, account.usual_url) == (setting, offered)


@pytest.mark.parametrize(
    ("address", "secret"),
    [("GITLAB_URL", "GITLAB_TOKEN"), ("PRECEDENT_LLM_URL", "PRECEDENT_LLM_KEY")],
)
def test_a_new_address_does_not_inherit_the_old_ones_token(run, address, secret):
    with server(lambda request: {}) as old, server(lambda request: {}) as new:
        saved = f"PRECEDENT_LLM_MODEL=small\n{address}={old.url}\n{secret}=for-the-old-one\n"
        Path(".env").write_text(saved)
        link = f"{new.url}/acme/api" if "GITLAB" in address else "acme/vault"
        os.environ |= TOKENS | {address: ""}
        result = run("init", link, "--everyone", "--set", f"{address}={new.url}")
    assert not new.requests and secret in result.err and Path(".env").read_text() == saved


@pytest.mark.parametrize("start", ["", "\ufeff", "export ", "\ufeffexport "])
@pytest.mark.parametrize("name", ["PRECEDENT_LLM_KEY", "precedent_llm_key"])
def test_a_setting_is_replaced_however_it_was_saved(start, name):
    Path(".env").write_bytes(f"{start}{name} = 'old'\r\nPRECEDENT_BOTS=robo".encode())
    with EnvEditor(None, print).trying({"PRECEDENT_LLM_KEY": ""}) as settings:
        assert (settings.precedent_llm_key, settings.bots) == (None, ["robo"])
    assert ("export" in Path(".env").read_text()) == ("export" in start)


def test_no_token_is_written_into_a_file_that_git_tracks(run):
    Path(".env").write_text("# Ours.\n")
    for command in (["init", "-q"], ["add", ".env"]):
        subprocess.run(["git", *command], check=True)
    os.environ |= TOKENS
    result = run("init", "acme/vault", "--everyone")
    assert result.status == 1 and "git tracks it" in result.err
    assert Path(".env").read_text() == "# Ours.\n"


def test_the_unit_quotes_a_path_as_systemd_reads_it():
    assert '--db "/srv/our 100%% $$/a.db"\n' in service_unit(Path("/srv/our 100% $/a.db"))
