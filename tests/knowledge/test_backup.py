import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bot import Precedent, PrecedentError
from bot.knowledge.file.marks import load_marks
from tests.support import COMMAND, database, exported, fill, record, state

pytestmark = pytest.mark.slow


def use(kb):
    fill(kb, record("Bound the xylophone queue", id="r1"), record("Name it well", id="r2"))
    kb.restrict("acme/api", "C0123456789")
    kb.mark("r1", "rule", by="Ines")
    state(kb).set_default_projects("C1", ["acme/web", "acme/api"])
    state(kb).set_handle("U1", "ana")
    state(kb).record_question("U1", "unsure", 0.5)
    state(kb).record_feedback(False, "U1 1")
    state(kb).pass_on("which xylophone?")
    state(kb).remember("D1", "about the okapi")


def held(kb):
    notes = (state(kb).default_projects("C1"), state(kb).handle_of("U1"), kb.usage())
    return exported(kb), kb.restrictions(), load_marks(database(kb)), notes


def test_the_one_file_can_be_read_in_place_and_stays_one(kb, run):
    use(kb)
    Path("safe").mkdir()
    assert run("backup", "safe/b.db").out.startswith("Backed up to safe/b.db")
    written = Path("safe/b.db").read_bytes()
    with Precedent("safe/b.db") as backup:
        assert held(backup) == held(kb)
        assert backup.ask("queue").excerpts
        backup.backup("second.db")
    assert [file.read_bytes() for file in Path("safe").glob("*.db*") if file.stat().st_size] == [
        written
    ]
    assert b"okapi" not in written
    with Precedent("second.db") as second:
        assert held(second) == held(kb)


@pytest.mark.parametrize("create", [True, False])
def test_a_restore_brings_the_state_back_each_time(create):
    with Precedent(create=True) as kb:
        use(kb)
        kb.backup("b.db")
        expected = held(kb)
        state(kb).set_handle("U1", "ben")
    for _ in range(2):
        shutil.copy("b.db", "precedent.db")
        with Precedent(create=create) as kb:
            assert held(kb) == expected
            state(kb).record_question("U2", "answered", 1)
        with Precedent() as kb:
            assert (kb.usage().questions, state(kb).handle_of("U1")) == (2, "ana")


def test_forget_reaches_the_state_inside_a_backup(kb):
    use(kb)
    kb.backup("b.db")
    with Precedent("b.db") as backup:
        backup.forget(comment="r1")
    assert b"xylophone" not in Path("b.db").read_bytes()
    shutil.copy("b.db", "c.db")
    with Precedent("c.db") as copy:
        assert copy.usage().questions == 1


def test_a_backup_waits_for_no_writer_and_replaces_the_last(kb):
    Path("b.db").touch()
    kb.backup("b.db")
    use(kb)
    with database(kb).writing():
        database(kb).execute("DELETE FROM marks")
        kb.backup("b.db")
    with Precedent("b.db") as backup:
        assert len(load_marks(database(backup))) == 1


def test_a_backup_that_sqlite_itself_made_is_replaced(kb):
    database(kb).execute("VACUUM INTO 'b.db'")
    use(kb)
    kb.backup("b.db")
    with Precedent("b.db") as backup:
        assert held(backup) == held(kb)


def test_nothing_but_a_backup_is_overwritten(kb):
    use(kb)
    Path("notes.txt").write_text("Dear diary, " * 20)
    Path("link.db").symlink_to("precedent.db")
    Path("twin.db").hardlink_to("precedent.db")
    Precedent("other.db", create=True).close()
    kb.backup("restored.db")
    with Precedent("restored.db") as restored:
        restored.restrict("acme/api", None)
    others = {name: Path(name).read_bytes() for name in ("notes.txt", "other.db", "restored.db")}
    own = ["precedent.db", "link.db", "twin.db", "precedent.db-wal", "precedent.db-state"]
    for name in [*others, *own, ".", "absent/b.db"]:
        with pytest.raises(PrecedentError):
            kb.backup(name)
    assert others == {name: Path(name).read_bytes() for name in others}
    assert kb.usage().questions == 1


def test_a_full_disk_or_a_crash_leaves_the_last_backup(kb):
    kb.backup("b.db")
    last = Path("b.db").read_bytes()
    fill(kb, *(record(f"Remark {n} " * 200) for n in range(300)))
    full = subprocess.run(
        [*COMMAND, "backup", "b.db"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, 2**19)),
        capture_output=True,
        text=True,
    )
    assert full.returncode == 1
    assert "to b.db: the disk is full" in full.stderr
    assert not list(Path().glob(".b.db*"))
    crash = "import os, bot; os.fsync = lambda _: os._exit(9); bot.Precedent().backup('b.db')"
    assert subprocess.run([sys.executable, "-c", crash]).returncode == 9
    assert list(Path().glob(".b.db*"))
    assert Path("b.db").read_bytes() == last
    kb.backup("b.db")
    assert not list(Path().glob(".b.db*"))
    with Precedent("b.db") as backup:
        assert exported(backup) == exported(kb)
