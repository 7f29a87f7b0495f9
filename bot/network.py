"""Makes outgoing connections use the machine's certificates and its proxy variables."""

import ipaddress
import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.request import getproxies

import httpx2
import truststore

from bot.errors import PrecedentError
from bot.redaction import without_credentials

_TIMEOUT_SECONDS = 60
_DEFAULT_PORTS = {"http": 80, "https": 443}
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
_HOST_AND_PORT = re.compile(r"(\[.*\]|[^:]*):(\d+)")


@dataclass(frozen=True)
class Proxy:
    """Holds a proxy's address and the variable that named it. Printing it shows no password."""

    variable: str
    url: str = field(repr=False)

    def __str__(self) -> str:
        return f"the proxy {without_credentials(self.url)} ({self.variable})"


def ssl_context() -> ssl.SSLContext:
    """Returns a context that trusts the system's store, SSL_CERT_FILE and SSL_CERT_DIR."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    file = os.environ.get("SSL_CERT_FILE")
    if file:
        try:
            context.load_verify_locations(cafile=file)
        except ssl.SSLError:
            raise PrecedentError(f"Check SSL_CERT_FILE: {file} holds no PEM certificate.") from None
        except OSError as error:
            raise PrecedentError(f"Check SSL_CERT_FILE: {file}: {error.strerror}.") from None
    folders = os.environ.get("SSL_CERT_DIR")
    if folders:
        if not any(Path(folder).is_dir() for folder in folders.split(os.pathsep)):
            raise PrecedentError(f"Check SSL_CERT_DIR: {folders} is not a folder.")
        context.load_verify_locations(capath=folders)
    return context


def proxy_for(url: str) -> Proxy | None:
    """Returns the proxy that the environment names for this address, unless NO_PROXY exempts it."""
    target = httpx2.URL(url)
    proxies = getproxies()
    exemptions = proxies.get("no", "").lower().replace(",", " ").split()
    if any(_exempts(entry, target) for entry in exemptions):
        return None
    for scheme in (target.scheme, "all"):
        address = proxies.get(scheme, "").strip()
        if address:
            return _checked_proxy(f"{scheme.upper()}_PROXY", address)
    return None


def http_client(url: str) -> httpx2.Client:
    """Returns a client for this address, or raises PrecedentError naming a wrong variable."""
    transport = ProxyRouter()
    transport.route(url)
    return httpx2.Client(
        transport=transport, headers={"User-Agent": "precedent"}, timeout=_TIMEOUT_SECONDS
    )


def is_certificate_error(error: BaseException) -> bool:
    """Tells whether a request failed on the server's certificate, which no retry mends."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return True
        cause = cause.__cause__ or cause.__context__
    return False


def describe_failure(url: str, error: BaseException) -> str:
    """Says in one line why a request got no reply, and names the proxy if one was used."""
    route = httpx2.URL(url).host
    proxy = proxy_for(url)
    if proxy:
        route += f" through {proxy}"
    cause = without_credentials(str(error)) or type(error).__name__
    if is_certificate_error(error):
        return (
            f"Cannot trust the certificate of {route}: {cause}. If your company signs its own, add "
            "its authority to the system's certificates, or set SSL_CERT_FILE to its PEM file."
        )
    return f"Cannot reach {route}: {cause}"


class ProxyRouter(httpx2.BaseTransport):
    """Chooses the proxy for each request. Errors then name its variable, and no password."""

    def __init__(self) -> None:
        self._context = ssl_context()
        self._transports: dict[Proxy | None, httpx2.HTTPTransport] = {}

    def route(self, url: str) -> httpx2.HTTPTransport:
        """Returns the transport for an address."""
        proxy = proxy_for(url)
        if proxy not in self._transports:
            self._transports[proxy] = self._open(proxy)
        return self._transports[proxy]

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        """Sends a request by its route."""
        return self.route(str(request.url)).handle_request(request)

    def close(self) -> None:
        """Closes every route."""
        for transport in self._transports.values():
            transport.close()

    def _open(self, proxy: Proxy | None) -> httpx2.HTTPTransport:
        if proxy is None:
            return httpx2.HTTPTransport(verify=self._context)
        via = httpx2.Proxy(proxy.url)
        if via.url.scheme == "https":
            via.ssl_context = self._context
        try:
            return httpx2.HTTPTransport(verify=self._context, proxy=via)
        except ImportError:
            raise PrecedentError(
                f"{proxy.variable} names a SOCKS proxy, which needs `pip install socksio`. "
                "Or list the server in NO_PROXY."
            ) from None


def _checked_proxy(variable: str, address: str) -> Proxy:
    if "://" not in address:
        address = f"http://{address}"
    # The message quotes nothing: in a malformed address the password cannot be told apart.
    problem = PrecedentError(
        f"Check {variable}: it must be an http://, https:// or socks5:// address, "
        "with special characters in its password percent-encoded."
    )
    try:
        url = httpx2.URL(address)
    except httpx2.InvalidURL:
        raise problem from None
    is_cut_short = "@" in url.raw_path.decode() + url.fragment
    if url.scheme not in _PROXY_SCHEMES or not url.host or is_cut_short:
        raise problem
    return Proxy(variable, address)


def _exempts(entry: str, target: httpx2.URL) -> bool:
    """Matches one entry of NO_PROXY: `*`, a domain, an IP address or a range, with any port."""
    if entry == "*":
        return True
    entry = entry.rpartition("://")[2].rstrip("/")
    with_port = _HOST_AND_PORT.fullmatch(entry)
    if with_port:
        if int(with_port[2]) != (target.port or _DEFAULT_PORTS.get(target.scheme)):
            return False
        entry = with_port[1]
    try:
        network = ipaddress.ip_network(re.sub(r"[\[\]]", "", entry), strict=False)
        return ipaddress.ip_address(target.host) in network
    except ValueError:
        return f".{target.host}".endswith("." + entry.lstrip("*."))
