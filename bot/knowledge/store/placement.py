"""Decides which project a record goes into, so that restrictions and forgetting follow the review.

A record names a project, but its review may be known under another: it is stored there, it was
stored there until it was forgotten, or its link lies under a known repository. The record goes
where the fewest may read it, and stays out if any of those projects is forgotten.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from bot import links
from bot.identity import digest, fold
from bot.knowledge.access.addresses import Addresses, is_named_by, repository_key
from bot.knowledge.access.moves import reviews_with_key
from bot.knowledge.access.projects import Project, Projects
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.file.rows import FROM_COMMENTS
from bot.knowledge.store.exclusions import Exclusions, page_digest
from bot.models import Review


@dataclass
class Destination:
    """The project that a record goes into, and where stored rows of its review must move."""

    project: Project
    moves: dict[int, Project]


class Placement:
    """Places the records of one transaction."""

    def __init__(self, db: Database, exclusions: Exclusions, *, is_live: bool = False) -> None:
        """`is_live` says that the records come from their own repository's forge just now."""
        self.projects = Projects(db)
        self.addresses = Addresses(db)
        self._db = db
        self._exclusions = exclusions
        self._is_live = is_live
        self._has_former_projects = bool(db.value("SELECT 1 FROM former_projects"))
        self._pages: defaultdict[int, set[str]] = defaultdict(set)

    def named_project(self, record: Review) -> Project:
        """Returns the project that a record names."""
        key = repository_key(_link_key(record)) if self.projects.patterns else None
        return self.projects.get(record.project or "", key)

    def private_project(self, record: Review) -> Project:
        """Returns the project of the repository that a record calls private."""
        key = _link_key(record)
        if owner := self.addresses.project_of(key):
            return self.projects.get(owner)
        named = self.projects.get(
            _repository_in(record) or record.project or "", repository_key(key)
        )
        if not self.addresses.is_of_a_repository(named.pk):
            return named
        # That is a namesake on another server, whose sync would say that it is public.
        return self.projects.get(f"{links.host_of(record.any_link()) or 'private'}/{named.name}")

    def destination_of(self, record: Review, wanted: str | None = None) -> Destination | None:
        """Returns where the record belongs, or None if that project is forgotten.

        `wanted` is the operator's project for it, which counts if it is not open.
        """
        named = self.named_project(record)
        rows = reviews_with_key(self._db, record.review_key())
        holders = {row.pk: self.projects.get(row.project) for row in rows}
        is_held = named in holders.values()
        owner = self.addresses.project_of(_link_key(record))
        # Phabricator's links name no repository, so only a sync tells whose a review is.
        followed = [self.projects.get(owner)] if owner else [named] * self._is_live
        claims = self._former_projects(record, named, is_held, has_owner=bool(owner))
        claims += self._closed_projects(wanted, None if owner else record)
        if not record.review_url:
            claims += self._holders_without_link(record, named, holders, is_held)
            holders = {}
        for project in [named, *holders.values(), *followed, *claims]:
            if self._exclusions.bars_project(project.name):
                return None
        # A review is placed as if it were shown, so that it can return to the same readers.
        was_hidden = any(each.has_hidden_reviews for each in [named, *holders.values(), *claims])
        is_hidden = record.private == "review" or (was_hidden and not self._is_live)
        shown = self.projects.shown
        named = shown(named)
        held = {pk: shown(each) for pk, each in holders.items()}
        closed = [each for each in map(shown, claims) if not each.is_open]
        home = _choose(named, list(held.values()), followed, closed)
        limited = [project for project in [*closed, named] if project.channels]
        stated = self._closed_projects(wanted, None)
        is_own = named in followed or is_named_by(named.name, _link_key(record))
        if home.is_hidden and limited and not stated:
            # The hidden repository may turn public, and the channels may not see its reviews.
            home, is_hidden = limited[0], is_hidden or not self._is_live
        elif stated or is_own:
            # What is meant for some readers never goes to others. Its review then lies in both.
            meant = shown(stated[0]) if stated else named
            home = home if home.is_within(meant) else meant
        place = self.projects.hidden_reviews_of if is_hidden else shown
        places = {pk: place(home if home.is_within(each) else each) for pk, each in held.items()}
        moves = {pk: project for pk, project in places.items() if project != holders[pk]}
        return Destination(place(home), moves)

    def _closed_projects(self, wanted: str | None, record: Review | None) -> list[Project]:
        """Returns the operator's project and the one that a record's link names, unless open."""
        projects = [self.projects.get(wanted)] if wanted else []
        if record and (name := _repository_in(record)):
            projects.append(self.projects.get(name, repository_key(_link_key(record))))
        return [project for project in projects if not project.is_open]

    def _former_projects(
        self, record: Review, named: Project, is_held: bool, *, has_owner: bool
    ) -> list[Project]:
        if not self._has_former_projects:
            return []
        keys = [page_digest(record.any_link())]
        if record.review_url:
            keys += self.addresses.spellings_of(record.review_key())
        elif not record.review and not is_held:
            keys.append(digest(record.review_key()))
        if not has_owner and _repository_in(record):
            keys += [repository_key(_link_key(record)), links.host_of(record.any_link()) or ""]
        query = f"SELECT project FROM former_projects WHERE key {ANY_OF}"
        found = [self.projects.get(name) for name in self._db.column(query, json_list(keys))]
        if not self._is_live:
            return found
        # A repository that had the address before this one has no claim to its reviews.
        is_anothers = self.addresses.is_of_a_repository
        return [project for project in found if project == named or not is_anothers(project.pk)]

    def _holders_without_link(
        self, record: Review, named: Project, holders: dict[int, Project], is_held: bool
    ) -> list[Project]:
        """Returns the closed projects that have a review which has only a name or a title.

        A number repeats across projects, so it counts only beside a comment from the same page.
        A title counts alone, unless the record's own project has a review of that title too.
        """
        title_counts = not record.review and not is_held
        found = []
        for pk, project in holders.items():
            if project.is_open or project == named:
                continue
            if title_counts or page_digest(record.any_link()) in self._pages_of(pk):
                found.append(project)
        return found

    def _pages_of(self, review_pk: int) -> set[str]:
        if not self._pages[review_pk]:
            urls = self._db.column("SELECT url FROM comments WHERE review_pk = ?", review_pk)
            self._pages[review_pk].update(map(page_digest, urls))
        return self._pages[review_pk]


def _link_key(record: Review) -> str:
    return links.link_key(record.review_url or record.any_link())


def _repository_in(record: Review) -> str | None:
    link = links.review_in(record.review_url or "")
    return link.repository if link else None


def _choose(
    named: Project, holders: list[Project], followed: list[Project], closed: list[Project]
) -> Project:
    """Prefers the fewest readers, then the followed repository, then where the review is."""
    home = named
    if named not in holders:
        home = [*holders, *followed, *closed, named][0]
    for project in followed:
        if project.is_within(home):
            home = project
    for project in [*holders, *closed, named]:
        if project.is_narrower_than(home):
            home = project
    return home


def remember_projects(
    db: Database, review_pks: Collection[int], project: str | None = None
) -> None:
    """Notes the project of reviews that are about to be deleted. Titles are kept as hashes."""
    rows = db.execute(
        f"""SELECT reviews.key, review, review_url, name FROM reviews
            JOIN projects ON projects.pk = project_pk WHERE reviews.pk {ANY_OF}""",
        json_list(review_pks),
    )
    addresses = Addresses(db)
    former = set()
    for key, review, review_url, holder in rows.fetchall():
        # A repository's address stands for its reviews, until another repository takes it.
        if review_url and fold(addresses.project_of(key) or "") != fold(project or holder):
            former |= {(key, holder), (key, project or holder)}
            if project and is_named_by(project, key):
                former.add((repository_key(key), project))
        elif not review_url and not review:
            former |= {(digest(key), holder), (digest(key), project or holder)}
    rows = db.execute(
        f"SELECT url, name {FROM_COMMENTS} WHERE review_url IS NULL AND review_pk {ANY_OF}",
        json_list(review_pks),
    )
    former.update((page_digest(url), holder) for url, holder in rows)
    db.execute_many("INSERT OR IGNORE INTO former_projects (key, project) VALUES (?, ?)", former)
