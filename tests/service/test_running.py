"""The real `precedent serve`, as a process: starting, loading and stopping it."""

import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest

from bot import Precedent
from bot.settings import DEFAULT_MODEL
from tests.support import COMMAND, SAMPLE, record, until, write_records
from tests.support.forges import GitHub, server
from tests.support.slack import BOT_TOKEN, answering, serving

pytestmark = pytest.mark.slow


def test_seeds_and_repositories_are_kept_current_but_the_sample_is_never_read(run, monkeypatch):
    shutil.copytree(SAMPLE, "seeds/sample")
    write_records("seeds/first.jsonl", [record("No need for braces around one line.")])
    hub = GitHub(comments=3)
    with server(hub) as forge:
        monkeypatch.setenv("GITHUB_API_URL", forge.url)
        run("sync", "acme/api")
        with serving(".", PRECEDENT_MODEL=DEFAULT_MODEL, PRECEDENT_SYNC_MINUTES="0.03") as slack:
            hub.write("r99", 1, "Close the socket on timeout")
            write_records("seeds/second.jsonl", [record("Quote the glob pattern.")])
            assert "No need for braces" in slack.slash("curly brackets").text
            assert "I found nothing" in slack.slash("retrying requests").text
            until(lambda: "second.jsonl" in slack.log())
            assert "Quote the glob" in slack.slash("glob").text
            until(lambda: "Close the socket" in slack.slash("socket").text)
            assert "Synced just now" in slack.slash("socket").text
    assert "Traceback" not in slack.log()
    assert BOT_TOKEN not in slack.log()


@pytest.mark.parametrize("over_http", [False, True])
def test_fifty_askers_during_an_ingest_and_a_sync_are_each_answered_once(
    kb, monkeypatch, over_http
):
    kb.ingest(SAMPLE)
    write_records(
        "many.jsonl", [record(f"Bulk remark {n}", project="acme/web") for n in range(3000)]
    )
    with server(GitHub()) as forge, answering(over_http=over_http) as slack:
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


def test_an_unused_port_is_only_named_and_sigterm_lets_answers_finish(kb):
    kb.ingest(SAMPLE)
    with serving(".", PORT="tcp://127.0.0.1:80") as slack:
        assert "Check the setting PORT" in slack.log()
        slack.gate.clear()
        waiting = {slack.send("slash_commands", slack.command("retry requests")) for _ in range(2)}
        until(lambda: waiting <= slack.acks)
        slack.bot.send_signal(signal.SIGTERM)
        until(lambda: "Stopping" in slack.log())
        slack.gate.set()
        assert slack.bot.wait(30) == 0
        assert sum("mira-k" in post.text for post in slack.posts) == 2


def test_health_tells_of_a_stopped_source_and_a_replaced_file_ends_the_bot():
    Path("seeds").mkdir()
    Path("seeds/bad").write_text("no mail")
    Precedent("other.db", create=True).close()
    with serving(".", over_http=True) as slack:
        health = httpx2.get(f"http://127.0.0.1:{slack.port}/health")
        assert (health.status_code, health.text.partition(":")[0]) == (200, "degraded")
        assert "seeds/bad: last failed with" in slack.log()
        Path("other.db").replace("precedent.db")
        assert slack.bot.wait(30) == 1
        assert "was deleted or replaced" in slack.log()
        assert "Traceback" not in slack.log()
