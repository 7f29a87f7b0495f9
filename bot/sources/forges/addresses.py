"""Finds the forge, or the group of repositories, that an address belongs to."""

import re
from urllib.parse import urlsplit

from bot import links
from bot.errors import PrecedentError, UsageError
from bot.settings import Settings
from bot.sources.forges.base import Forge
from bot.sources.forges.gerrit.forge import Gerrit
from bot.sources.forges.gerrit.group import GerritPrefix
from bot.sources.forges.github.forge import GitHub
from bot.sources.forges.github.group import GitHubOwner
from bot.sources.forges.gitlab.forge import GitLab
from bot.sources.forges.gitlab.group import GitLabGroup
from bot.sources.forges.group import Group

FORGES: list[type[Forge]] = [Gerrit, GitHub, GitLab]
GROUPS: list[type[Group]] = [GerritPrefix, GitHubOwner, GitLabGroup]

_GERRIT_SSH_PORT = "29418"
_SSH_URL = re.compile(
    r"(?:git\+)?ssh://(?:[^/]*@)?(?P<host>[\w.-]+)(?::(?P<port>\d+))?/(?P<path>.+)"
)
_SCP_STYLE = re.compile(r"[\w.+-]+@(?P<host>[\w.-]+)[:/](?P<path>[^@]+)")
_WEB_URL = re.compile(
    r"(?P<scheme>https?://)(?:[^/]*@)?(?:www\.(?=git))?"
    r"(?P<host>[\w.-]+|\[[\da-f:]+\])(?P<rest>(?::\d+)?(?:/.*)?)",
    re.IGNORECASE,
)


def forge_for(address: str, settings: Settings) -> Forge:
    """Returns the forge whose setting covers this address. No other host is ever contacted."""
    address = address.strip()
    ssh = _SSH_URL.fullmatch(address) or _SCP_STYLE.fullmatch(address)
    if ssh:
        return _forge_for_ssh(ssh["host"], ssh.groupdict().get("port"), ssh["path"], settings)
    web = _as_web_url(address, settings)
    if not web:
        # The address is not quoted, because it may hold a password.
        raise UsageError(
            "Name a repository by its web address, or as OWNER/NAME or OWNER/* on GitHub."
        )
    for kind in FORGES:
        for site in kind.sites(settings):
            path = kind.path_under(site, web["scheme"] + web["host"] + web["rest"])
            forge = kind.at(site, path, settings)
            if forge:
                return forge
    raise _unknown_server(web["host"], settings)


def group_for(address: str, settings: Settings) -> Group | None:
    """Returns the group that a pattern or a link names, or None for any other address."""
    web = _as_web_url(address.strip(), settings)
    if not web:
        return None
    url = web["scheme"] + web["host"] + re.split(r"[?#](?!/)", web["rest"])[0]
    for kind in GROUPS:
        for site in kind.forge.sites(settings):
            path = kind.forge.path_under(site, url).removeprefix("#/")
            is_the_site = links.link_key(url) == links.link_key(site)
            group = kind.at(site, path, settings) if path or is_the_site else None
            if group:
                return group
    return None


def subgroup_for(address: str, settings: Settings) -> Group | None:
    """Returns the GitLab subgroup that this may be, since its link looks like a project's."""
    forge = forge_for(address, settings)
    if not isinstance(forge, GitLab):
        return None
    return GitLabGroup(forge.site, f"{forge.name}/*", forge.api)


def _as_web_url(address: str, settings: Settings) -> re.Match[str] | None:
    if re.fullmatch(r"[\w-]+/[\w.*-]+", address):
        address = f"{GitHub.sites(settings)[0]}/{address}"
    elif re.match(r"[\w-]+(\.[\w-]+)+(:\d+)?/", address):
        address = f"https://{address}"
    return _WEB_URL.fullmatch(address)


def _forge_for_ssh(host: str, port: str | None, path: str, settings: Settings) -> Forge:
    """Matches by host alone, since an SSH address has neither the site's port nor its path."""
    hosts = {host.lower(), re.sub(r"^(?:alt)?ssh\.", "", host.lower())}
    kinds: list[type[Forge]] = [GitHub, GitLab, Gerrit]
    if port == _GERRIT_SSH_PORT:
        kinds = [Gerrit]
    for kind in kinds:
        for site in kind.sites(settings):
            if urlsplit(site).hostname not in hosts:
                continue
            forge = kind.at(site, kind.path_under(site, f"{site}/{path}"), settings)
            if forge:
                return forge
    raise _unknown_server(host, settings)


def _unknown_server(host: str, settings: Settings) -> PrecedentError:
    api = urlsplit(settings.github_api_url)
    if api.hostname == host.lower() and not api.path:
        remedy = "For GitHub Enterprise Server, GITHUB_API_URL must end in /api/v3."
    else:
        remedy = (
            "If the address is right, set GITHUB_API_URL (https://HOST/api/v3), GITLAB_URL or "
            "GERRIT_URL to that server, with its token."
        )
    return PrecedentError(f"No repository is known at that address on {host}. {remedy}")
