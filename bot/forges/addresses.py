"""Finds the forge, or the group of repositories, that an address belongs to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pkgutil import resolve_name
from urllib.parse import urlsplit

from bot import links
from bot.errors import PrecedentError, UsageError
from bot.forges import CONNECTORS
from bot.forges.base import Forge, Group
from bot.forges.kind import Connector, Server
from bot.settings import Settings

_SSH_URL = re.compile(
    r"(?:git\+)?ssh://(?:[^/]*@)?(?P<host>[\w.-]+)(?::(?P<port>\d+))?/(?P<path>.+)"
)
_SCP_STYLE = re.compile(r"[\w.+-]+@(?P<host>[\w.-]+)[:/](?P<path>[^@]+)")
_WEB_URL = re.compile(
    r"(?P<scheme>https?://)(?:[^/]*@)?(?:www\.(?=git))?"
    r"(?P<host>[\w.-]+|\[[\da-f:]+\])(?P<rest>(?::\d+)?(?:/.*)?)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Site:
    """One web address of a server, with the classes that read it."""

    url: str
    server: Server
    reader: type[Forge]

    def forge_at(self, url: str) -> Forge | None:
        name = self.reader.name_in(Forge.path_under(self.url, url))
        return self.reader(self.url, name, self.reader.connect(self.server, name)) if name else None

    def group_at(self, url: str) -> Group | None:
        path = Forge.path_under(self.url, url).removeprefix("#/")
        is_here = bool(path) or links.link_key(url) == links.link_key(self.url)
        if not self.server.connector.group or not is_here:
            return None
        group: type[Group] = resolve_name(self.server.connector.group)
        pattern = group.pattern_in(path)
        if not pattern:
            return None
        return group(self.url, pattern, self.reader.connect(self.server, pattern))


def forge_for(address: str, settings: Settings) -> Forge:
    """Returns the forge whose setting covers this address. No other host is ever contacted."""
    return _locate(address.strip(), settings)[1]


def group_for(address: str, settings: Settings) -> Group | None:
    """Returns the group that a pattern or a link names, or None for any other address."""
    web = _as_web_url(address.strip(), settings)
    if not web:
        return None
    url = web["scheme"] + web["host"] + re.split(r"[?#](?!/)", web["rest"])[0]
    sites, _ = _sites(settings)
    return next(filter(None, (site.group_at(url) for site in sites)), None)


def connector_for(address: str, settings: Settings) -> Connector | None:
    """Returns the connector of the server that an address lies on, if a setting names it."""
    group = group_for(address, settings)
    try:
        url = group.site if group else _locate(address.strip(), settings)[0].url
    except UsageError:
        raise
    except PrecedentError:
        return None
    return next(site.server.connector for site in _sites(settings)[0] if site.url == url)


def subgroup_for(address: str, settings: Settings) -> Group | None:
    """Returns the group inside a group that this may be, since its link is like a repository's."""
    site, forge = _locate(address.strip(), settings)
    group = site.group_at(f"{forge.address}/*")
    return group if group and group.is_nested else None


def as_link(address: str) -> str:
    """Returns an address as a web link. Of an SSH address, only the host says anything of that."""
    if ssh := _SSH_URL.fullmatch(address) or _SCP_STYLE.fullmatch(address):
        return f"https://{ssh['host']}"
    return address if "://" in address else f"https://{address}"


def _locate(address: str, settings: Settings) -> tuple[_Site, Forge]:
    sites, errors = _sites(settings)
    if ssh := _SSH_URL.fullmatch(address) or _SCP_STYLE.fullmatch(address):
        host, candidates = ssh["host"], _ssh_candidates(ssh, sites)
    elif web := _as_web_url(address, settings):
        host = web["host"]
        candidates = ((site, web["scheme"] + host + web["rest"]) for site in sites)
    else:
        # The address is not quoted, because it may hold a password.
        raise UsageError(
            "Name a repository by its web address, or as OWNER/NAME or OWNER/* on GitHub."
        )
    for site, url in candidates:
        if forge := site.forge_at(url):
            return site, forge
    raise errors[0] if errors else _unknown_server(host, sites)


def _sites(settings: Settings) -> tuple[list[_Site], list[PrecedentError]]:
    """Returns the sites, and the error of each invalid address, which stops no other server."""
    sites_by_server, errors = [], []
    for connector in settings.connectors:
        try:
            sites_by_server.append(_sites_of(settings.server(connector)))
        except PrecedentError as error:
            errors.append(error)
    # One server may lie under a path of another's host, or have another's site as a second one.
    sites_by_server.sort(
        key=lambda sites: (-min((site.url.count("/") for site in sites), default=0), len(sites))
    )
    return [site for sites in sites_by_server for site in sites], errors


def _sites_of(server: Server | None) -> list[_Site]:
    if not server:
        return []
    reader: type[Forge] = resolve_name(server.connector.forge)
    return [_Site(url, server, reader) for url in reader.sites(server)]


def _as_web_url(address: str, settings: Settings) -> re.Match[str] | None:
    if re.fullmatch(r"[\w-]+/[\w.*-]+", address):
        connector = next(each for each in CONNECTORS if each.takes_short_names)
        address = f"{_sites_of(settings.server(connector))[0].url}/{address}"
    elif re.match(r"[\w-]+(\.[\w-]+)+(:\d+)?/", address):
        address = f"https://{address}"
    return _WEB_URL.fullmatch(address)


def _ssh_candidates(ssh: re.Match[str], sites: list[_Site]) -> Iterator[tuple[_Site, str]]:
    """Matches by host alone, since an SSH address has neither the site's port nor its path."""
    hosts = {ssh["host"].lower(), re.sub(r"^(?:alt)?ssh\.", "", ssh["host"].lower())}
    port = ssh.groupdict().get("port")
    is_own_port = bool(port) and any(each.ssh_port == port for each in CONNECTORS)
    # A forge with a port of its own is the last guess for any other port.
    for site in sorted(sites, key=lambda site: site.server.connector.ssh_port is not None):
        fits_port = not is_own_port or site.server.connector.ssh_port == port
        if urlsplit(site.url).hostname in hosts and fits_port:
            yield site, f"{site.url}/{ssh['path']}"


def _unknown_server(host: str, sites: list[_Site]) -> PrecedentError:
    advice = next(filter(None, (site.reader.advice(site.server, host) for site in sites)), None)
    names = ", ".join(connector.url_setting for connector in CONNECTORS)
    remedy = advice or (
        f"If the address is right, name that server in one of {names}, with its token. "
        "A second server of a kind has a number, as in GITLAB_2_URL and GITLAB_2_TOKEN."
    )
    return PrecedentError(f"No repository is known at that address on {host}. {remedy}")
