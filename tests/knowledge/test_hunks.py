import resource
import shutil
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from bot import Precedent
from tests.support import COMMAND, database, exported, fill, record

HUNK = "@@ -1 +1,40 @@\n" + "+xylophone = strike()\n" * 40
LINK = "https://ana:hunter@a.org/x"


def hunks(kb):
    return sorted(
        zlib.decompress(each).decode() for each in database(kb).column("SELECT packed FROM hunks")
    )


def on_disk():
    files = [file for file in Path().glob("precedent.db*") if "-old-" not in file.name]
    return b"".join(file.read_bytes() for file in files)


def test_code_comes_back_exactly_and_is_stored_once(kb):
    # The last two have the same checksum.
    codes = [HUNK, HUNK, None, "+é\r\n+\U0001f600\n", "plumless", "buckeroo"]
    fill(kb, *(record("Why?", review=1, code=code) for code in codes))
    assert [comment["code"] for comment in exported(kb)] == codes
    assert len(hunks(kb)) == 4


def test_a_shared_hunk_goes_with_its_last_comment_and_leaves_no_byte(kb):
    fill(kb, *(record("Why?", id=name, code=HUNK) for name in ("r1", "r2")))
    packed = database(kb).value("SELECT packed FROM hunks")
    kb.forget(comment="r1")
    assert exported(kb)[0]["code"] == HUNK
    assert packed in on_disk()
    kb.forget(comment="r2")
    assert packed not in on_disk()
    assert b"xylophon" not in on_disk()


def test_an_edit_lets_go_of_the_old_hunk(kb):
    comment = record("Why?", code=HUNK)
    fill(kb, comment)
    fill(kb, comment | {"body": "Why this?"})
    assert hunks(kb) == [HUNK]
    fill(kb, comment | {"code": "+new"})
    assert hunks(kb) == ["+new"]


def old_file(codes):
    """Writes a file of format 1 that also has a comment for each of these hunks."""
    shutil.copyfile(Path(__file__).parent / "formats/1.db", "precedent.db")
    with closing(sqlite3.connect("precedent.db")) as db, db:
        db.executemany(
            """INSERT INTO comments (review_pk, id, has_source_id, is_bot, quoted, url, body, code)
               SELECT min(pk), ?, 1, 0, 0, 'https://a.org', 'Why?', ? FROM reviews""",
            [(f"old{n}", code) for n, code in enumerate(codes)],
        )


def upgraded_codes():
    with Precedent() as kb:
        assert database(kb).value("PRAGMA integrity_check") == "ok"
        return [comment.code for comment in kb.export() if comment.id.startswith("old")]


def test_the_upgrade_takes_a_secret_out_of_a_shared_hunk():
    secret, clean = f"{HUNK}+{LINK}", f"{HUNK}+https://ana:[secret]@a.org/x"
    old_file([secret, clean, secret, "", None])
    assert upgraded_codes() == [clean, clean, clean, "", None]
    assert b"hunter" not in on_disk()
    assert zlib.compress(secret.encode()) not in on_disk()
    with Precedent() as kb:
        assert [hunk for hunk in hunks(kb) if "xylophone" in hunk] == [clean]


CRASH = """
import os, bot
class Crash(bot.Progress):
    def step(self, label, done, total):
        if done > total / 2: os._exit(9)
bot.Precedent(progress=Crash())
"""


@pytest.mark.slow
def test_the_upgrade_outlives_a_crash_and_a_full_disk_and_gives_the_space_back():
    codes = [f"{HUNK * 4}+{n // 3}" for n in range(900)]
    old_file(codes)
    size = Path("precedent.db").stat().st_size
    assert subprocess.run([sys.executable, "-c", CRASH]).returncode == 9
    full = subprocess.run(
        [*COMMAND, "status"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**17, 2**17)),
        capture_output=True,
        text=True,
    )
    assert (full.returncode, "disk" in full.stderr, "Traceback" in full.stderr) == (1, True, False)
    with closing(sqlite3.connect("precedent.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    assert upgraded_codes() == codes
    assert len(on_disk()) < size / 4
