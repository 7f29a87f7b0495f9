"""What `doctor` says of the files."""

from pathlib import Path

import pytest

from bot import Precedent


@pytest.fixture(autouse=True)
def installation():
    with Precedent(create=True) as precedent:
        precedent._knowledge.state.pass_on("Why floats?")
    Path(".env").write_text("PRECEDENT_BOTS=robo\n")
    for file in Path().iterdir():
        file.chmod(0o700 if file.is_dir() else 0o600)


def line_on(subject, result):
    return next(line for line in result.out.splitlines() if line[5:].startswith(f"{subject}:"))


@pytest.mark.parametrize("mode", [0o640, 0o604])
@pytest.mark.parametrize("name", [".env", "precedent.db", "precedent.db-state"])
def test_a_file_that_others_can_read_is_named(run, name, mode):
    assert line_on("Permissions", run("doctor")).startswith("ok")
    Path(name).chmod(mode)
    line = line_on("Permissions", run("doctor"))
    assert line.startswith("warn") and line.endswith(f"chmod 600 {Path(name).resolve()}")


@pytest.mark.parametrize("kept", [0, 100, -4096])
def test_a_damaged_state_file_is_named(run, kept):
    assert line_on("State file", run("doctor")).startswith("ok")
    state = Path("precedent.db-state")
    sound = state.read_bytes()
    state.write_bytes(sound[:kept].ljust(len(sound), b"\xff"))
    result = run("doctor")
    assert line_on("State file", result).startswith("FAIL") and state.name in result.out
    assert line_on("Database", result).startswith("ok")


def test_the_env_that_counts_is_named(run):
    assert line_on("Settings", run("doctor")).endswith(str(Path(".env").resolve()))
