"""The forges. Each is a folder whose `__init__` defines its `KIND`, and a line in the list below.

Links and settings are read with the kinds, so an `__init__` imports nothing but `kind`.
"""

import re
from importlib import import_module

from bot.forges.kind import Kind

# Where two could take a link, the first does.
_FOLDERS = [
    "github",
    "gitlab",
    "gerrit",
    "phabricator",
    "bitbucket",
    "bitbucket_server",
    "gitea",
    "azure",
]

KINDS: list[Kind] = [import_module(f"{__name__}.{folder}").KIND for folder in _FOLDERS]
CONNECTORS = [kind.connector for kind in KINDS if kind.connector]

_BOTS = re.compile("|".join(kind.bots for kind in KINDS if kind.bots), re.IGNORECASE)


def is_bot(handle: str) -> bool:
    """Tells whether a handle is a program's on one of the forges."""
    return bool(_BOTS.fullmatch(handle))
