"""Decides which project a record goes into, so that restrictions and forgetting follow the review.

A record names a project, but its review may be known under another: it is stored there, it was
stored there until it was forgotten, or its link lies under a followed repository. The record goes
where the fewest may read it, and stays out if any of those projects is forgotten.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from bot import links
from bot.identity import digest, fold
from bot.knowledge.access.projects import Project, Projects, Repositories
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.file.rows import FROM_COMMENTS
from bot.knowledge.following.sources import remembered_projects
from bot.knowledge.store.exclusions import Exclusions, page_digest
from bot.models import Review


@dataclass
class Home:
    """The project that a record goes into, and the stored rows of its review that must follow."""

    project: str
    rows_to_move: list[int] = field(default_factory=list)


class Placement:
    """Places the records of one transaction."""

    def __init__(self, db: Database, exclusions: Exclusions) -> None:
        self.projects = Projects(db)
        self.repositories = Repositories(db)
        self.is_live = False  # Whether the records come from their own repository's forge just now.
        self._db = db
        self._exclusions = exclusions
        self._has_former_homes = bool(db.value("SELECT 1 FROM former_homes"))
        self._pages: defaultdict[int, set[str]] = defaultdict(set)

    def home_of(self, record: Review) -> Home | None:
        """Returns where the record belongs, or None if that project is forgotten."""
        named = self.projects.get(record.project or "")
        rows = self._db.execute(
            """SELECT reviews.pk, name FROM reviews JOIN projects ON projects.pk = project_pk
               WHERE key = ? ORDER BY reviews.pk""",
            record.review_key(),
        )
        holders = {pk: self.projects.get(name) for pk, name in rows}
        followed = self._followed_project(record)
        is_held = named in holders.values()
        claims = self._former_homes(record, is_held)
        if self.is_live:
            claims = self._without_other_repositories(claims, named)
        if not record.review_url:
            claims += self._holders_without_link(record, holders, is_held)
            holders = {}
        for project in [named, *holders.values(), *followed, *claims]:
            if self._exclusions.bars_project(project.name):
                return None
        home = _choose(named, list(holders.values()), followed, claims)
        moving = [pk for pk, holder in holders.items() if holder != home and home.is_within(holder)]
        return Home(home.name, moving)

    def _followed_project(self, record: Review) -> list[Project]:
        link = record.review_url or record.any_link()
        name = self.repositories.project_of(links.link_key(link))
        return [self.projects.get(name)] if name else []

    def _former_homes(self, record: Review, is_held: bool) -> list[Project]:
        if not self._has_former_homes:
            return []
        if record.review_url:
            marks = self.repositories.spellings_of(record.review_key())
        else:
            marks = [page_digest(record.any_link())]
            if not record.review and not is_held:
                marks.append(digest(record.review_key()))
        query = f"SELECT project FROM former_homes WHERE mark {ANY_OF}"
        return [self.projects.get(name) for name in self._db.column(query, json_list(marks))]

    def _without_other_repositories(self, claims: list[Project], own: Project) -> list[Project]:
        """Drops the claims of repositories that had the address before this one."""
        others = self._projects_of_repositories - {fold(own.name)}
        return [project for project in claims if fold(project.name) not in others]

    @cached_property
    def _projects_of_repositories(self) -> set[str]:
        return set(map(fold, remembered_projects(self._db).values()))

    def _holders_without_link(
        self, record: Review, holders: dict[int, Project], is_held: bool
    ) -> list[Project]:
        """Returns the restricted projects that hold a review which has only a name or a title.

        A number repeats across projects, so it counts only beside a comment from the same page.
        A title counts alone, unless the record's own project has a review of that title too.
        """
        title_counts = not record.review and not is_held
        found = []
        for pk, project in holders.items():
            if not project.channels or project == self.projects.get(record.project or ""):
                continue
            if title_counts or page_digest(record.any_link()) in self._pages_of(pk):
                found.append(project)
        return found

    def _pages_of(self, review_pk: int) -> set[str]:
        if not self._pages[review_pk]:
            urls = self._db.column("SELECT url FROM comments WHERE review_pk = ?", review_pk)
            self._pages[review_pk].update(map(page_digest, urls))
        return self._pages[review_pk]


def _choose(
    named: Project, holders: list[Project], followed: list[Project], claims: list[Project]
) -> Project:
    """Prefers the fewest readers, then the followed repository, then where the review is."""
    restricted = [project for project in claims if project.channels]
    home = named
    if named not in holders:
        home = [*holders, *followed, *restricted, named][0]
    for project in followed:
        if project.is_within(home):
            home = project
    for project in [*holders, *restricted, named]:
        if project.is_narrower_than(home):
            home = project
    return home


def remember_homes(db: Database, review_pks: Collection[int], project: str | None = None) -> None:
    """Notes the project of reviews that are about to be deleted. Titles are kept as hashes."""
    rows = db.execute(
        f"""SELECT key, review, review_url, name FROM reviews
            JOIN projects ON projects.pk = project_pk WHERE reviews.pk {ANY_OF}""",
        json_list(review_pks),
    )
    repositories = Repositories(db)
    homes = set()
    for key, review, review_url, holder in rows:
        marks = []
        if review_url:
            # A repository's address stands for its reviews, until another repository takes it.
            if fold(repositories.project_of(key) or "") != fold(project or holder):
                marks.append(key)
        elif not review:
            marks.append(digest(key))
        for mark in marks:
            homes.update([(mark, holder), (mark, project or holder)])
    rows = db.execute(
        f"SELECT url, name {FROM_COMMENTS} WHERE review_url IS NULL AND review_pk {ANY_OF}",
        json_list(review_pks),
    )
    homes.update((page_digest(url), holder) for url, holder in rows)
    db.execute_many("INSERT OR IGNORE INTO former_homes (mark, project) VALUES (?, ?)", homes)
