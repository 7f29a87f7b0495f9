"""Forges, each a module that yields pages of comments."""

import re

from bot import links
from bot.errors import PrecedentError, UsageError
from bot.settings import Settings
from bot.sources.forges.base import Forge
from bot.sources.forges.gerrit.forge import Gerrit
from bot.sources.forges.github.forge import GitHub
from bot.sources.forges.gitlab.forge import GitLab

FORGES: list[type[Forge]] = [Gerrit, GitHub, GitLab]


def forge_for(address: str, settings: Settings) -> Forge:
    """The forge whose setting covers this address. No other host is ever contacted."""
    url = re.sub(r"^(?:ssh://)?git@([^:/]+)[:/]", r"https://\1/", address.strip())
    if re.fullmatch(r"[\w-]+/[\w.-]+", url):
        url = f"{GitHub.site(settings)}/{url}"
    elif "://" not in url and re.match(r"[\w-]+(\.[\w-]+)+(:\d+)?/", url):
        url = f"https://{url}"
    host = links.host_of(url)
    if not host:
        raise UsageError("Name a repository by its web address, or as OWNER/NAME on GitHub.")
    url = re.sub(r"^(\w+://)(?:[^/]*@)?(?:www\.(?=git))?", r"\1", url)
    for forge in FORGES:
        if found := forge.at(url, settings):
            return found
    raise PrecedentError(
        f"No repository is known at that address on {host}. If the address is right, set "
        "GITHUB_API_URL, GITLAB_URL or GERRIT_URL to that server, with its token."
    )
