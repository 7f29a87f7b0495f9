"""Keeps a token from an address or a proxy that was set in another place than it was.

A place is the code, the environment or a .env. Whoever can write to one of them must not be able
to collect the tokens of the others.
"""

import os
import re
from dataclasses import dataclass, field

from bot.errors import PrecedentError
from bot.settings.env_file import EnvFile, Invalid

CODE, ENVIRONMENT = "the code", "the environment"

# Libraries look for these in the process's environment, and know nothing of .env.
NETWORK_VARIABLE = re.compile(
    r"(HTTP|HTTPS|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|HF_(?!OIDC_)\w+"
)
_HUB = "https://huggingface.co"

# The value and the file of each variable that this process has exported.
_exported: dict[str, tuple[str, str]] = {}


@dataclass
class Place:
    """The variables that one place sets, by their names in upper case."""

    name: str
    values: dict[str, object] = field(repr=False)


def environment() -> Place:
    """Returns the variables of this process that are not empty."""
    values = {name.upper(): value.strip() for name, value in os.environ.items()}
    return Place(ENVIRONMENT, {name: value for name, value in values.items() if value})


def export(file: EnvFile) -> None:
    """Hands a file's proxy, certificate and hub variables to the libraries that read them."""
    # Proxy variables count in either case, so the environment wins in either case.
    already_set = {name.upper() for name in os.environ}
    for name, value in file.values.items():
        if NETWORK_VARIABLE.fullmatch(name) and name not in already_set:
            if isinstance(value, Invalid):
                raise PrecedentError(value.message)
            os.environ[name] = value
            _exported[name] = value, str(file.path)
    if _hub_token_would_stray():
        os.environ["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = "1"


def foreign_proxy(url: str, place: str) -> str | None:
    """Names a proxy of another place that could read a token of this one on its way to `url`."""
    scheme = url.partition(":")[0].upper()
    for variable in (f"{scheme}_PROXY", "ALL_PROXY"):
        if variable not in environment().values:
            continue
        set_in = _place_of(variable)
        # The environment is the user's own, and its proxy sees nothing inside TLS.
        if set_in == place or (set_in == ENVIRONMENT and (scheme == "HTTPS" or _is_direct(url))):
            return None
        return f"the proxy that {variable} names in {set_in}"
    return None


def _is_direct(url: str) -> bool:
    from bot import network  # Here, since httpx2 is slow to import.

    return network.is_exempt(url)


def _place_of(variable: str) -> str:
    value, file = _exported.get(variable, (None, ""))
    return file if value and value == os.environ.get(variable) else ENVIRONMENT


def _hub_token_would_stray() -> bool:
    # A token that `hf auth login` has saved counts as the environment's.
    place = _place_of("HF_TOKEN")
    hub = os.environ.get("HF_ENDPOINT", "").rstrip("/") or _HUB
    return (hub != _HUB and _place_of("HF_ENDPOINT") != place) or bool(foreign_proxy(hub, place))
