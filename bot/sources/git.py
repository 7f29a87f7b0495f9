"""Reads a git checkout: what its branch changes, and where it was cloned from."""

import os
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bot import limits
from bot.errors import PrecedentError, UsageError
from bot.models import Answer
from bot.redaction import without_credentials
from bot.text.diffs import decode_diff, is_diff
from bot.text.formatting import counted, some_in_words

_USUAL_BASES = ("main", "master", "trunk", "develop")
# These override whatever the user's configuration says about the look of a diff.
_DIFF = [
    *("-c", "diff.relative=false", "diff", "--no-ext-diff", "--no-textconv", "--no-color"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--unified=3", "--find-renames", "--submodule=short"),
]
_MOST_UNTRACKED_FILES = 200
_LARGEST_UNTRACKED_BYTES = 100_000


class BranchDiff(NamedTuple):
    """A branch's diff, the name of its base, and a notice if the diff leaves files out."""

    text: str
    base: str
    notice: str | None

    def checked_by(self, check: Callable[[str], Answer]) -> Answer:
        """Returns what `check` says of the diff, with the base's name and the notice."""
        if not is_diff(self.text):
            summary = f"Nothing {'that was read ' if self.notice else ''}differs from {self.base}."
            return Answer(question="check", kind="check", summary=summary, notice=self.notice)
        answer = check(self.text)
        answer.subject += f" against {self.base}"
        answer.notice = " ".join(filter(None, [answer.notice, self.notice])) or None
        return answer


def remote_addresses(folder: Path) -> list[str]:
    """Returns the addresses of a checkout's remotes, `upstream` first. Elsewhere there are none."""
    try:
        addresses = [_git(folder, "remote", "get-url", "--", name) for name in _remotes(folder)]
    except PrecedentError:
        return []
    return list(map(without_credentials, addresses))


def branch_diff(folder: Path) -> BranchDiff:
    """Returns the diff from the branch's base to the files as they are now."""
    top = Path(_git(folder, "rev-parse", "--show-toplevel", must_succeed=True))
    commit, name = _base(top)
    diff = _diff(top, commit, "--")
    untracked = _git(top, "ls-files", "--others", "--exclude-standard", "-z").split("\0")[:-1]
    left_out = untracked[_MOST_UNTRACKED_FILES:]
    for path in untracked[:_MOST_UNTRACKED_FILES]:
        file = top / path
        if not file.is_file() or file.is_symlink():
            continue
        # An untracked binary, such as the knowledge base, is hardly part of the change.
        if file.stat().st_size <= _LARGEST_UNTRACKED_BYTES:
            added = _diff(top, "--no-index", "--", os.devnull, path)
            if "\n@@ " in added:
                diff += added
        elif _is_text(file):
            left_out.append(path)
    return BranchDiff(diff, name, _describe_left_out(sorted(left_out)))


def _is_text(file: Path) -> bool:
    """Tells text from a binary as git does. A file that cannot be read may be text."""
    with suppress(OSError), file.open("rb") as opened:
        return b"\0" not in opened.read(8000)
    return True


def _describe_left_out(paths: list[str]) -> str | None:
    if not paths:
        return None
    names = [os.fsencode(path).decode(errors="replace") for path in paths]
    return (
        f"Left out {counted(len(paths), 'untracked file')} ({some_in_words(names, 3)}). "
        f"Only the first {_MOST_UNTRACKED_FILES} are read, of up to "
        f"{_LARGEST_UNTRACKED_BYTES // 1000} kB each: `git add` the others to check them."
    )


def _remotes(folder: Path) -> list[str]:
    names = _git(folder, "remote").split()
    return sorted(names, key=lambda name: (name != "upstream", name != "origin"))


def _base(top: Path) -> tuple[str, str]:
    """Returns the nearest commit that HEAD shares with a main branch, and that branch's name."""
    if not _git(top, "rev-parse", "--verify", "--quiet", "HEAD"):
        return _git(top, "hash-object", "-t", "tree", "--stdin"), "an empty repository"
    forks = []
    for name in _possible_bases(top):
        commit = _git(top, "merge-base", "HEAD", name)
        if commit:
            distance = int(_git(top, "rev-list", "--count", f"{commit}..HEAD"))
            forks.append((distance, commit, name))
    if not forks:
        return "HEAD", "the last commit"
    _, commit, name = min(forks, key=lambda fork: fork[0])
    return commit, name


def _possible_bases(top: Path) -> list[str]:
    branch = _git(top, "branch", "--show-current")
    names = []
    # A branch that tracks its own copy on a remote has only been pushed there.
    tracked = _git(top, "rev-parse", "--abbrev-ref", "@{upstream}")
    if tracked and not tracked.endswith(f"/{branch}"):
        names.append(tracked)
    for remote in _remotes(top):
        names.append(_git(top, "symbolic-ref", "--short", "--quiet", f"refs/remotes/{remote}/HEAD"))
        names += [f"{remote}/{name}" for name in _USUAL_BASES]
    if branch not in _USUAL_BASES[:-1]:
        names += [name for name in _USUAL_BASES if name != branch]
    existing = _git(top, "for-each-ref", "--format=%(refname:lstrip=2)").split()
    return [name for name in dict.fromkeys(names) if name in existing]


def _diff(top: Path, *arguments: str) -> str:
    """Runs `git diff`, and stops reading once the diff is past the limit."""
    with _start(top, *_DIFF, *arguments) as process:
        assert process.stdout and process.stderr
        diff = decode_diff(process.stdout.read(limits.DIFF_BYTES + 1))
        problem = process.stderr.read()
    # With --no-index, status 1 only says that the files differ.
    if process.returncode > 1:
        raise PrecedentError(f"git cannot make the diff: {os.fsdecode(problem).strip()}")
    return diff


def _git(folder: Path, *arguments: str, must_succeed: bool = False) -> str:
    """Returns what git prints, or nothing if it fails."""
    with _start(folder, *arguments) as process:
        output, problem = process.communicate()
    if process.returncode == 0:
        return os.fsdecode(output).rstrip("\r\n")
    if must_succeed:
        reason = os.fsdecode(problem).strip().partition("\n")[0].removeprefix("fatal: ")
        raise UsageError(f"There is no branch to check ({reason}). Give a diff or a review's link.")
    return ""


def _start(folder: Path, *arguments: str) -> subprocess.Popen[bytes]:
    # Warnings about line ends, one for each file, could fill the pipe for errors.
    command = ["git", "-C", str(folder), "-c", "core.safecrlf=false", *arguments]
    try:
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
    except FileNotFoundError:
        raise PrecedentError("git is not installed. Give a diff or a review's link.") from None
