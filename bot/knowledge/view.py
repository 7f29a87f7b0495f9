"""The knowledge base as one asker may see it. Every read for an answer goes through here."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

import numpy as np

from bot import links
from bot.knowledge import records, vectors, words
from bot.knowledge.catalog import UNDATED, Catalog, Floats, Keys, Mask
from bot.knowledge.database import ANY_OF, Database, listed
from bot.knowledge.remarks import Kind
from bot.models import Change, Citation, Comment, person_key

_MOST_CHANGES = 100


@dataclass(slots=True, eq=False)
class Entry:
    """What ranking and threading need of a comment: no body, no code."""

    pk: int
    review_pk: int
    id: str
    project: str
    review: str | None
    url: str
    author: str | None
    review_author: str | None
    created_at: str | None
    reply_to: str | None
    has_source_id: bool
    kind: int
    substance: float
    terms: str
    context: str
    quotes: str

    @property
    def by_review_author(self) -> bool:
        one, other = self.author, self.review_author
        return bool(one and other and (one == other or person_key(one) == person_key(other)))

    def citation(self) -> Citation:
        return Citation.model_validate(self, from_attributes=True)


@dataclass(frozen=True)
class Speaker:
    pk: int
    handle: str
    name: str


@dataclass
class ChangeEntry:
    pk: int
    change: Change
    title_terms: str
    description_terms: str


class View:
    def __init__(
        self,
        db: Database,
        catalog: Catalog,
        sketches: vectors.Sketches,
        projects: Collection[str] | None,
        bots: Sequence[str],
        as_of: int | None,
    ) -> None:
        """`projects` of None means all. `as_of` hides the comments stored after that one."""
        self._db = db
        self._sketches = sketches
        self.cards = catalog
        known = db.execute("SELECT pk, name FROM projects ORDER BY name").fetchall()
        self.projects: dict[int, str] = {
            pk: name for pk, name in known if projects is None or name in projects
        }
        self._in_projects = f"project_pk IN ({', '.join(map(str, self.projects))})"
        self.visible: Mask = catalog["kind"] != Kind.GONE.value
        if len(self.projects) < len(known):
            self.visible &= catalog.among("project", list(self.projects))
        if as_of:
            self.visible[as_of + 1 :] = False
        self.as_of = catalog.size - 1 - int(self.visible[::-1].argmax())
        self.human = self.visible & (catalog["kind"] < Kind.TEMPLATE.value)
        if bot_keys := [speaker.pk for name in bots for speaker in self.speakers_called(name)]:
            self.human &= ~catalog.among("person", bot_keys)
        self.remarks: Mask = self.human & (catalog["kind"] == Kind.REMARK.value)
        self.remark_count = int(np.count_nonzero(self.remarks))

    def holding(self, phrases: Iterable[Sequence[str]], *, in_context: bool = False) -> Keys:
        """The remarks whose prose, or whose code, has any of these runs of terms."""
        table = "context_words" if in_context else "prose_words"
        pks = words.matching(self._db, table, words.any_phrase(phrases))
        return pks[self.remarks[pks]]

    def words_near(self, word: str) -> list[str]:
        """From every project: show none before `holding` has found it in a visible one."""
        return words.words_near(self._db, word)

    @cached_property
    def reviews_with_echoes(self) -> set[int]:
        return set(self.cards["review"][self.cards["kind"] == Kind.ECHO.value].tolist())

    def agreement(self, vector: Floats) -> Floats:
        self._sketches.catch_up(self._db, self.cards.size)
        return self._sketches.agreement(vector, self.cards.size)

    def vectors(self, pks: Iterable[int]) -> dict[int, Floats]:
        return vectors.load_vectors(self._db, pks)

    def entries(self, pks: Iterable[int]) -> list[Entry]:
        return self._entries(f"comments.pk {ANY_OF}", listed(pks))

    def entries_of_review(self, review_pk: int) -> list[Entry]:
        """What people wrote in a review, in order."""
        return self._entries("comments.review_pk = ?", review_pk)

    def _entries(self, condition: str, parameter: object) -> list[Entry]:
        rows = self._db.execute(
            f"""SELECT comments.pk, comments.review_pk, id, name, review, url, author,
                       review_author, created_at, reply_to, has_source_id, kind, substance, terms,
                       context, quotes
                {records.FROM_COMMENTS} JOIN remarks ON comment_pk = comments.pk
                WHERE {condition} ORDER BY comments.pk""",
            parameter,
        )
        rows.row_factory = None
        return [Entry(*row) for row in rows if self.human[row[0]]]

    def comment(self, pk: int) -> Comment:
        return records.comments_at(self._db, [pk])[pk]

    def comments_named(self, name: str) -> dict[int, Comment]:
        """By id, by an id that gave way in a merge, or by link."""
        found = records.comments_with_id(self._db, name)
        if not found and links.host_of(name):
            condition = "key = ? AND url = ?"
            found = records.comments_where(self._db, condition, links.link_key(name), name)
        return {pk: comment for pk, comment in found.items() if self.visible[pk]}

    def _speakers(self, condition: str, *parameters: object) -> list[Speaker]:
        query = f"SELECT pk, handle, name FROM people WHERE {self._in_projects} AND ({condition})"
        return [Speaker(*row) for row in self._db.execute(query, *parameters)]

    @cached_property
    def speakers(self) -> list[Speaker]:
        return self._speakers("1")

    def speakers_called(self, name: str) -> list[Speaker]:
        """By handle or full name, with the same person as other sources name them."""
        key = person_key(name)
        # SQLite folds the case of ASCII only, so it narrows by what of the name is ASCII.
        part = max("".join(c if c.isascii() else " " for c in key).split(), key=len, default="")
        found = [
            speaker
            for speaker in self._speakers("instr(lower(handle || ' ' || name), ?)", part)
            if key in (person_key(speaker.handle), person_key(speaker.name))
        ]
        full_names = listed(speaker.name for speaker in found if " " in speaker.name)
        return list(dict.fromkeys(found + self._speakers(f"handle {ANY_OF}", full_names)))

    def full_names_in(self, text: str) -> list[str]:
        found = self._speakers(
            """(instr(name, ' ') AND instr(lower(?1), lower(name)))
               OR (instr(handle, ' ') AND instr(lower(?1), lower(handle)))""",
            text,
        )
        return sorted(
            {speaker.name if " " in speaker.name else speaker.handle for speaker in found}
        )

    def paths_like(self, text: str, *, whole_parts: bool) -> list[int]:
        part = "/" + text.removeprefix("./").strip("/") + "/" if whole_parts else text
        return self._db.column(
            f"""SELECT pk FROM paths WHERE {self._in_projects}
                AND instr(lower('/' || path || '/'), lower(?))""",
            part,
        )

    def projects_called(self, name: str) -> list[int]:
        exact = [pk for pk, known in self.projects.items() if known.casefold() == name.casefold()]
        return exact or [
            pk for pk, known in self.projects.items() if links.names_project(known, name)
        ]

    def reviews_called(self, name: str) -> list[ChangeEntry]:
        if links.host_of(name):
            return self._changes("key = ?", links.link_key(name))
        project, names = links.review_names(name)
        found = self._changes(f"review {ANY_OF}", listed(names))
        return [entry for entry in found if links.names_project(entry.change.project, project)]

    def changes_holding(self, query: str) -> list[ChangeEntry]:
        """The latest changes whose title or description matches an FTS5 query."""
        return self._changes(
            f"""reviews.pk IN (SELECT reviews.pk FROM change_words(?) AS found
                    CROSS JOIN reviews ON reviews.pk = found.rowid
                    WHERE {self._in_projects} AND review_url IS NOT NULL
                    ORDER BY review_closed_at DESC LIMIT {_MOST_CHANGES})""",
            query,
        )

    def _changes(self, condition: str, parameter: object) -> list[ChangeEntry]:
        rows = self._db.execute(
            f"""SELECT reviews.pk, name AS project, review, review_title AS title,
                       review_url AS url, review_state AS state, review_closed_at AS closed_at,
                       change_words.title AS title_terms, description
                FROM reviews JOIN projects ON projects.pk = project_pk
                LEFT JOIN change_words ON change_words.rowid = reviews.pk
                WHERE +{self._in_projects} AND {condition}""",
            parameter,
        )
        return [
            ChangeEntry(
                row["pk"], Change(**row), row["title_terms"] or "", row["description"] or ""
            )
            for row in rows
        ]

    def title_terms(self, review_pks: Iterable[int]) -> dict[int, str]:
        """With a space at each end."""
        pks = list(review_pks)
        rows = self._db.execute(
            f"SELECT rowid, title FROM change_words WHERE rowid {ANY_OF}", listed(pks)
        )
        return dict.fromkeys(pks, "") | {pk: f" {title} " for pk, title in rows}

    def last_seen(self, handle: str, within: Mask) -> date | None:
        keys = [speaker.pk for speaker in self.speakers_called(handle)]
        return self.span(within & self.cards.among("person", keys))[1]

    def in_projects(self, names: Iterable[str]) -> Mask:
        keys = [pk for name in names for pk in self.projects_called(name)]
        return self.visible & self.cards.among("project", keys)

    def span(self, which: Mask | Keys) -> tuple[date | None, date | None]:
        """The first and the last day among these comments."""
        days = self.cards["day"][which]
        days = days[days != UNDATED]
        if not len(days):
            return None, None
        return date.fromordinal(int(days.min())), date.fromordinal(int(days.max()))

    def project_names(self, which: Mask | Keys) -> list[str]:
        counts = np.bincount(self.cards["project"][which])
        return [name for pk, name in self.projects.items() if pk < len(counts) and counts[pk]]

    def synced_at(self, projects: Collection[str]) -> datetime | None:
        """When the stalest of these projects' sources last synced."""
        query = f"SELECT min(last_success) FROM sources WHERE project COLLATE NOCASE {ANY_OF}"
        moment = self._db.value(query, listed(projects))
        return datetime.fromisoformat(moment) if moment else None
