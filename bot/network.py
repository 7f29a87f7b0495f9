"""Opens HTTP clients, and explains their failures without showing a password.

httpx2 reads the proxy and certificate variables itself. Slack's library has to be told.
"""

import ipaddress
import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.request import getproxies

import httpx2

from bot.errors import PrecedentError
from bot.redaction import without_credentials

_TIMEOUT_SECONDS = 60
_DEFAULT_PORTS = {"http": 80, "https": 443}
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
_HOST_AND_PORT = re.compile(r"(\[.*\]|[^:]*):(\d+)")


@dataclass(frozen=True)
class Proxy:
    """A proxy's address and the variable that named it. Printing it shows no password."""

    variable: str
    url: str = field(repr=False)

    def __str__(self) -> str:
        return f"the proxy {without_credentials(self.url)} ({self.variable})"


def http_client(
    client_type: type[httpx2.Client] = httpx2.Client, *, is_direct: bool = False
) -> httpx2.Client:
    """Returns a client, or raises PrecedentError that names a variable which cannot be used.

    One that `is_direct` uses no proxy.
    """
    for scheme in ("http", "https", "all"):
        _proxy(scheme)  # The library's own error would quote the address.
    return client_type(
        verify=ssl_context(),
        headers={"User-Agent": "precedent"},
        timeout=_TIMEOUT_SECONDS,
        trust_env=not is_direct,
    )


def ssl_context() -> ssl.SSLContext:
    """Returns a context that trusts SSL_CERT_FILE, or SSL_CERT_DIR, or the system's store."""
    file, folders = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if folders and not any(Path(folder).is_dir() for folder in folders.split(os.pathsep)):
        raise PrecedentError(f"Check SSL_CERT_DIR: {folders} is not a folder.")
    try:
        return httpx2.create_ssl_context()
    except ssl.SSLError:
        raise PrecedentError(f"Check SSL_CERT_FILE: {file} holds no PEM certificate.") from None
    except OSError as error:
        raise PrecedentError(f"Check SSL_CERT_FILE: {file}: {error.strerror}.") from None


def proxy_for(url: str) -> Proxy | None:
    """Returns the proxy that the environment names for this address, unless NO_PROXY exempts it."""
    if is_exempt(url):
        return None
    return _proxy(httpx2.URL(url).scheme) or _proxy("all")


def is_exempt(url: str) -> bool:
    """Tells whether NO_PROXY covers this address."""
    entries = getproxies().get("no", "").lower().replace(",", " ").split()
    return any(_exempts(entry, httpx2.URL(url)) for entry in entries)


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


def _proxy(scheme: str) -> Proxy | None:
    variable, address = f"{scheme.upper()}_PROXY", getproxies().get(scheme)
    if not address:
        return None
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
