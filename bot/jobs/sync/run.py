"""Stores what one repository's forge serves. It removes a comment only on proof that it is gone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bot import links
from bot.errors import PrecedentError
from bot.forges.base import Forge, Page
from bot.jobs.ingest import Report
from bot.jobs.sync.groups import Member
from bot.jobs.sync.guides import fetch_guides, is_trusted
from bot.knowledge.following.provenance import MISSES_UNTIL_HIDDEN, MISSES_UNTIL_LEFT_TO_SWEEP
from bot.knowledge.following.repositories import StoredRepository
from bot.knowledge.session import Session
from bot.knowledge.store.writer import Batch
from bot.models import Comment, Review, SetAsideReview

# In a group, only a repository with this many comments shows a progress of its own.
_COMMENTS_WORTH_A_BAR = 1000
# A review that fails costs seconds of retries, so the rest wait for the next sync.
_MOST_FAILED_CHECKS = 20
_MOST_WARNINGS = 20
_SWEPT_IN_ONE_TURN = 50


class InterruptedSyncError(PrecedentError):
    """The repository was forgotten, moved or reset while its sync ran, so the sync stopped."""


class Run:
    """Reads one repository, and stores each page together with the cursor."""

    def __init__(
        self, session: Session, forge: Forge, repository: StoredRepository, member: Member | None
    ) -> None:
        self._session = session
        self._member = member
        self._forge = forge
        self._repository = repository
        self._provenance = session.provenance(repository)
        self._progress = forge.api.progress
        self._report = Report(repository.address)
        self._set_aside = {links.link_key(review.url): review for review in repository.set_aside}

    def fetch(self) -> Report:
        """Stores what changed, and then reads again each review that is in doubt.

        Of a group's member, the first sync reads only the last months.
        """
        has_news = False
        if self._may_have_changed():
            self._forge.cursor.has_caught_up = False
            for page in self._forge.pages(self._provenance.knows_review):
                self._store_listed(page)
                has_news = has_news or bool(page.records)
        self._check_doubtful_reviews()
        self._update_guides(has_news)
        cursor = self._forge.cursor
        was_full, cursor.is_full = cursor.is_full, False
        cursor.has_caught_up = True
        cursor.was_archived = self._is_archived
        with self._transaction():
            self._session.repositories.note_success(self._repository)
            if was_full:
                self._provenance.note_full_sync()
        self._warn_of_set_aside()
        return self._report

    def fetch_history(self, is_time_up: Callable[[], bool]) -> Report:
        """Stores some older history. The next `fetch` tries again what it sets aside."""
        earlier = set(self._set_aside)
        bound = self._repository.bound
        for page in self._forge.history_pages(self._provenance.knows_review, bound):
            self._store_listed(page)
            if is_time_up():
                break
        self._store_listed(Page())  # The cursor has moved since the last page.
        if self._set_aside.keys() - earlier:
            self._warn_of_set_aside()
        return self._report

    def sweep(self, is_time_up: Callable[[], bool]) -> Report:
        """Reads whole some of the reviews whose turn has come, to find what was deleted."""
        self._check(self._provenance.due_reviews(_SWEPT_IN_ONE_TURN), is_time_up)
        return self._report

    @property
    def _is_archived(self) -> bool:
        return self._member is not None and self._member.repository.is_archived

    def _may_have_changed(self) -> bool:
        """Tells whether the forge must be asked, or its group's listing has said enough."""
        if not self._member or self._repository.last_error or not self._forge.has_caught_up():
            return True
        if self._is_archived:
            return not self._forge.cursor.was_archived
        return not self._member.is_unchanged

    def _update_guides(self, has_news: bool) -> None:
        """Checks the written guides. A group's member is spared that while it shows no change."""
        active_at = self._member.repository.active_at if self._member else None
        if self._member and not has_news and is_trusted(self._forge, active_at):
            return
        project = self._session.repositories.project_of(self._repository)
        update = fetch_guides(self._forge, self._session.guides.synced_paths(project), active_at)
        self._forge.cursor.guides = update.cursor
        with self._transaction():
            self._report.guides += update.store(self._session, self._repository)

    def _store_listed(self, page: Page) -> None:
        with self._transaction() as batch:
            self._provenance.note_activity(page.active)
            pks = self._store(batch, page)
            for url, prefix in page.complete:
                self._provenance.note_missing(self._left_out(page, pks, url, prefix))

    def _check_doubtful_reviews(self) -> None:
        """Checks each review that was active, has a missing comment, or is set aside."""
        doubtful = self._provenance.doubtful_reviews()
        if not doubtful and not self._set_aside:
            return
        with self._transaction() as batch:
            for key, review in list(self._set_aside.items()):
                if batch.exclusions.bars_review(self._in_project(Review(review_url=review.url))):
                    del self._set_aside[key]
        urls = [url for url in doubtful if links.link_key(url) not in self._set_aside]
        self._check(urls + [review.url for review in self._set_aside.values()])

    def _check(self, urls: list[str], is_time_up: Callable[[], bool] = lambda: False) -> None:
        """Reads each review whole, and removes the comments that it no longer has."""
        failures = 0
        for url in urls:
            page = self._forge.read_review(url, self._provenance.supplied_in(url).values())
            with self._transaction() as batch:
                # One that fails again goes to the end, so that all get their turn.
                self._set_aside.pop(links.link_key(url), None)
                pks = self._store(batch, page)
                if page.invisible:
                    self._note_invisible(batch, url)
                elif not page.unreadable:
                    batch.remove(self._left_out(page, pks, url, ""), reason="deleted")
                self._provenance.note_check(url, was_read=page.invisible == set(page.unreadable))
                del batch.outcomes["unchanged"]  # They were counted when they were listed.
            failures += bool(page.unreadable.keys() - page.invisible)
            if failures == _MOST_FAILED_CHECKS or is_time_up():
                return

    def _note_invisible(self, batch: Batch, url: str) -> None:
        """Hides a review that stays out of sight. That is no proof of deletion, so it is kept."""
        misses = self._provenance.note_miss(url)
        if misses >= MISSES_UNTIL_HIDDEN:
            batch.hide_review(links.link_key(url))
        if misses >= MISSES_UNTIL_LEFT_TO_SWEEP:
            self._set_aside.pop(links.link_key(url), None)

    @contextmanager
    def _transaction(self) -> Iterator[Batch]:
        """Checks that the repository is as this run left it, and ends by storing the cursor."""
        with self._session.storing(is_live=True) as batch:
            self._check_repository()
            yield batch
            self._session.repositories.update(
                self._repository,
                cursor=self._forge.cursor.model_dump_json(),
                read_from=self._forge.cursor.read_from,
                set_aside=list(self._set_aside.values()),
            )
        self._report.outcomes += batch.outcomes
        count = self._report.outcomes.total()
        if not self._member or count >= _COMMENTS_WORTH_A_BAR:
            self._progress.step(f"Syncing {self._repository.project}: comments", count)

    def _check_repository(self) -> None:
        ours = self._repository
        row = self._session.repositories.at(ours.address)
        if not row or row.pk != ours.pk or not row.is_followed:
            raise InterruptedSyncError(
                f"{ours.address}: The sync stopped, because it is no longer followed there."
            )
        if (row.cursor, row.project) != (ours.cursor, ours.project):
            raise InterruptedSyncError(
                f"{ours.address}: The sync stopped, because something was let in again "
                "meanwhile. The next sync starts over."
            )

    def _store(self, batch: Batch, page: Page) -> set[int]:
        """Stores a page, and returns the keys of its comments."""
        pks = set()
        for record in page.records:
            earlier = page.earlier_bodies.get(record.id, []) if isinstance(record, Comment) else []
            if pk := batch.add(self._in_project(record), earlier_bodies=earlier):
                pks.add(pk)
        self._provenance.note_supplied(pks, {record.review_key() for record in page.records})
        for comment in page.hidden:
            self._remove_moderated(batch, comment)
        for url, reason in page.unreadable.items():
            self._set_aside[links.link_key(url)] = SetAsideReview(url=url, reason=reason)
        return pks

    def _remove_moderated(self, batch: Batch, comment: Comment) -> None:
        """Stores and then removes it, which also finds a mailed copy and keeps later ones out."""
        outcomes = batch.outcomes.copy()
        pk = batch.add(self._in_project(comment))
        was_stored = pk is not None and batch.outcomes["new"] == outcomes["new"]
        if pk:
            batch.remove([pk], reason="deleted")
        outcomes["removed" if was_stored else "kept out"] += 1
        batch.outcomes = outcomes

    def _in_project(self, record: Review) -> Review:
        record.project = self._repository.project
        return record.fill_location()

    def _left_out(self, page: Page, pks: set[int], url: str, prefix: str) -> list[int]:
        """Returns a review's stored comments with this id prefix that the page does not have."""
        # A comment that the store kept out has no key in `pks`, and is not gone for all that.
        served = {record.id for record in page.records if isinstance(record, Comment)}
        left_out = []
        for pk, comment_id in self._provenance.supplied_in(url).items():
            if comment_id.startswith(prefix) and pk not in pks and comment_id not in served:
                left_out.append(pk)
        return left_out

    def _warn_of_set_aside(self) -> None:
        reviews = list(self._set_aside.values())
        for review in reviews[:_MOST_WARNINGS]:
            self._progress.warn(f"Set aside {review.url} until the next sync: {review.reason}")
        if len(reviews) > _MOST_WARNINGS:
            self._progress.warn(f"Set aside {len(reviews) - _MOST_WARNINGS:,} more reviews.")
