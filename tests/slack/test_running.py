"""Starting, stopping and loading the bot."""

import json
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from bot.settings import DEFAULT_MODEL
from bot.slack.incoming import typed_text
from bot.slack.manifest import SCOPES
from bot.upkeep import take_seeds
from tests.support import COMMAND, SAMPLE, fill, record, until, write_records
from tests.support.forges import GitHub, server
from tests.support.slack import Slack, serving


def test_seeds_are_taken_in_and_watched_but_never_the_sample():
    shutil.copytree(SAMPLE, "seeds/sample")
    write_records("seeds/first.jsonl", [record("No need for braces around one line.")])
    with serving(".", PRECEDENT_MODEL=DEFAULT_MODEL) as slack:
        assert "No need for braces" in slack.slash("curly brackets").text
        assert "I found nothing" in slack.slash("retrying requests").text
        write_records("seeds/second.jsonl", [record("Quote the glob pattern.")])
        until(lambda: "second.jsonl" in slack.log())
        assert "Quote the glob" in slack.slash("glob").text


def test_followed_repositories_are_kept_current(run, monkeypatch):
    hub = GitHub(comments=3)
    with server(hub) as forge:
        monkeypatch.setenv("GITHUB_API_URL", forge.url)
        run("sync", "acme/api")
        with serving(".", PRECEDENT_SYNC_MINUTES="0.01") as slack:
            hub.write("r99", 1, "Close the socket on timeout")
            until(lambda: "Close the socket" in slack.slash("socket").text)
            assert "Synced just now" in slack.slash("socket").text


def test_http_mode_checks_signatures_and_has_a_health_route(kb):
    kb.ingest(SAMPLE)
    with serving(".", over_http=True) as slack:
        assert httpx.get(f"http://127.0.0.1:{slack.port}/health").text == "ok"
        forged = slack.over_http("slash_commands", slack.command("retry"), secret="wrong")
        assert (forged.status_code, slack.posts) == (401, [])
        assert "mira-k" in slack.click(slack.slash("retry requests"), "Thread").text
        assert "mira-k" in slack.say("retry requests").text
        challenge = slack.over_http("events_api", {"type": "url_verification", "challenge": "c1"})
        assert "c1" in challenge.text


@pytest.mark.parametrize("over_http", [False, True])
def test_fifty_askers_during_an_ingest_and_a_sync_are_each_answered_once(
    kb, monkeypatch, over_http
):
    kb.ingest(SAMPLE)
    write_records(
        "many.jsonl", [record(f"Bulk remark {n}", project="acme/web") for n in range(6000)]
    )
    with server(GitHub()) as forge, serving(".", over_http=over_http) as slack:
        monkeypatch.setenv("GITHUB_API_URL", forge.url)
        writers = [
            subprocess.Popen([*COMMAND, *c])
            for c in (["ingest", "many.jsonl"], ["sync", "acme/api"])
        ]
        until(lambda: kb.status().comments > 100)
        with ThreadPoolExecutor(50) as pool:
            asked = set(
                pool.map(
                    lambda n: slack.send("events_api", slack.event("retry requests", f"U{n}")),
                    range(50),
                )
            )
        until(lambda: asked <= slack.acks and len(slack.posts) >= 50)
        assert [writer.wait() for writer in writers] == [0, 0]
    assert sorted(post.body["channel"] for post in slack.posts) == sorted(
        f"DU{n}" for n in range(50)
    )
    assert all("mira-k" in post.text for post in slack.posts)


def test_past_the_queue_it_is_busy_and_on_sigterm_it_finishes(kb):
    kb.ingest(SAMPLE)
    with serving(".", PRECEDENT_QUEUE="2") as slack:
        slack.gate.clear()
        waiting = {slack.send("slash_commands", slack.command("retry requests")) for _ in range(2)}
        until(lambda: waiting <= slack.acks)
        assert "busy" in slack.slash("retry requests").text
        slack.bot.send_signal(signal.SIGTERM)
        until(lambda: "Stopping" in slack.log())
        slack.gate.set()
        assert slack.bot.wait(30) == 0
        assert sum("mira-k" in post.text for post in slack.posts) == 2


def test_a_setting_lets_guests_in_and_a_failed_look_up_hides_a_project(kb):
    fill(kb, record("Open advice on caching"), record("Hidden advice on caching", project="a/b"))
    kb.restrict("a/b", "CUNKNOWN")
    with serving(".", PRECEDENT_ALLOW_GUESTS="true") as slack:
        text = slack.slash("caching", "UGUEST").text
        assert "Open advice" in text
        assert "Hidden" not in text
        assert "Sorry" in slack.say("caching", "UOUTSIDER").text


@pytest.mark.parametrize(
    ("setting", "value", "said"),
    [
        ("SLACK_BOT_TOKEN", "", "SLACK_BOT_TOKEN is not set"),
        ("SLACK_APP_TOKEN", "", "SLACK_APP_TOKEN is not set"),
        ("SLACK_BOT_TOKEN", "xapp-wrong", "does not start with xoxb-"),
        ("SLACK_BOT_TOKEN", "xoxb-wrong", "refused SLACK_BOT_TOKEN"),
        ("SLACK_APP_TOKEN", "xapp-wrong", "refused SLACK_APP_TOKEN"),
        ("SLACK_BOT_TOKEN", "xoxb-wrong\nline", "SLACK_BOT_TOKEN"),
        ("SLACK_API_URL", "http://127.0.0.1:9", "Cannot reach Slack"),
    ],
)
def test_a_bad_token_is_one_line_that_does_not_show_it(run, monkeypatch, setting, value, said):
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
        result = run("doctor")
    assert result.status == 1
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


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("<@UBOT>: vector&lt;int&gt; &amp;amp;", "vector<int> &amp;"),
        ("in <http://setup.py|setup.py>", "in setup.py"),
        (
            "<https://example.org/a/b/pull/1|example.org/a/b/pull/1>",
            "https://example.org/a/b/pull/1",
        ),
        ("from <@U2|ana> in <#C1|dev>", "from @ana in #dev"),
    ],
)
def test_slack_markup_is_undone(sent, typed):
    assert typed_text(sent, "UBOT") == typed


def test_status_names_a_bad_seed_and_sums_up_a_folder_of_many(kb):
    Path("seeds/many").mkdir(parents=True)
    for number in range(12):
        write_records(f"seeds/many/{number}", [record("Fine")])
    Path("seeds/bad").write_text("no mail")
    take_seeds(kb)
    sources = [(s.address, s.comments, bool(s.last_error)) for s in kb.status().sources]
    assert sources == [("seeds/bad", 0, True), ("seeds/many", 12, False)]
