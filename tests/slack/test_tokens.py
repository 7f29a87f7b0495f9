"""Personal tokens: given in Slack, and used by a terminal or an editor."""

import json
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest

from bot import limits
from bot.api.server import serving_people
from bot.knowledge.state import store
from tests.support import fill, free_port, modules_loaded_by, record
from tests.support.slack import answering, serving
from tests.support.team import DIFF, fill_team


@pytest.fixture
def reviews(kb, monkeypatch):
    monkeypatch.setattr("bot.slack.access._CACHE_SECONDS", 0)
    return fill_team(kb, "CSECRET")


@pytest.fixture
def team(reviews):
    """Slack and the server. Of the two projects, only UMIA may see acme/vault."""
    port = free_port()
    with (
        answering(PRECEDENT_API_PORT=str(port)) as slack,
        serving_people(reviews, slack.bot.handlers.admit, "127.0.0.1", port),
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", verify=False, timeout=30) as http,
    ):
        yield SimpleNamespace(slack=slack, http=http, url=f"http://127.0.0.1:{port}")


def token_in(post):
    return re.search(r"prc_\w+", post.text)[0]


def ask(team, token, question="rotate key", **headers):
    call = {"command": "ask", "question": question}
    return team.http.post(
        "/answer", json=call, headers={"Authorization": f"Bearer {token}"} | headers
    )


def call_tool(team, token, name, **arguments):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    request["params"] = {"name": name, "arguments": arguments}
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    return team.http.post("/mcp", json=request, headers=headers)


@contextmanager
def as_engineer(team, user):
    """Sets a person's two variables, in a folder that has no knowledge base."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PRECEDENT_SERVER", team.url)
        patch.setenv("PRECEDENT_TOKEN", token_in(team.slack.say("token", user)))
        Path("laptop").mkdir(exist_ok=True)
        patch.chdir("laptop")
        yield patch


def test_a_token_is_shown_once_in_private_and_kept_only_as_a_hash(team, reviews):
    given = [team.slack.say("token"), team.slack.slash(" Token ")]
    tokens = list(map(token_in, given))
    assert not any(post.is_open for post in given) and tokens[0] != tokens[1]
    assert all(ask(team, token).status_code == 200 for token in tokens)
    team.slack.say(f"why is {tokens[0]} refused?")
    reviews.backup("backup.db")
    stored = b"".join(file.read_bytes() for file in Path().glob("*.db*")).decode("latin-1")
    for token in tokens:
        assert token not in stored + team.slack.log() + given[0].body["text"]
    for post in (team.slack.say("token", channel="CGENERAL"), team.slack.shortcut("token")):
        assert "prc_" not in json.dumps(post.body) and not post.is_open


def test_no_token_is_given_to_a_guest_or_without_a_port(reviews):
    with answering() as slack:
        assert "PRECEDENT_API_PORT" in slack.say("token").text
    with answering(PRECEDENT_API_PORT="9") as slack:
        assert "prc_" not in slack.say("token", "UGUEST").text


def test_a_token_sees_what_its_holder_sees_in_slack_at_that_moment(team):
    mia, ben = (token_in(team.slack.say("token", user)) for user in ("UMIA", "UBEN"))

    def sees_vault(token):
        replies = ask(team, token), call_tool(team, token, "ask", question="rotate key")
        assert [reply.status_code for reply in replies] == [200, 200]
        return {"vault" in reply.text for reply in replies}

    assert (sees_vault(mia), sees_vault(ben)) == ({True}, {False})
    team.slack.members["CSECRET"] = ["UBEN"]
    assert (sees_vault(mia), sees_vault(ben)) == ({False}, {True})


def test_revoking_ends_all_of_ones_own_tokens_and_no_backup_revives_them(team, reviews):
    mine = [token_in(team.slack.say("token")) for _ in range(2)]
    other = token_in(team.slack.say("token", "UBEN"))
    assert "tokens" not in json.loads(reviews._knowledge.state.dump())
    assert "2 tokens" in team.slack.slash("token revoke").text
    assert [ask(team, token).status_code for token in (*mine, other)] == [401, 401, 200]
    assert "no token" in team.slack.say("token revoke").text


def test_a_token_ends_after_ninety_days(team, monkeypatch):
    token = token_in(team.slack.say("token"))
    for days, status in ((89.9, 200), (90.1, 401)):
        monkeypatch.setattr(store, "now", lambda days=days: time.time() + days * 86_400)
        assert ask(team, token).status_code == status


def test_leaving_the_workspace_ends_a_token_for_good_but_an_outage_does_not(team):
    token = token_in(team.slack.say("token"))
    statuses = []
    for user in (None, {"team_id": "T1"}, {"team_id": "T1", "deleted": True}, {"team_id": "T1"}):
        team.slack.users["UMIA"] = user
        statuses.append(ask(team, token).status_code)
    assert statuses == [503, 200, 401, 401]


def test_a_request_is_refused_without_a_token_from_a_web_page_or_in_the_clear(team):
    token = token_in(team.slack.say("token"))
    assert team.http.post("/mcp", json={}).status_code == 401
    assert ask(team, "prc_" + "0" * 48).status_code == 401
    for name, value, status in (
        ("Origin", "https://example.org", 403),
        ("Origin", "null", 403),
        ("Origin", "http://localhost:6274", 200),
        ("X-Forwarded-Proto", "http", 403),
        ("X-Forwarded-Proto", "https", 200),
        ("Host", "precedent.example.org", 200),
    ):
        assert ask(team, token, **{name: value}).status_code == status
    refused = team.http.post("/answer", content="{", headers={"Authorization": f"Bearer {token}"})
    assert refused.status_code == 400 and "cannot read" in refused.text


def test_the_rate_is_limited_for_each_person_whichever_token_they_use(team, monkeypatch):
    monkeypatch.setattr(limits, "REQUESTS_A_MINUTE", 3)
    first, second, bens = (token_in(team.slack.say("token", u)) for u in ("UMIA", "UMIA", "UBEN"))
    replies = [ask(team, token) for token in (first, first, second, second, bens)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429, 200]
    assert 0 < int(replies[3].headers["Retry-After"]) <= 60


def test_the_commands_print_the_same_as_on_the_file(team, reviews, run, monkeypatch):
    Path("style.md").write_text("# Linter\n\nPush often. Run the linter first.\n")
    reviews.ingest("style.md", project="acme/vault", url="https://example.org/style")
    dated = {"Use single quotes.": "2015-01-01", "Sort the imports.": "2024-01-01"}
    fill(reviews, *(record(body, created_at=day) for body, day in dated.items()))
    reviews.mark("secret", "outdated", by="mia")
    monkeypatch.setenv("FORCE_COLOR", "1")  # So that the highlights show.
    commands = [
        ("ask", "deadline"),
        ("ask", "rotate key", "--json", "--explain"),
        *(
            ("ask", question, *form)
            for question in ("linter", "quotes", "what are the rules?", "who knows about deadlines")
            for form in ([], ["--markdown"], ["--json"])
        ),
        ("ask", "help"),
        ("ask", "x" * 5000),
        ("ask", "caf\udce9"),
        ("thread", "secret"),
        ("thread", "nothing"),
        ("recurring",),
        ("recurring", "--markdown"),
        ("recurring", "--markdown", "--project", "vault"),
        ("recurring", "--since", "soon"),
        ("check", "-"),
    ]
    on_the_file = [run(*command, typed=DIFF) for command in commands]
    with as_engineer(team, "UMIA"):
        assert [run(*command, typed=DIFF) for command in commands] == on_the_file
        assert run("doctor").out.endswith("answers your token\n")
        assert not list(Path().iterdir())
    assert {each.status for each in on_the_file} == {0, 1, 2}
    printed = "".join(each.out for each in on_the_file)
    assert all(sign in printed for sign in ("Written in", "Old advice", "1 outdated"))


def test_a_command_tells_nothing_of_a_project_that_one_may_not_see(team, run):
    with as_engineer(team, "UBEN"):
        subprocess.run(["git", "init", "-q"], check=True)
        remote = "https://github.com/acme/vault.git"
        subprocess.run(["git", "remote", "add", "origin", remote], check=True)
        assert "deadline" in run("check", "-", typed=DIFF).out
        assert run("thread", "secret").status == 1
        hidden, absent = (
            run("recurring", "--markdown", "--project", n) for n in ("vault", "vaulx")
        )
        assert hidden.err == absent.err.replace("vaulx", "vault") != ""


def test_usage_counts_each_route(team, reviews, run):
    call_tool(team, token_in(team.slack.say("token")), "ask", question="deadline")
    with as_engineer(team, "UBEN"):
        run("check", "-", typed=DIFF)
    usage = reviews.usage()
    assert (usage.questions, usage.weeks[0].askers) == (2, 2)
    assert "outside Slack: mcp ask 1, terminal check 1" in run("usage").out


def test_a_token_goes_only_to_its_own_server_and_never_in_the_clear(team, run):
    with as_engineer(team, "UMIA") as patch:
        patch.setenv("PRECEDENT_TOKEN", "prc_unknown")
        patch.setenv("HTTP_PROXY", "http://127.0.0.1:9")
        assert "revoked or expired" in run("ask", "deadline").err
        patch.delenv("HTTP_PROXY")
        patch.setenv("PRECEDENT_SERVER", "http://precedent.invalid")
        assert "https://" in run("ask", "deadline").err
        patch.setenv("PRECEDENT_SERVER", team.slack.url)
        assert "not as Precedent does" in run("ask", "deadline").err
        patch.delenv("PRECEDENT_SERVER")
        assert "Set PRECEDENT_SERVER" in run("ask", "deadline").err
        Path(".env").write_text(f"PRECEDENT_SERVER={team.url}\n")
        assert "PRECEDENT_TOKEN is not sent" in run("ask", "deadline").err
        patch.delenv("PRECEDENT_TOKEN")
        assert 'say "token"' in run("ask", "deadline").err
        assert "deadline" in run("ask", "deadline", "--db", "../precedent.db").out


@pytest.mark.slow
def test_serve_answers_a_command_that_loads_no_model_or_database(reviews, tmp_path):
    port = free_port()
    settings = {"PRECEDENT_API_PORT": str(port), "PRECEDENT_HOST": "127.0.0.1"}
    with serving(tmp_path, **settings) as slack:
        with as_engineer(SimpleNamespace(slack=slack, url=f"http://127.0.0.1:{port}"), "UMIA"):
            loaded = modules_loaded_by("ask", "deadline")
        assert "terminal ask from UMIA: answered" in slack.log()
    assert not loaded & {"numpy", "onnxruntime", "sqlite_utils", "mcp", "bot.precedent"}
    assert slack.bot.returncode == 0
