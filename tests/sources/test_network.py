import os
import time

import httpx2
import pytest

from bot import network
from bot.errors import PrecedentError
from tests.support.forges import CUT, server


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("no_proxy", "url", "is_exempt"),
    [
        ("*", "https://git.example.org", True),
        ("a.test, example.org", "https://git.example.org", True),
        (".example.org", "https://example.org", True),
        ("*.EXAMPLE.org", "https://git.example.org", True),
        ("example.org", "https://badexample.org", False),
        ("example.org:443", "https://example.org", True),
        ("example.org:8443", "https://example.org", False),
        ("10.0.0.0/8", "https://10.2.3.4", True),
        ("10.0.0.0/8,fd00::/8,[::1]", "https://11.2.3.4", False),
        ("fd00::/8", "https://[fd00::7]:8443", True),
        ("[::1]:8443", "https://[::1]:8443", True),
        ("::1", "https://[::1]", True),
        ("/,:,[", "https://example.org", False),
    ],
)
def test_no_proxy_takes_names_addresses_and_ranges(monkeypatch, no_proxy, url, is_exempt):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (network.proxy_for(url) is None) == is_exempt


def test_a_proxy_is_used_and_named_without_its_password(monkeypatch):
    with server(lambda request: CUT) as proxy, server(lambda request: {}) as forge:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("//", "//ana:s3cr@t@"))
        with network.http_client() as client:
            with pytest.raises(httpx2.RequestError) as failed:
                client.get(forge.url)
            message = network.describe_failure(forge.url, failed.value)
        monkeypatch.setenv("NO_PROXY", "fd00::/8,[::1],127.0.0.0/8")
        with network.http_client() as client:
            assert client.get(forge.url).status_code == 200
    assert (len(proxy.requests), len(forge.requests)) == (1, 1)
    assert f"through the proxy {proxy.url} (HTTP_PROXY)" in message
    assert "s3cr" not in message


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ALL_PROXY", "socks4://ana:s3cret@127.0.0.1:9"),
        ("HTTPS_PROXY", "http://ana:s3cret/x@127.0.0.1:9"),
        ("HTTPS_PROXY", "http://localhost:9/s3cret@127.0.0.1:9"),
        ("SSL_CERT_FILE", "missing.pem"),
        ("SSL_CERT_FILE", __file__),
        ("SSL_CERT_DIR", "missing"),
    ],
)
def test_a_variable_that_cannot_be_used_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(PrecedentError, match=name) as failed:
        network.http_client()
    assert "s3cret" not in str(failed.value)


@pytest.mark.slow
def test_a_company_certificate_is_trusted_once_it_is_named(company_tls, monkeypatch):
    with server(lambda request: {}, tls=company_tls) as forge:
        with network.http_client() as client, pytest.raises(httpx2.RequestError) as failed:
            client.get(forge.url)
        assert "SSL_CERT_FILE" in network.describe_failure(forge.url, failed.value)
        monkeypatch.setenv("SSL_CERT_FILE", "company.pem")
        with network.http_client() as client:
            assert client.get(forge.url).status_code == 200


@pytest.mark.slow
def test_a_sync_does_not_retry_an_untrusted_certificate(company_tls, monkeypatch, run):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    with server(lambda request: {}, tls=company_tls) as forge:
        monkeypatch.setenv("GITHUB_API_URL", forge.url)
        result = run("sync", "acme/api")
    assert (result.status, waits, "SSL_CERT_FILE" in result.err) == (1, [], True)
