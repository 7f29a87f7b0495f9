import os
import resource
import shutil
import sqlite3
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from bot import NotFoundError, Precedent, PrecedentError
from bot.knowledge import upgrade
from tests.support import COMMAND, database, fill, record

FORMATS = Path(__file__).parent / "formats"
COPY = Path("precedent.db-old-format-2")


@pytest.fixture(autouse=True)
def old_file(own_folder):
    shutil.copyfile(FORMATS / "2.db", "precedent.db")
    Path("precedent.db").chmod(0o644)


def content(file):
    """Returns the format and all the comments' rows."""
    with closing(sqlite3.connect(f"{Path(file).resolve().as_uri()}?immutable=1", uri=True)) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        return version, db.execute("SELECT * FROM comments").fetchall()


def modes():
    return {file.name: stat.S_IMODE(file.stat().st_mode) for file in Path().iterdir()}


@pytest.mark.parametrize("version", [1, 2])
def test_an_upgrade_says_so_once_and_leaves_the_old_format_beside_it(run, version):
    shutil.copyfile(FORMATS / f"{version}.db", "precedent.db")
    for name in ("state", "sync-12345678.lock", "embedding.lock"):
        Path(f"precedent.db-{name}").touch()
        Path(f"precedent.db-{name}").chmod(0o644)
    copy = f"precedent.db-old-format-{version}"
    said = run("status").err
    assert all(part in said for part in ("Upgraded precedent.db", copy, "only their owner"))
    assert content(copy) == content(FORMATS / f"{version}.db")
    assert modes() == dict.fromkeys(["precedent.db", "precedent.db-state", copy], 0o600)
    assert "Upgrad" not in run("status").err


def test_an_upgrade_keeps_a_mode_that_somebody_chose(run):
    Path("precedent.db").chmod(0o640)
    assert "owner" not in run("status").err
    assert modes() == {"precedent.db": 0o640, COPY.name: 0o600}


def test_programs_that_start_together_upgrade_once(caplog):
    def count(_):
        with Precedent() as kb:
            return kb.status().comments

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(count, range(4))) == {len(content(FORMATS / "2.db")[1])}
    assert caplog.text.count("Upgraded") == 1
    assert content(COPY) == content(FORMATS / "2.db")


def test_forget_deletes_the_copy_and_says_so(run):
    with Precedent() as kb:
        with pytest.raises(NotFoundError):
            kb.forget(author="nobody")
        assert kb.plan_forget(author="mira-k").old_copies == [COPY.resolve()]
    assert COPY.exists()
    Path("precedent.db-old-mine").touch()
    said = run("forget", "--author", "mira-k", "--yes").out
    assert f"Deleted the old copy {COPY.resolve()}" in said
    assert sorted(modes()) == ["precedent.db", "precedent.db-old-mine"]


@pytest.mark.parametrize(
    "write",
    [
        Precedent.embed,
        lambda kb: fill(kb, record("New")),
        lambda kb: kb.restrict("acme/api", "C01"),
    ],
)
def test_the_first_writer_after_thirty_days_deletes_the_copy(write, caplog):
    with Precedent() as kb:
        kb.embed()
        for days in (29, 31):
            then = time.time() - days * 24 * 60 * 60
            os.utime(COPY, (then, then))
            assert bool(kb.pending_work("embed")) == (days == 31)
            write(kb)
            assert COPY.exists() == (days == 29)
    assert "Deleted the old copy" in caplog.text


def test_a_failed_upgrade_leaves_the_old_file_and_no_copy(monkeypatch):
    def fail(db):
        raise KeyboardInterrupt

    monkeypatch.setattr(upgrade.migrations, "apply", fail)
    with pytest.raises(KeyboardInterrupt):
        Precedent()
    assert list(modes()) == ["precedent.db"]
    assert content("precedent.db") == content(FORMATS / "2.db")


@pytest.mark.slow
def test_a_full_disk_or_a_crash_leaves_no_half_copy():
    full = subprocess.run(
        [*COMMAND, "status"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, 2**16)),
        capture_output=True,
        text=True,
    )
    assert (full.returncode, list(modes())) == (1, ["precedent.db"])
    assert "no copy of it can be kept: the disk is full" in full.stderr
    crash = "import os, bot; os.fsync = lambda _: os._exit(9); bot.Precedent()"
    assert subprocess.run([sys.executable, "-c", crash], capture_output=True).returncode == 9
    assert (COPY.exists(), content("precedent.db")) == (False, content(FORMATS / "2.db"))
    with Precedent() as kb:
        assert database(kb).value("PRAGMA integrity_check") == "ok"
    assert sorted(modes()) == ["precedent.db", COPY.name]


def test_an_old_file_that_is_read_only_is_refused_and_left_alone(monkeypatch):
    here, access = Path.cwd(), os.access
    monkeypatch.setattr(os, "access", lambda path, mode: path != here and access(path, mode))
    with pytest.raises(PrecedentError, match=r"older format.*read-only\. Open it once as a user"):
        Precedent()
    assert modes() == {"precedent.db": 0o644}
    assert Path("precedent.db").read_bytes() == (FORMATS / "2.db").read_bytes()
