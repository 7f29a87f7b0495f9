"""A small card for every comment, held in memory, so that filters cost next to nothing.

Cards are written to a log. A reader takes in only the entries after the last that it saw.
"""

import struct
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bot.knowledge.database import Database

Mask = NDArray[np.bool_]
Keys = NDArray[np.int64]
Floats = NDArray[np.float32]

UNDATED = 0
_FIELDS = {
    "comment": "I",
    "project": "I",
    "review": "I",
    "person": "I",
    "path": "I",
    "day": "I",
    "length": "H",
    "substance": "B",
    "kind": "B",
    "is_reply": "B",
}
_PACKING = struct.Struct("<" + "".join(_FIELDS.values()))
_CARD = np.dtype([(name, "<" + code) for name, code in _FIELDS.items()])
_LOG_CHUNK = 50_000


def card(**fields: int) -> bytes:
    """A card with no field but `comment` says that the comment is gone."""
    return _PACKING.pack(*[fields.get(name, 0) for name in _FIELDS])


def day_number(moment: date | datetime | None) -> int:
    return moment.toordinal() if moment else UNDATED


def log_after(db: Database, table: str, column: str, seq: int) -> Iterator[tuple[int, bytes]]:
    """A log's new entries in chunks, each with the position that it reaches."""
    last = db.value(f"SELECT max(seq) FROM {table}") or 0
    while seq < last:
        end = min(seq + _LOG_CHUNK, last)
        entries = db.column(f"SELECT {column} FROM {table} WHERE seq > ? AND seq <= ?", seq, end)
        yield end, b"".join(entries)
        seq = end


def widened(array: NDArray[Any], size: int) -> NDArray[Any]:
    """The array with room for `size` comments on its last axis, and some to spare."""
    if array.shape[-1] >= size:
        return array
    wider = np.zeros((*array.shape[:-1], size + size // 16), array.dtype)
    wider[..., : array.shape[-1]] = array
    return wider


class Catalog:
    """`catalog["day"][pk]` is a comment's day, and so on for each field of a card."""

    def __init__(self) -> None:
        self.size = 1
        self.seq = 0
        self._columns = {name: np.zeros(1, _CARD[name]) for name in _FIELDS if name != "comment"}

    def __getitem__(self, field: str) -> NDArray[Any]:
        return self._columns[field][: self.size]

    def catch_up(self, db: Database) -> None:
        self.size = max(self.size, 1 + (db.value("SELECT max(comment_pk) FROM cards") or 0))
        self._columns = {name: widened(array, self.size) for name, array in self._columns.items()}
        for seq, entries in log_after(db, "cards", "card", self.seq):
            cards = np.frombuffer(entries, _CARD)
            for name, array in self._columns.items():
                array[cards["comment"]] = cards[name]
            self.seq = seq

    def among(self, field: str, values: list[int]) -> Mask:
        """Which comments have one of these values."""
        if len(values) == 1:
            return np.asarray(self[field] == values[0])
        wanted = np.zeros(max([int(self[field].max()), *values]) + 1, bool)
        wanted[values] = True
        return wanted.take(self[field])
