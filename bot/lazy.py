"""Puts off importing a module until it is used, so that a command loads only what it needs.

Import the real module under `if TYPE_CHECKING:`, and give its name a `LazyModule` under `else:`.
tests/test_start_up.py says what must not be loaded.
"""

from importlib import import_module
from typing import Any


class LazyModule:
    """Stands for a module, and imports it when one of its names is used. Threads may share it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)
