"""The background jobs of `serve`."""

import os
import pickle
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from bot import Precedent, Settings
from bot.forges.github import forge as github
from bot.jobs import drop_folder
from bot.service import scheduler
from bot.service.backups import back_up_daily, backup_due
from bot.service.worker import sync_followed
from tests.support import database, fill, record, texts, until, write_records
from tests.support.forges import GitHub, follow, server


def test_status_names_a_bad_seed_and_sums_up_a_folder_of_many(kb):
    Path("seeds/many").mkdir(parents=True)
    for number in range(12):
        write_records(f"seeds/many/{number}", [record("Fine")])
    Path("seeds/bad").write_text("no mail")
    kb.read_seeds()
    sources = [(s.address, s.comments, bool(s.last_error)) for s in kb.status().sources]
    assert sources == [("seeds/bad", 0, True), ("seeds/many", 12, False)]


def test_a_file_whose_name_is_not_utf8_is_read_once(kb):
    Path("seeds").mkdir()
    write_records(os.fsdecode(b"seeds/caf\xe9.jsonl"), [record("Brew it later.")])
    Path(os.fsdecode(b"seeds/d\xe9j\xe0")).write_text("no mail")
    write_records("seeds/z.jsonl", [record("Zip it first.")])
    assert kb.read_seeds()
    assert kb.status().comments == 2
    assert [bool(source.last_error) for source in kb.status().sources].count(True) == 1
    assert not kb.pending_work("seeds")


def test_a_crash_on_one_file_stops_no_other_and_is_tried_again(kb, monkeypatch):
    Path("seeds").mkdir()
    write_records("seeds/a.jsonl", [record("Brew it later.")])
    write_records("seeds/z.jsonl", [record("Zip it first.")])
    ingest = drop_folder.ingest

    def crash_on_the_first(db, paths, *rest):
        if paths[0].name == "a.jsonl":
            raise RecursionError
        return ingest(db, paths, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(drop_folder, "ingest", crash_on_the_first)
        assert not kb.read_seeds()
    assert texts(kb.ask("zip")) == ["Zip it first."]
    assert "RecursionError" in kb.status().sources[0].last_error
    assert kb.read_seeds()
    assert [source.last_error for source in kb.status().sources] == [None, None]


def test_a_crash_on_one_repository_is_stored_and_stops_no_other(kb, run, monkeypatch):
    hub = GitHub(comments=1)
    with server(hub) as forge:
        monkeypatch.setenv("GITHUB_API_URL", forge.url)
        follow(kb, "https://github.com/x/y", "x/y", forge_id="9")
        run("sync", "acme/api")
        describe = github.GitHub.describe

        def crash_on_the_first(self):
            if self.address.endswith("x/y"):
                raise RecursionError
            return describe(self)

        monkeypatch.setattr(github.GitHub, "describe", crash_on_the_first)
        kb.settings.github_api_url = forge.url
        hub.write("r99", 1, "Close the socket on timeout")
        sync_followed(kb)
    assert texts(kb.ask("socket")) == ["Close the socket on timeout"]
    errors = {source.project: source.last_error for source in kb.status().sources}
    assert "RecursionError" in errors["x/y"]
    assert errors["acme/api"] is None


@pytest.mark.slow
def test_seeds_are_read_again_after_an_undo(kb, run, monkeypatch):
    monkeypatch.setattr(scheduler, "_SEEDS_SECONDS", 0)
    Path("seeds").mkdir()
    write_records("seeds/a.jsonl", [record("Brew it later.", author="dee")])
    with closing(scheduler.Scheduler(kb)) as jobs:

        def has_read_it():
            jobs.tick()
            return kb.status().comments == 1 and not jobs.is_reading_seeds()

        until(has_read_it)
        run("forget", "--author", "dee", "--yes")
        assert kb.status().comments == 0
        run("forget", "--author", "dee", "--undo")
        until(has_read_it)


@pytest.mark.slow
def test_a_worker_ends_when_its_parent_is_gone(kb):
    Path("seeds").mkdir()
    write_records("seeds/a.jsonl", [record("Brew it later.")])
    command = [sys.executable, "-m", "bot.service.worker"]
    with database(kb).writing():  # The worker waits for this lock, so it cannot end by finishing.
        worker = subprocess.Popen(command, stdin=subprocess.PIPE)
        pickle.dump(("seeds", kb.settings, None), worker.stdin)
        worker.stdin.close()  # As the system does when `serve` is killed.
        assert worker.wait(60) == 1


@pytest.mark.slow
def test_a_worker_has_the_settings_of_serve_and_reads_none_itself():
    Path("drop").mkdir()
    write_records("drop/a.jsonl", [record("Brew it later.")])
    settings = Settings(precedent_seeds="drop")
    with Precedent(create=True, settings=settings) as kb, closing(scheduler.Scheduler(kb)) as jobs:
        Path(".env").write_bytes("PRECEDENT_SEEDS=other".encode("utf-16"))
        until(lambda: jobs.tick() or kb.status().comments == 1)
        assert jobs.failed_jobs() == []


def test_a_backup_is_made_once_a_day_and_a_week_of_them_is_kept(kb):
    assert not backup_due(kb)
    kb.settings.precedent_backups = folder = Path("backups")
    folder.mkdir()
    assert back_up_daily(kb) and not list(folder.iterdir())
    fill(kb, record("Name the unit."))
    today = backup_due(kb)
    name = today.name[: -len("-2020-01-01.db")]
    own = [folder / f"{name}-before-the-move.db", folder / "precedent-0ther0-2020-01-01.db"]
    earlier = [folder / f"{name}-2020-01-{day:02}.db" for day in range(1, 10)]
    for file in own + earlier:
        file.write_text("kept")
    assert back_up_daily(kb) and not backup_due(kb)
    assert set(folder.iterdir()) == {*own, *earlier[-6:], today}
    assert Precedent.restore_to("again.db", today).backed_up_at
