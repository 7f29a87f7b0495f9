"""Names the settings of further servers of one kind: GITLAB_2_URL, GITLAB_2_TOKEN and so on."""

import re
from collections.abc import Iterable

from bot.forges import CONNECTORS
from bot.forges.kind import Connector

_NUMBERED = re.compile(r"(?P<start>\D+)_(?P<number>\d{1,9})(?P<end>_\D+)")
_CONNECTOR_OF = {name: each for each in CONNECTORS for name in each.settings}


def usual_name(name: str) -> str:
    """Returns GITLAB_TOKEN for GITLAB_2_TOKEN, and any other name as it is."""
    found = _NUMBERED.fullmatch(name)
    if found and with_number(found["start"] + found["end"], found["number"]) == name:
        return found["start"] + found["end"]
    return name


def with_number(name: str, number: str) -> str | None:
    """Returns what a forge's setting is called for a further server, or None for any other."""
    connector = _CONNECTOR_OF.get(name)
    return connector.name_for(name, number) if connector else None


def further_connectors(names: Iterable[str]) -> list[Connector]:
    """Returns a connector for each further server of which these variables set anything."""
    servers = {
        (_CONNECTOR_OF[usual_name(name)].url_setting, found["number"])
        for name in names
        if usual_name(name) != name and (found := _NUMBERED.fullmatch(name))
    }
    in_order = sorted(servers, key=lambda server: (int(server[1]), server))
    return [_CONNECTOR_OF[address].numbered(number) for address, number in in_order]
