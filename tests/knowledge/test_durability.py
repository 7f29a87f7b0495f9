import json
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from bot import Precedent
from bot.knowledge.file.schema import FORMAT_VERSION
from bot.ml.profile import EMBEDDERS
from bot.settings import DEFAULT_MODEL, Settings
from tests.support import COMMAND, SAMPLE, database, exported, fill, record, until, write_records

FORMATS = Path(__file__).parent / "formats"


def assert_sound(kb):
    assert database(kb).value("PRAGMA integrity_check") == "ok"
    for index in ("prose_words", "context_words"):
        database(kb).execute(f"INSERT INTO {index} ({index}, rank) VALUES ('integrity-check', 1)")


@pytest.mark.slow
def test_an_ingest_killed_again_and_again_ends_as_an_unbroken_one(model, kb):
    write_records(
        "a",
        [
            record(f"Check the bound of buffer {n}", path="a.c", review=n // 9 + 1)
            for n in range(3500)
        ],
    )
    moments = [
        lambda: True,
        lambda: kb.status().comments,
        lambda: kb.status().comments > 2000,
        lambda: kb.status().model,
    ]
    for has_come in moments:
        child = subprocess.Popen([*COMMAND, "ingest", "a", SAMPLE], stderr=subprocess.DEVNULL)
        until(has_come)
        child.kill()
        child.wait()
        assert_sound(kb)
    kb.ingest("a", SAMPLE)
    # Without a model, the remarks that would get a vector stay in the queue.
    without_model = Settings(precedent_model="none")
    with Precedent("unbroken.db", create=True, settings=without_model) as unbroken:
        unbroken.ingest("a", SAMPLE)
        assert exported(kb) == exported(unbroken)
        remarks = unbroken.status().awaiting_vectors
    for table in ("vectors", "binary_codes"):
        assert database(kb).value(f"SELECT count(*) FROM {table}") == remarks > 3500


@pytest.mark.slow
def test_a_full_disk_is_one_line_and_keeps_what_was_stored(run):
    run("ingest", SAMPLE)
    before = json.loads(run("status", "--json").out)["comments"]
    write_records("a", [record(f"Remark {n} " * 200) for n in range(2000)])
    full = subprocess.run(
        [*COMMAND, "ingest", "a"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)),
        capture_output=True,
        text=True,
    )
    assert (full.returncode, full.stderr.count("\n")) == (1, 1)
    assert "disk" in full.stderr
    with Precedent() as kb:
        assert_sound(kb)
        assert kb.status().comments == before


def foreign(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE comments (x)")


def newer(path):
    with Precedent(path, create=True) as kb:
        database(kb).execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")


@pytest.mark.parametrize("command", [["ask", "x"], ["ingest", SAMPLE], ["reindex"]])
@pytest.mark.parametrize(
    ("make", "said"),
    [
        (foreign, "not a Precedent"),
        (lambda p: p.write_text("words " * 99), "not a Precedent"),
        (newer, "newer release"),
    ],
)
def test_a_file_that_is_not_ours_to_change_is_left_as_it_was(run, command, make, said):
    path = Path("other.db")
    make(path)
    before = path.read_bytes()
    result = run(*command, "--db", path)
    assert (result.status, result.err.count("\n"), path.read_bytes()) == (1, 1, before)
    assert said in result.err


def test_a_mistyped_db_creates_nothing(run):
    assert "no knowledge base" in run("ask", "x", "--db", "typo.db").err
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_a_read_only_file_still_answers(run, tmp_path):
    run("ingest", SAMPLE)
    Path("precedent.db").chmod(0o444)
    tmp_path.chmod(0o555)
    # Root may write anywhere, so it asks as nobody, once all that it needs has been loaded.
    script = """
import os, bot
with bot.Precedent() as warm: warm.ask("retry")
if os.getuid() == 0: os.chroot("."); os.setuid(65534)
with bot.Precedent() as kb:
    print(kb.ask("retry requests").excerpts[0].author)
    try: kb.restrict("reviews.example.org", "C123")
    except bot.PrecedentError as error: print(error)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    tmp_path.chmod(0o755)
    assert result.stdout.startswith("mira-k\nprecedent.db is read-only"), result.stderr


@pytest.mark.slow
def test_without_the_model_words_serve_and_a_later_run_adds_meaning(run, monkeypatch):
    write_records("a", [record("No need for braces around one statement")])
    monkeypatch.setenv("PRECEDENT_MODEL", "./nowhere")
    stored = run("ingest", "a")
    assert (stored.status, "words alone" in stored.err) == (0, True)
    assert all(part in run("ask", "braces").out for part in ("No need", "words alone"))
    monkeypatch.setenv("PRECEDENT_MODEL", DEFAULT_MODEL)
    run("ingest", "a")
    assert "No need" in run("ask", "curly brackets").out


@pytest.mark.slow
def test_a_change_of_model_is_noticed_and_reindex_mends_it(model, kb, run, monkeypatch):
    fill(kb, record("No need for braces around one statement"))
    for file in ("onnx/model_quantized.onnx", "tokenizer.json"):
        cached = hf_hub_download(DEFAULT_MODEL, file, revision=EMBEDDERS[DEFAULT_MODEL].revision)
        shutil.copyfile(cached, Path(file).name)
    with Path("model_quantized.onnx").open("ab") as weights:
        weights.write(b"\x32\x01x")  # A doc string: the same network, but another file.
    monkeypatch.setenv("PRECEDENT_MODEL", os.curdir)
    assert all(part in run("ask", "braces").out for part in ("No need", "precedent reindex"))
    database(kb).execute("INSERT INTO prose_words (prose_words) VALUES ('delete-all')")
    assert run("reindex").status == 0
    assert_sound(kb)
    assert "No need" in run("ask", "curly brackets").out
    assert "precedent reindex" in kb.ask("braces").notice


@pytest.mark.parametrize("version", sorted(file.stem for file in FORMATS.glob("*.db")))
@pytest.mark.slow
def test_every_format_opens_whole(model, version):
    shutil.copyfile(FORMATS / f"{version}.db", "precedent.db")
    kept = list(map(json.loads, (FORMATS / f"{version}.jsonl").read_text().splitlines()))
    with Precedent() as kb:
        assert [
            {name: now[name] for name in then} for now, then in zip(exported(kb), kept, strict=True)
        ] == kept
        assert kb.restrictions() == {"reviews.example.org": ["C0TEAM"], "acme/api": []}
        assert [source.address for source in kb.status().sources] == ["https://github.com/acme/api"]
        first = kb.ask("currency amounts as floating point").excerpts[0]
        assert "Decimal" in first.text
        # Format 1 had no marks.
        assert first.marked_by == (None if version == "1" else "mira-k")
        assert kb.ingest(SAMPLE).outcomes.keys() == {"unchanged", "kept out"}
        assert_sound(kb)
