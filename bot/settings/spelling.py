"""Tells a misspelt setting from another program's variable."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from bot.settings import servers

_ADDRESS = re.compile(r"(\w+?)_(?:(?:API|BASE|SERVER|ENTERPRISE)_)*(?:URL|URI|HOST|ENDPOINT)")
# Kubernetes sets these for a service that is called "precedent".
_OF_KUBERNETES = re.compile(r"PRECEDENT_(\w+_)?(SERVICE_(HOST|PORT\w*)|PORT_\d+_\w+)")
_OF_OTHER_PROGRAMS = {"SLACK_API_TOKEN", "GITHUB_API_KEY", "GITHUB_APP_URL"}
_WITH_NUMBER = re.compile(r"(?P<start>\D+?)_?(?P<number>\d{1,9})(?P<end>_\D+)?")
_LEAST_LIKENESS = 0.9


def service_of(name: str) -> str | None:
    """Returns GITHUB for GITHUB_API_URL, GITHUB_HOST and their like, or None for no address."""
    found = _ADDRESS.fullmatch(name)
    return found[1] if found else None


def meant_by(name: str, value: str, settings: Collection[str]) -> str | None:
    """Returns the setting that an unknown variable was meant to be, if it was meant to be one."""
    if name in _OF_OTHER_PROGRAMS or _OF_KUBERNETES.fullmatch(name) or value.startswith("tcp://"):
        return None
    if (found := _WITH_NUMBER.fullmatch(name)) and not name.startswith("PRECEDENT_"):
        return _meant_for_further_server(found, value, settings)
    for setting in settings:
        if setting.endswith("_URL") and service_of(setting) == service_of(name):
            return setting
    if name.startswith("PRECEDENT_"):
        by_ending = {setting.removeprefix("PRECEDENT_"): setting for setting in settings}
        (nearest,) = get_close_matches(name.removeprefix("PRECEDENT_"), by_ending, 1, 0)
        return by_ending[nearest]
    # GITHUB_TOKEN_OLD and MY_SLACK_BOT_TOKEN are variables in their own right.
    others = [setting for setting in settings if f"_{setting}_" not in f"_{name}_"]
    return next(iter(get_close_matches(name, others, 1, _LEAST_LIKENESS)), None)


def _meant_for_further_server(
    found: re.Match[str], value: str, settings: Collection[str]
) -> str | None:
    plain = found["start"] + (found["end"] or "")
    usual = plain if plain in settings else meant_by(plain, value, settings)
    meant = servers.with_number(usual or "", found["number"])
    # GITHUB_TOKEN_2 is another program's, unless there is a second server.
    return meant if found["end"] or service_of(plain) or meant in settings else None


def is_usual_elsewhere(name: str) -> bool:
    """Tells whether build servers and the forges' own tools give an address this name."""
    return name.endswith(("_HOST", "_SERVER_URL", "_URI")) and not name.startswith("PRECEDENT_")
