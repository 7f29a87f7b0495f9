"""Reads the reviews themselves: their names, titles and descriptions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot import links
from bot.identity import person_key
from bot.knowledge.access.addresses import Addresses
from bot.knowledge.access.resolver import meant_among
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.index.words import any_of_runs
from bot.models import Change
from bot.text.terms import Terms

Runs = Sequence[Sequence[str]]  # Of terms, each of which must occur side by side.

_MOST_CHANGES = 100


@dataclass
class IndexedChange:
    """A change under review, with the terms of its title and description."""

    pk: int
    change: Change
    title: Terms
    description: Terms


@dataclass
class Proposal:
    """A change as its author put it forward."""

    change: Change
    author: str | None
    description: str


class ChangeReader:
    """Looks changes up within the projects that one asker may see."""

    def __init__(self, db: Database, projects: Iterable[int]) -> None:
        self._db = db
        self._in_projects = f"project_pk IN ({', '.join(map(str, projects))})"

    def named(self, name: str) -> list[IndexedChange]:
        """Returns the changes that a link, or a name such as D12 or api#12, may mean."""
        if links.host_of(name):
            current = Addresses(self._db).current_link(name)
            return self._select("key = ?", links.link_key(current))
        project, names = links.review_names(name)
        found = self._select(f"review {ANY_OF}", json_list(names))
        meant = meant_among(self._db, project, (each.change.project for each in found))
        return [each for each in found if each.change.project in meant]

    def matching(self, in_title: Runs, in_description: list[Runs]) -> list[IndexedChange]:
        """Returns the latest changes that match by their title or by their description.

        A title needs any one of its runs. A description needs one from each list.
        """
        query = f"title: ({any_of_runs(in_title)})"
        if in_description:
            each = [f"({any_of_runs(runs)})" for runs in in_description]
            query += f" OR description: ({' AND '.join(each)})"
        return self._select(
            f"""reviews.pk IN (SELECT reviews.pk FROM change_words(?) AS found
                    CROSS JOIN reviews ON reviews.pk = found.rowid
                    WHERE {self._in_projects} AND review_url IS NOT NULL
                    ORDER BY review_closed_at DESC LIMIT {_MOST_CHANGES})""",
            query,
        )

    def by_authors(self, names: Iterable[str]) -> dict[int, str]:
        """Returns the key and the author of each change that one of these people wrote."""
        wanted = set(map(person_key, names))
        query = f"SELECT DISTINCT review_author FROM reviews WHERE {self._in_projects}"
        authors = [each for each in self._db.column(query) if each and person_key(each) in wanted]
        rows = self._db.execute(
            f"""SELECT pk, review_author FROM reviews
                WHERE {self._in_projects} AND review_author {ANY_OF}""",
            json_list(authors),
        )
        return dict(map(tuple, rows))

    def proposal(self, review_pk: int) -> Proposal:
        """Returns a visible review's change, with its author and its description."""
        (found,) = self._select("reviews.pk = ?", review_pk)
        query = "SELECT review_author, review_description FROM reviews WHERE pk = ?"
        author, description = self._db.execute(query, review_pk).fetchone()
        return Proposal(found.change, author, description or "")

    def _select(self, condition: str, parameter: object) -> list[IndexedChange]:
        rows = self._db.execute(
            f"""SELECT reviews.pk, name AS project, review, review_title AS title,
                       review_url AS url, review_state AS state, review_closed_at AS closed_at,
                       ifnull(change_words.title, '') AS title_terms,
                       ifnull(description, '') AS description_terms
                FROM reviews JOIN projects ON projects.pk = project_pk
                LEFT JOIN change_words ON change_words.rowid = reviews.pk
                WHERE +{self._in_projects} AND {condition}""",
            parameter,
        )
        return [
            IndexedChange(
                row["pk"], Change(**row), Terms(row["title_terms"]), Terms(row["description_terms"])
            )
            for row in rows
        ]
