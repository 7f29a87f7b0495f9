"""A small memory of the latest things, safe between threads."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    def __init__(self, most: int) -> None:
        self._most = most
        self._values: OrderedDict[Hashable, Value] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Value | None:
        return self._values.get(key)

    def put(self, key: Hashable, value: Value) -> bool:
        """Whether the key is new."""
        with self._lock:
            is_new = self._values.pop(key, None) is None
            self._values[key] = value
            if len(self._values) > self._most:
                self._values.popitem(last=False)
            return is_new
