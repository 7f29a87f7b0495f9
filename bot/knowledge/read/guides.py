"""Reads the written guides of the projects that one asker may see."""

import math
import sqlite3
from collections.abc import Collection, Sequence

from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.models import Guide

_COLUMNS = "name AS project, title, url, updated_at, repository_pk NOT NULL AS is_synced"
_FROM = "FROM documents JOIN projects ON projects.pk = project_pk"


class GuideReader:
    """Looks guides up within the projects that one asker may see."""

    def __init__(self, db: Database, projects: Collection[int]) -> None:
        self._db = db
        self._projects = projects

    def all(self) -> list[Guide]:
        """Returns every guide, by project."""
        query = f"SELECT {_COLUMNS} {_FROM} WHERE project_pk {ANY_OF} ORDER BY name, title"
        return [Guide(**row) for row in self._db.execute(query, json_list(self._projects))]

    def likeliest(
        self, pieces: Sequence[str], count: int, within: Collection[int], preferred: Collection[str]
    ) -> list[tuple[Guide, str]]:
        """Returns, with their bodies, the guides that have the most of these pieces of words.

        Rare pieces count for more. Of equals, those of the `preferred` projects come first.
        """
        tests = "".join(", body LIKE ?" for _ in pieces)
        rows = self._db.execute(
            f"SELECT documents.pk, name{tests} {_FROM} WHERE project_pk {ANY_OF}",
            *(f"%{piece}%" for piece in pieces),
            json_list(set(within).intersection(self._projects)),
        ).fetchall()
        weights = {
            column: math.log(1 + len(rows) / (1 + sum(row[column] for row in rows)))
            for column in range(2, 2 + len(pieces))
        }

        def order(row: sqlite3.Row) -> tuple[float, bool]:
            return sum(weights[each] for each in weights if row[each]), row["name"] in preferred

        found = []
        for pk, *_ in sorted(rows, key=order, reverse=True)[:count]:
            query = f"SELECT {_COLUMNS}, body {_FROM} WHERE documents.pk = ?"
            row = self._db.execute(query, pk).fetchone()
            found.append((Guide(**row), row["body"]))
        return found
