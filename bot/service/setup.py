"""Does for `precedent init` what needs a forge: finds its server, and proves the access to it."""

import getpass
import itertools
import re
import sys
from contextlib import closing
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from bot import links
from bot.errors import PrecedentError, UsageError
from bot.forges import CONNECTORS, KINDS
from bot.forges.addresses import as_link, connector_for, group_for, subgroup_for
from bot.forges.base import Group, Repository
from bot.forges.http import RequestError
from bot.forges.kind import Connector
from bot.jobs.sync.connections import Connections
from bot.logs import Progress
from bot.settings import Settings

FORGES = {name: connector for connector in CONNECTORS for name in connector.products}


class Account(NamedTuple):
    """The settings with which to sign in to one server."""

    url_setting: str
    is_secret: dict[str, bool]  # Of each credential to ask for.
    least_access: str
    has_credentials: bool
    usual_url: str | None = None  # For a server that no setting names yet.


def account_for(address: str, settings: Settings) -> Account | None:
    """Returns the account that reads an address, or None if no setting names its server."""
    connector = connector_for(address, settings)
    return _account(connector, settings) if connector else None


def public_forge(address: str) -> Connector | None:
    """Returns the forge whose public host an address is on."""
    host = links.host_of(as_link(address))
    return next((kind.connector for kind in KINDS if host and kind.public_host == host), None)


def forge_called(typed: str) -> Connector:
    """Returns the forge that a name means. Its first word decides, as in "GitHub Enterprise"."""
    for name, connector in FORGES.items():
        if typed.lower().startswith(name.split()[0].lower()):
            return connector
    raise UsageError("That is none of these forges.")


def new_account(first: Connector, address: str, settings: Settings) -> Account:
    """Returns settings for a further server. They are unused, so no token changes its server."""
    url = as_link(address)
    numbered = (first.numbered(str(number)) for number in itertools.count(2))
    connector = next(
        each for each in itertools.chain([first], numbered) if not settings.is_in_use(each)
    )
    host = links.host_of(url)
    path = re.match(rf"\w+://[^/]*((?:{first.site_path})?)", url)
    site = host and path and f"{url.partition(':')[0]}://{host}{path[1]}{first.api_path}"
    public = first.default_url if public_forge(address) == first else None
    return _account(connector, settings)._replace(usual_url=public or site)


def _account(connector: Connector, settings: Settings) -> Account:
    asked = {
        name: form != "text"
        for role, (name, form) in connector.credentials.items()
        if not role.startswith("app_")
    }
    least_access = resolve_name(connector.forge).least_access
    return Account(connector.url_setting, asked, least_access, settings.has_credentials(connector))


def survey(address: str, settings: Settings) -> list[Repository]:
    """Returns the repositories at an address, once the reviews of one have proved readable."""
    with closing(Connections(settings, Progress(), longest_wait=0)) as forges:

        def listed(group: Group) -> list[Repository]:
            group.api = forges.share(group.api)
            return [each for each in group.repositories() if each.has_reviews]

        group = group_for(address, settings)
        try:
            found = listed(group) if group else [forges.forge(address).describe()]
        except RequestError as error:
            group = subgroup_for(address, settings) if error.is_not_found and not group else None
            if not group:
                raise
            found = listed(group)
        if not found:
            raise PrecedentError("This account sees no repository there.")
        forges.forge(max(found, key=lambda each: each.is_private).address).check_access()
    return found


def service_unit(db: Path) -> str:
    """Returns a systemd unit that serves this knowledge base with this installation."""
    db = db.resolve()
    command = [sys.executable, "-P", "-m", "bot", "serve", "--db", str(db)]
    return f"""\
[Unit]
Description=Precedent
Wants=network-online.target
After=network-online.target

[Service]
User={_user()}
WorkingDirectory={str(db.parent).replace("%", "%%")}
ExecStart={" ".join(map(_for_systemd, command))}
Restart=on-failure
RestartSec=5
TimeoutStopSec=40
NoNewPrivileges=true

[Install]
WantedBy=multi-user.target"""


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return str(Path().stat().st_uid)


def _for_systemd(word: str) -> str:
    escaped = word.translate({ord(sign): 2 * sign for sign in "\\%$"}).replace('"', '\\"')
    return f'"{escaped}"' if any(sign in word for sign in " '\"\\") else escaped
