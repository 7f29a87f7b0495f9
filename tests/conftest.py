import functools
import io
import shutil
import ssl
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import pytest

from bot import Precedent
from bot.cli import main
from bot.ml import loader
from bot.settings import DEFAULT_MODEL, DEFAULT_RERANKER, Settings
from tests.support.forges import GitHubSite, server
from tests.support.llm import language_model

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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks tests of the model and property tests as slow, and puts the longest files first."""
    for item in items:
        if "model" in item.fixturenames or hypothesis.is_hypothesis_test(item.obj):
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: item.path.parent.name != "real_data")


def loading_once(load, default_name):
    """Returns a loader that keeps the default model, and loads any other afresh."""
    load_default = functools.cache(load)

    def load_model(name):
        if name == default_name:
            return load_default(name)
        return load(name)

    return load_model


@pytest.fixture(scope="session", autouse=True)
def shared_models():
    """Gives every knowledge base in this process the same two real models."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loader, "Embedder", loading_once(loader.Embedder, DEFAULT_MODEL))
        patch.setattr(loader, "OnnxReranker", loading_once(loader.OnnxReranker, DEFAULT_RERANKER))
        yield


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    with pytest.MonkeyPatch.context() as patch:
        for name in Settings.model_fields:
            patch.delenv(name.upper(), raising=False)
        for name in ("SLACK_API_URL", "GITHUB_API_URL", "GITLAB_URL", "BITBUCKET_API_URL"):
            patch.setenv(name, NOWHERE)
        patch.setenv("PRECEDENT_MODEL", "none")
        patch.setenv("COLUMNS", "100")
        # Or each process that a test starts would compile the whole package again.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def no_certificates(request, monkeypatch, tmp_path):
    """Spares each HTTP client the loading of this machine's own certificates."""
    may_fetch_model = request.node.get_closest_marker("slow")
    if request.path.parent.name == "sources":
        may_fetch_model = "model" in request.fixturenames
    if not may_fetch_model:
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))  # Or the system's are loaded.


@pytest.fixture
def model(monkeypatch):
    """Switches the real model on. Name it before `kb`."""
    monkeypatch.setenv("PRECEDENT_MODEL", DEFAULT_MODEL)


@pytest.fixture(scope="session")
def empty_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("empty") / "precedent.db"
    Precedent(path, create=True).close()
    return path


@pytest.fixture
def kb(own_folder, empty_file):
    """An empty knowledge base. Copying one is far quicker than running every migration."""
    if not Path(empty_file.name).exists():
        shutil.copy(empty_file, empty_file.name)
    with Precedent(create=True) as precedent:
        yield precedent


@pytest.fixture
def site(monkeypatch):
    """An empty GitHub on loopback, which the settings lead to."""
    site = GitHubSite()
    with server(site) as running:
        monkeypatch.setenv("GITHUB_API_URL", running.url)
        yield site


@pytest.fixture
def company_tls(own_folder):
    """A server's context, with a certificate that only `company.pem` vouches for."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        "-subj /CN=company -addext subjectAltName=IP:127.0.0.1 -keyout key -out company.pem"
    )
    subprocess.run(command.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("company.pem", "key")
    return context


@pytest.fixture
def llm():
    with language_model() as model:
        yield model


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
