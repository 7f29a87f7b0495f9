import os
import subprocess
from pathlib import Path

import pytest

from bot.errors import UsageError
from tests.support import fill, texts
from tests.support.diffs import CHARGE, ORDER, remark

pytestmark = pytest.mark.slow

FILE = Path("repo/src/café.py")


def git(command):
    subprocess.run(["git", "-C", "repo", *command.split()], check=True, capture_output=True)


@pytest.fixture(autouse=True)
def checkout(kb, monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    fill(kb, remark(path="src/café.py"))
    FILE.parent.mkdir(parents=True)
    FILE.write_text(f"{CHARGE}\n")
    git("init -b main")
    git("config user.name Ana")
    git("config user.email ana@example.org")


def start():
    git("add .")
    git("commit -m Start")


def alter():
    FILE.write_text("queue.put(card)\n")


@pytest.mark.parametrize("leaving_main", ["switch -c topic", "switch --detach"])
def test_commits_and_new_files_count_from_a_subfolder_whatever_is_configured(kb, leaving_main):
    start()
    git(leaving_main)
    alter()
    git("commit -am Queue")
    Path("repo/new.py").write_text("x = 1\n")
    for setting in ("diff.noprefix true", "diff.relative true", "diff.external false"):
        git(f"config {setting}")
    git("config color.ui always")
    answer = kb.check_branch("repo/src")
    assert (texts(answer), answer.subject) == ([ORDER], "2 files against main")


def test_on_main_itself_only_uncommitted_work_counts(kb):
    start()
    assert kb.check_branch("repo").summary == "Nothing differs from the last commit."
    alter()
    assert texts(kb.check_branch("repo")) == [ORDER]


def test_a_pushed_branch_is_compared_with_main_and_its_remote_names_the_project(
    kb, run, monkeypatch
):
    fill(kb, remark("Another team's words on a line like it.", path="src/café.py", project="a/b"))
    start()
    git("remote add origin git@example.org:fork/api.git")
    git("update-ref refs/remotes/origin/main HEAD")
    git("switch -c topic")
    alter()
    git("commit -am Queue")
    git("update-ref refs/remotes/origin/topic HEAD")
    git("branch -u origin/topic")
    monkeypatch.chdir("repo")
    result = run("check", "--db", "../precedent.db")
    assert "1 file against origin/main · acme/api" in result.out
    assert ORDER in result.out
    assert "Another team" not in result.out


def test_the_answer_names_the_untracked_files_that_it_left_out(kb, run, monkeypatch):
    monkeypatch.setattr("bot.sources.git._MOST_UNTRACKED_FILES", 3)
    start()
    Path("repo/a.db").write_bytes(b"\0" * 200_000)
    assert kb.check_branch("repo").notice is None
    Path("repo/b.py").write_text("x = 1\n" * 20_000)
    answer = kb.check_branch("repo")
    assert answer.summary == "Nothing that was read differs from the last commit."
    assert answer.notice.startswith("Left out 1 untracked file (b.py).")
    for name in "cdefg":
        Path(f"repo/{name}.py").write_text("x = 1\n")
    monkeypatch.chdir("repo")
    shown = " ".join(run("check", "--db", "../precedent.db").out.split())
    assert "Left out 5 untracked files (b.py, d.py, e.py and 2 more)." in shown


def test_before_the_first_commit_everything_is_new(kb):
    assert kb.check_branch("repo").subject == "1 file against an empty repository"


def test_outside_a_checkout_the_error_says_so(kb):
    with pytest.raises(UsageError, match="no branch to check"):
        kb.check_branch(".")
