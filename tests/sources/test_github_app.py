"""Signs in as a GitHub App."""

import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot import Precedent
from bot.forges.github import api
from bot.service.scheduler import Scheduler
from tests.support import until
from tests.support.forges import NOT_FOUND, GitHubSite, server

pytestmark = pytest.mark.slow

KEY = rsa.generate_private_key(65537, 2048)
PEM = KEY.private_bytes(
    serialization.Encoding.PEM,
    serialization.PrivateFormat.TraditionalOpenSSL,
    serialization.NoEncryption(),
).decode()


@pytest.fixture
def site(monkeypatch):
    site = GitHubSite()
    site.create("acme/api")
    site.create("solo/tool")
    site.tokens = ["ghp_made_up"]

    def answer(request):
        token = request.token.removeprefix("Bearer ")
        assert request.headers["X-GitHub-Api-Version"]
        if request.path == "/installation/repositories":
            number = int(request.query["page"])
            owned = [each.description() for each in site.repositories if "cleo/" in each.name]
            return {"total_count": len(owned), "repositories": owned[number - 1 : number]}
        if request.path == "/orgs/cleo/repos":
            return NOT_FOUND
        if "installation" not in request.path:
            return site(request) if token in site.tokens else (401, {"message": token}, {})
        claims = jwt.decode(token, KEY.public_key(), algorithms=["RS256"], issuer="42")
        assert claims["exp"] <= time.time() + 600
        if request.path in ("/orgs/acme/installation", "/users/cleo/installation"):
            return {"id": 7}
        if (request.method, request.path) != ("POST", "/app/installations/7/access_tokens"):
            return NOT_FOUND
        site.tokens.append(f"ghs_made_up_{len(site.tokens)}")
        expiry = datetime.fromtimestamp(time.time() + 3600, UTC)
        return 201, {"token": site.tokens[-1], "expires_at": expiry.isoformat()}, {}

    with server(answer) as running:
        Path("app.pem").write_text(PEM)
        monkeypatch.setattr(api, "_tokens", {})
        monkeypatch.setenv("GITHUB_API_URL", running.url)
        monkeypatch.setenv("GITHUB_APP_ID", "42")
        monkeypatch.setenv("GITHUB_APP_KEY", "app.pem")
        site.requests = running.requests
        yield site


@pytest.mark.parametrize("key", ["app.pem", PEM.replace("\n", "\\n")], ids=["path", "text"])
def test_the_token_is_renewed_when_it_is_old_or_refused(site, run, monkeypatch, key):
    monkeypatch.setenv("GITHUB_APP_KEY", key)
    assert (run("sync", "acme/*").status, run("sync").status, len(site.tokens)) == (0, 0, 2)
    site.tokens[1] = "revoked"
    assert (run("sync").status, len(site.tokens)) == (0, 3)
    later = time.time() + 3500
    monkeypatch.setattr(api.time, "time", lambda: later)
    monkeypatch.setattr(jwt, "decode", lambda *_, **__: {"exp": 0})
    assert (run("sync").status, len(site.tokens)) == (0, 4)
    assert not any(b"ghs_" in path.read_bytes() for path in Path().glob("precedent.db*"))


def test_an_app_on_a_users_account_finds_private_repositories_too(site, kb):
    site.create("cleo/blog"), site.create("cleo/diary", private=True)
    kb.sync("cleo/*", everyone=True)
    assert [source.project for source in kb.sources()] == ["cleo/blog", "cleo/diary"]
    assert "one owner at a time" in kb.sync("https://github.com/")[0].error


def test_a_token_serves_where_the_app_is_not_installed(site, run, monkeypatch):
    assert "not installed on solo" in run("sync", "solo/tool").err
    monkeypatch.setenv("GITHUB_TOKEN", "ghp_made_up")
    assert run("sync", "solo/tool").status == 0


@pytest.mark.parametrize("key", ["s3cret", "-----BEGIN s3cret", ""])
def test_a_bad_key_is_named_and_not_quoted(site, run, monkeypatch, key):
    monkeypatch.setenv("GITHUB_APP_KEY", key)
    result = run("sync", "acme/*")
    assert (result.status, "GITHUB_APP_KEY" in result.err, "s3cret" in result.err) == (
        1,
        True,
        False,
    )


def test_the_passes_of_serve_share_one_token(site, kb, monkeypatch, capfd):
    kb.sync("acme/*")
    monkeypatch.setenv("PRECEDENT_SYNC_MINUTES", "0.001")
    site.requests.clear()
    with Precedent() as precedent, closing(Scheduler(precedent)) as scheduler:

        def has_made_two_passes():
            scheduler.tick()
            return sum(request.path.endswith("/pulls") for request in site.requests) >= 2

        until(has_made_two_passes)
    assert sum(request.method == "POST" for request in site.requests) == 1
    assert "ghs_" not in "".join(capfd.readouterr())
