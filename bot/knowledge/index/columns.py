"""A few numbers for each comment, held in memory, so that filters read no comment.

Each comment's numbers are one packed row in `comment_columns`. That table is a log: a changed row
moves to its end, so a reader loads only the rows after the last one that it saw.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bot.knowledge.file.database import Database
from bot.ml.arrays import Floats, Keys, Mask

UNDATED = 0
_FIELDS = {
    "comment": "I",
    "project": "I",
    "review": "I",
    "person": "I",
    "path": "I",
    "day": "I",
    "length": "H",
    "prior_byte": "B",
    "category": "B",
    "is_reply": "B",
}
_PACKING = struct.Struct("<" + "".join(_FIELDS.values()))
_ROW = np.dtype([(name, "<" + code) for name, code in _FIELDS.items()])
_COLUMN_NAMES = [name for name in _FIELDS if name != "comment"]
_LOG_CHUNK = 50_000
_FULL_BYTE = 255


def pack_row(
    comment: int,
    project: int = 0,
    review: int = 0,
    person: int = 0,
    path: int = 0,
    day: int = UNDATED,
    length: int = 0,
    prior: float = 0,
    category: int = 0,
    is_reply: bool = False,
) -> bytes:
    """Packs a comment's numbers. A row with only `comment` says that the comment is gone."""
    prior_byte = round(prior * _FULL_BYTE)
    return _PACKING.pack(
        comment, project, review, person, path, day, length, prior_byte, category, is_reply
    )


def day_number(moment: date | datetime | None) -> int:
    """Returns a date in the form of the `day` column."""
    return moment.toordinal() if moment else UNDATED


def read_log(db: Database, table: str, column: str, seq: int) -> Iterator[tuple[int, bytes]]:
    """Yields a log's rows after position `seq` in chunks, each with its last position."""
    last = db.value(f"SELECT max(seq) FROM {table}") or 0
    while seq < last:
        end = min(seq + _LOG_CHUNK, last)
        rows = db.column(f"SELECT {column} FROM {table} WHERE seq > ? AND seq <= ?", seq, end)
        yield end, b"".join(rows)
        seq = end


def is_any_of(column: NDArray[Any], values: list[int]) -> Mask:
    """Returns which comments have one of these values in a column. It is quicker than np.isin."""
    if len(values) == 1:
        return np.asarray(column == values[0])
    wanted = np.zeros(max([int(column.max()), *values]) + 1, bool)
    wanted[values] = True
    return wanted.take(column)


@dataclass(frozen=True, eq=False)
class Columns:
    """Arrays indexed by a comment's key. They never change, so threads may share them."""

    seq: int
    project: NDArray[np.uint32]
    review: NDArray[np.uint32]
    person: NDArray[np.uint32]
    path: NDArray[np.uint32]
    day: NDArray[np.uint32]
    length: NDArray[np.uint16]
    prior_byte: NDArray[np.uint8]
    category: NDArray[np.uint8]
    is_reply: NDArray[np.uint8]

    @classmethod
    def empty(cls) -> Self:
        """Returns the columns of a knowledge base with no comments."""
        return cls(0, **{name: np.zeros(1, _ROW[name]) for name in _COLUMN_NAMES})

    @property
    def size(self) -> int:
        """The length of each array."""
        return len(self.day)

    def prior(self, pks: Keys) -> Floats:
        """Returns how useful each of these comments looks whatever the question, from 0 to 1."""
        return self.prior_byte[pks] * np.float32(1 / _FULL_BYTE)

    def updated(self, db: Database) -> Self:
        """Returns the columns as the database has them now."""
        last = db.value("SELECT max(seq) FROM comment_columns") or 0
        if last <= self.seq:
            return self
        size = max(self.size, 1 + db.value("SELECT max(comment_pk) FROM comment_columns"))
        arrays = {
            name: np.pad(getattr(self, name), (0, size - self.size)) for name in _COLUMN_NAMES
        }
        for _, chunk in read_log(db, "comment_columns", "packed", self.seq):
            rows = np.frombuffer(chunk, _ROW)
            for name, array in arrays.items():
                array[rows["comment"]] = rows[name]
        return type(self)(last, **arrays)
