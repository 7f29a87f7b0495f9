import io
import sys
from types import SimpleNamespace

import hypothesis
import pytest

from bot import Precedent
from bot.cli import main
from bot.settings import DEFAULT_MODEL, Settings

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

NOWHERE = "http://127.0.0.1:9"


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    with pytest.MonkeyPatch.context() as patch:
        for name in Settings.model_fields:
            patch.delenv(name.upper(), raising=False)
        for name in ("SLACK_API_URL", "GITHUB_API_URL", "GITLAB_URL"):
            patch.setenv(name, NOWHERE)
        patch.setenv("PRECEDENT_MODEL", "none")
        patch.setenv("COLUMNS", "100")
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model(monkeypatch):
    """Switches the real model on. Name it before `kb`."""
    monkeypatch.setenv("PRECEDENT_MODEL", DEFAULT_MODEL)


@pytest.fixture
def kb():
    with Precedent(create=True) as precedent:
        yield precedent


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs the command line, on the same file as `kb`."""

    def command(*arguments, typed=""):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["precedent", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=ended.value.code or 0, out=out, err=err)

    return command
