"""Walks a GitHub repository: pull requests, inline comments, discussion and review summaries."""

import re
import time
from collections.abc import Callable, Collection, Generator, Iterator
from datetime import datetime
from typing import Self
from urllib.parse import urlsplit

from bot.errors import PrecedentError
from bot.settings import Settings
from bot.sources.forges.base import (
    OVERLAP,
    Forge,
    Page,
    Repository,
    forge_key,
    repository_id,
    review_number,
)
from bot.sources.forges.github.api import GitHubApi
from bot.sources.forges.github.cursor import (
    CommentCursor,
    Description,
    GitHubCursor,
    NumberWalk,
    PullWalk,
)
from bot.sources.forges.github.drafts import Drafts
from bot.sources.forges.github.marks import HEAD_SIZE, Mark, read_mark
from bot.sources.forges.github.models import (
    DISCUSSION,
    INLINE,
    SUMMARY,
    PullComment,
    PullRequest,
    Repo,
    ReviewSummary,
)
from bot.sources.forges.http import Api, RequestError
from bot.sources.forges.paging import (
    LARGEST_PAGE,
    MARGIN,
    EmptyPageError,
    Listing,
    iter_updated_since,
)

_PUBLIC_SITE = "https://github.com"
_ENTERPRISE_PATH = "/api/v3"
_TOO_DEEP = 422
_REVIEWS_PER_PAGE = 10
_LISTED_UNDER = {INLINE: "pulls", DISCUSSION: "issues"}
_PULLS = "pulls"
_LISTS = [_PULLS, INLINE, DISCUSSION]


class GitHub(Forge):
    """Reads one repository on GitHub or GitHub Enterprise."""

    cursor: GitHubCursor

    def __init__(self, site: str, name: str, api: Api) -> None:
        super().__init__(site, name, api)
        self.cursor = GitHubCursor()
        self._drafts = Drafts(api, self._summaries_of)
        self._description: Description | None = None
        self._newest_read: dict[str, datetime] = {}  # In each list, by this sync.

    @classmethod
    def sites(cls, settings: Settings) -> list[str]:
        """Derives the web address from the API's. An API on loopback is a proxy for github.com."""
        api = urlsplit(settings.github_api_url)
        sites = []
        if api.hostname in ("127.0.0.1", "localhost", "::1"):
            sites.append(_PUBLIC_SITE)
        if api.path.endswith(_ENTERPRISE_PATH):
            sites.append(f"{api.scheme}://{api.netloc}")
            sites.append(settings.github_api_url.removesuffix(_ENTERPRISE_PATH))
        elif api.netloc.startswith("api."):
            sites.append(f"{api.scheme}://{api.netloc.removeprefix('api.')}")
        return sites or [_PUBLIC_SITE]

    @classmethod
    def at(cls, site: str, path: str, settings: Settings) -> Self | None:
        """Takes the first two parts of the path as owner and name."""
        name = re.match(r"[\w.-]+/[\w.-]+", path, re.ASCII)
        if not name:
            return None
        api = GitHubApi.for_owner(name[0].partition("/")[0], settings)
        return cls(site, name[0].removesuffix(".git"), api)

    def describe(self) -> Repository:
        """Asks for the repository by name, which GitHub redirects after a rename."""
        known = self._description or self.cursor.description
        reply = self.api.get(self._path, etag=known.etag if known else None)
        if known is None or reply.status_code != 304:
            repo = self.api.parse(reply.content, Repo)
            known = Description(repo=repo, etag=reply.headers.get("etag"))
        self._description = known
        if not known.repo.has_pull_requests:
            raise PrecedentError("Pull requests are turned off in this repository.")
        return to_repository(self.site, known.repo)

    def find(self, repository_id: str) -> Repository | None:
        """Asks for a repository by id, at the address that GitHub's own redirects use."""
        return self._find(f"/repositories/{forge_key(repository_id)}")

    def find_by_name(self, name: str) -> Repository | None:
        """Asks for a repository by a name that it has or had."""
        return self._find(f"/repos/{name}")

    def pages(self, knows_review: Callable[[str], bool]) -> Iterator[Page]:
        """Yields the pull requests, their comments and their summaries, if any have changed."""
        if self._until:
            yield from self._read_lists(_LISTS, knows_review)
            return
        cursor = self.cursor
        cursor.description = self._description
        cursor.is_first_pass |= cursor.pulls is None and not cursor.marks
        # A word in the discussion moves its pull request too, so a group saves that request.
        watched = [_PULLS, INLINE] if self.is_in_group else _LISTS
        marks = self._read_marks(watched, {})
        if all(_is_same(marks.get(name), cursor.marks.get(name)) for name in watched):
            cursor.marks |= marks
            return
        marks = self._read_marks([name for name in _LISTS if name not in watched], marks)
        unchanged = [name for name in watched if _is_same(marks.get(name), cursor.marks.get(name))]
        cursor.marks = {}
        if _PULLS in marks:
            cursor.active_at = marks[_PULLS].newest
        if not all(mark.is_older_than(self.api.now - MARGIN) for mark in marks.values()):
            time.sleep(1)  # Times are whole seconds: a second change within one would not show.
        due = [name for name in _LISTS if self._is_due(name, marks.get(name))]
        if _PULLS not in due:
            due = [name for name in due if name not in unchanged]
        if _PULLS in due and DISCUSSION not in due + watched:
            due.append(DISCUSSION)  # No later pass would notice if its mark were wrong.
        yield from self._read_lists(due, knows_review)
        if all(self._has_read(name, marks.get(name)) for name in due):
            cursor.marks = marks
        cursor.is_first_pass = False

    def _cursor_at(self, since: datetime | None) -> GitHubCursor:
        place = CommentCursor(since=since, has_caught_up=since is not None)
        return GitHubCursor(
            is_first_pass=True, pulls=since, inline=place, discussion=place.model_copy(deep=True)
        )

    def _next_stretch(self, bound: datetime | None) -> datetime | None:
        mark = self.cursor.marks.get(_PULLS)
        if mark and mark.size < HEAD_SIZE:
            return bound  # So few pull requests are not worth two passes.
        return super()._next_stretch(bound)

    def _place(self, kind: str) -> CommentCursor:
        return self.cursor.inline if kind == INLINE else self.cursor.discussion

    def _read_marks(self, names: list[str], known: dict[str, Mark]) -> dict[str, Mark]:
        """Returns the known marks, and those of these lists that can be had."""
        marks = dict(known)
        for name in names:
            earlier = self.cursor.marks.get(name)
            if name == _PULLS:
                mark = read_mark(self.api, f"{self._path}/pulls", earlier, state="all")
            else:
                # The mark must show all that the cursor has yet to read, and all that is to come.
                starts = [self._place(name).since]
                if _PULLS in marks:
                    starts.append(marks[_PULLS].newest)
                since = min((start - OVERLAP for start in starts if start), default=None)
                mark = read_mark(self.api, self._comments_path(name), earlier, since)
            if mark:
                marks[name] = mark
        return marks

    def _is_due(self, name: str, mark: Mark | None) -> bool:
        """Tells whether a list may hold something beyond its cursor."""
        if name == _PULLS:
            is_interrupted, since = self.cursor.walk is not None, self.cursor.pulls
        else:
            is_interrupted, since = self._place(name).walk is not None, self._place(name).since
        return is_interrupted or mark is None or not mark.is_older_than(since)

    def _has_read(self, name: str, mark: Mark | None) -> bool:
        """Tells whether this sync came as far as the mark. A list may be empty by mistake."""
        if mark is None or mark.newest is None:
            return mark is not None
        return name in self._newest_read and self._newest_read[name] >= mark.newest

    def _note_read(self, name: str, moment: datetime) -> None:
        self._newest_read[name] = max(moment, self._newest_read.get(name, moment))

    def _is_in_stretch(self, moment: datetime) -> bool:
        return self._until is None or moment <= self._until

    def _read_lists(self, names: list[str], knows_review: Callable[[str], bool]) -> Iterator[Page]:
        if _PULLS in names:
            is_first_pass = self.cursor.pulls is None and self._until is None
            pages = yield from self._pull_pages()
            if is_first_pass and pages > 1:
                # A pull request that was edited meanwhile has moved to a page already read.
                yield from self._pull_pages()
        for kind in (INLINE, DISCUSSION):
            if kind in names:
                yield from self._comment_pages(kind, self._place(kind), knows_review)
        # Last, because they cost a request for each pull request.
        yield from self._summary_pages()

    def _read_review(self, page: Page, number: int, stored_ids: Collection[str]) -> None:
        pull = self._pull(number)
        self._check_not_renamed(pull.html_url)
        page.records.append(pull.to_review())
        for kind, count in ((INLINE, pull.review_comments), (DISCUSSION, pull.comments)):
            items = self._comments_of(kind, number)
            self._add_comments(page, kind, items)
            if count and not items and any(key.startswith(kind) for key in stored_ids):
                raise EmptyPageError(self.api)
        if self._add_summaries(page, number):
            return
        # No count vouches for an empty list of summaries, so ask for the stored ones themselves.
        for key in stored_ids:
            path = f"{self._path}/pulls/{number}/reviews/{key.removeprefix(SUMMARY)}"
            if key.startswith(SUMMARY) and self.api.get_if_found(path):
                raise EmptyPageError(self.api)

    @property
    def _path(self) -> str:
        return f"/repos/{self.name}"

    def _link(self, number: int) -> str:
        return f"{self.site}/{self.name}/pull/{number}"

    def _find(self, path: str) -> Repository | None:
        reply = self.api.get_if_found(path)
        if reply is None:
            return None
        return to_repository(self.site, self.api.parse(reply.content, Repo))

    def _comments_path(self, kind: str) -> str:
        return f"{self._path}/{_LISTED_UNDER[kind]}/comments"

    def _pull(self, number: int) -> PullRequest:
        return self.api.get_json(f"{self._path}/pulls/{number}", PullRequest)

    def _pulls_by(self, order: str) -> Listing[PullRequest]:
        path = f"{self._path}/pulls"
        return Listing(self.api, path, list[PullRequest], state="all", sort=order, direction="desc")

    def _highest_number(self) -> int:
        newest, _ = self._pulls_by("created").page(0)
        if not newest:
            raise EmptyPageError(self.api)
        return newest[0].number

    def _comments_of(self, kind: str, number: int) -> list[PullComment]:
        path = f"{self._path}/{_LISTED_UNDER[kind]}/{number}/comments"
        return Listing(self.api, path, list[PullComment]).read_all()

    def _summaries_of(self, number: int) -> list[ReviewSummary]:
        path = f"{self._path}/pulls/{number}/reviews"
        return Listing(self.api, path, list[ReviewSummary]).read_all()

    def _pull_pages(self) -> Generator[Page, None, int]:
        """Yields changed pull requests, and returns how many pages of the list lie behind it.

        They come newest first: an edit then moves one up, and pushes none out of sight.
        """
        cursor = self.cursor
        walk = cursor.walk or PullWalk(began=self.api.now - OVERLAP)
        listing = self._pulls_by("updated")
        listing.confirms_empty = self._until is not None
        pages = 1
        while walk.offset is not None:
            if walk.offset:
                pages += 1
            try:
                pulls, next_offset = listing.page(walk.offset)
            except RequestError as error:
                if error.status != _TOO_DEEP:
                    raise
                cursor.walk = walk
                yield from self._pull_pages_by_number(walk)
                break
            if not pulls and not walk.offset:
                return 0
            cursor.walk = walk
            if not pulls:
                # The next sync steps back a page, in case the list has really become shorter.
                walk.offset = max(0, walk.offset - LARGEST_PAGE)
                yield Page()
                raise EmptyPageError(self.api)
            changed = _updated_since(pulls, cursor.pulls)
            walk.offset = next_offset if len(changed) == len(pulls) else None
            self._note_read(_PULLS, pulls[0].updated_at)
            page = Page()
            for pull in changed:
                if self._is_in_stretch(pull.updated_at):
                    self._add_pull(page, pull)
            yield page
        cursor.pulls = walk.began
        cursor.walk = None
        cursor.seen = {number: at for number, at in cursor.seen.items() if at >= walk.began}
        return pages

    def _pull_pages_by_number(self, walk: PullWalk) -> Iterator[Page]:
        self._announce_slow_way("pull requests")
        listed = set(self.cursor.unread)
        for number in range(walk.number or self._highest_number(), 0, -1):
            walk.number = number
            if number in listed:
                continue
            page = Page()
            with self._setting_aside(page, self._link(number)):
                pull = self._pull_unless_issue(number)
                if pull:
                    self._add_pull(page, pull)
            yield page

    def _pull_unless_issue(self, number: int) -> PullRequest | None:
        """Takes a number for an issue's only after two 404s, with the repository there between."""
        for _ in range(2):
            reply = self.api.get_if_found(f"{self._path}/pulls/{number}")
            if reply:
                return self.api.parse(reply.content, PullRequest)
            self.describe()
        return None

    def _add_pull(self, page: Page, pull: PullRequest) -> None:
        """Adds a pull request, and queues its summaries unless this change was queued before."""
        self._check_not_renamed(pull.html_url)
        page.records.append(pull.to_review())
        if self.cursor.seen.get(pull.number) != pull.updated_at:
            self.cursor.unread.append(pull.number)
            self._note_active(page, pull.html_url)
        if pull.updated_at >= self.api.now - 2 * OVERLAP:
            self.cursor.seen[pull.number] = pull.updated_at

    def _note_active(self, page: Page, url: str | None) -> None:
        if url and not self.cursor.is_first_pass:
            page.active.add(url)

    def _comment_pages(
        self, kind: str, place: CommentCursor, knows_review: Callable[[str], bool]
    ) -> Iterator[Page]:
        """Yields changed comments from the repository's list, or by pull request if that fails."""
        if place.walk is None:
            began = self.api.now - OVERLAP
            try:
                yield from self._listed_comment_pages(kind, place, knows_review)
                return
            except RequestError as error:
                if error.status != _TOO_DEEP and not error.is_server_error:
                    raise
            if place.has_caught_up:
                yield from self._recent_comment_pages(kind, place.since)
                return
            place.walk = NumberWalk(began=began, number=self._highest_number())
        self._announce_slow_way("comments")
        for number in range(place.walk.number, 0, -1):
            page = Page()
            with self._setting_aside(page, self._link(number)):
                try:
                    self._add_comments(page, kind, self._comments_of(kind, number))
                except RequestError as error:
                    is_issue = error.is_not_found and not knows_review(self._link(number))
                    if not is_issue:
                        raise
            place.walk.number = number - 1
            yield page
        place.since = place.walk.began
        place.walk = None
        place.has_caught_up = True

    def _listed_comment_pages(
        self, kind: str, place: CommentCursor, knows_review: Callable[[str], bool]
    ) -> Iterator[Page]:
        """Moves the cursor only to comments that it has seen, so an empty page skips nothing."""
        path = self._comments_path(kind)
        listing = Listing(self.api, path, list[PullComment], sort="updated", direction="asc")
        listing.confirms_empty = self._until is not None
        settled = self.api.now - OVERLAP
        for items in iter_updated_since(listing, "since", place.since):
            changed = [item for item in items if place.seen.get(str(item.id)) != item.updated_at]
            changed = [item for item in changed if self._is_in_stretch(item.updated_at)]
            self._note_read(kind, items[-1].updated_at)
            page = Page()
            self._add_comments(page, kind, changed)
            for item in changed:
                if place.recent.get(str(item.id)) != item.updated_at:
                    self._note_active(page, item.review_url)
            for url in {record.review_url for record in page.records}:
                if url and not knows_review(url):
                    with self._setting_aside(page, url):
                        self._add_pull(page, self._pull(review_number(url)))
            since = place.since = min(items[-1].updated_at, settled)
            seen = place.seen | place.recent | {str(item.id): item.updated_at for item in items}
            place.recent = {key: at for key, at in seen.items() if at > settled}
            place.seen = {key: at for key, at in seen.items() if since - MARGIN <= at <= settled}
            yield page
        place.has_caught_up = True

    def _recent_comment_pages(self, kind: str, since: datetime | None) -> Iterator[Page]:
        """Reads the pull requests changed since then. The cursor stays, as edits may be missed."""
        self._announce_slow_way("recent comments")
        listing = self._pulls_by("updated")
        offset: int | None = 0
        while offset is not None:
            pulls, offset = listing.page(offset)
            changed = _updated_since(pulls, since)
            for pull in changed:
                page = Page()
                with self._setting_aside(page, pull.html_url):
                    self._add_comments(page, kind, self._comments_of(kind, pull.number))
                yield page
            if len(changed) < len(pulls):
                return

    def _announce_slow_way(self, what: str) -> None:
        self.api.progress.warn(
            f"{self.address}: GitHub cannot list the {what}, so they are read one pull request "
            "at a time, which is slower."
        )

    def _add_comments(self, page: Page, kind: str, items: list[PullComment]) -> None:
        for item in items:
            comment = item.to_comment(kind)
            if not comment or not comment.review_url or comment.review_url in page.unreadable:
                continue
            self._check_not_renamed(comment.review_url)
            with self._setting_aside(page, comment.review_url):
                if item.is_hidden:
                    page.hidden.append(comment)
                elif not self._drafts.is_draft(item, review_number(comment.review_url)):
                    page.records.append(comment)

    def _summary_pages(self) -> Iterator[Page]:
        unread = self.cursor.unread = sorted(set(self.cursor.unread))
        if unread and any(at >= self.api.now - MARGIN for at in self.cursor.seen.values()):
            time.sleep(1)  # Times are whole seconds: a second change within one would not show.
        while unread:
            page = Page()
            for number in unread[-_REVIEWS_PER_PAGE:]:
                with self._setting_aside(page, self._link(number)):
                    self._add_summaries(page, number)
                    page.complete.append((self._link(number), SUMMARY))
            del unread[-_REVIEWS_PER_PAGE:]
            yield page

    def _add_summaries(self, page: Page, number: int) -> bool:
        """Adds a pull request's summaries, and tells whether GitHub listed any at all."""
        summaries = self._summaries_of(number)
        for summary in summaries:
            comment = summary.to_comment()
            if comment:
                self._check_not_renamed(comment.url)
                page.records.append(comment)
        return bool(summaries)


def to_repository(site: str, repo: Repo) -> Repository:
    """Converts GitHub's description of a repository."""
    return Repository(
        id=repository_id(site, repo.id),
        address=f"{site}/{repo.full_name}",
        name=repo.full_name,
        is_private=repo.private or repo.visibility != "public",
        is_fork=repo.fork,
        is_archived=repo.archived,
        has_reviews=repo.has_pull_requests,
        active_at=repo.pushed_at,
    )


def _is_same(mark: Mark | None, earlier: Mark | None) -> bool:
    return mark is not None and earlier is not None and mark.fingerprint == earlier.fingerprint


def _updated_since(pulls: list[PullRequest], since: datetime | None) -> list[PullRequest]:
    return [pull for pull in pulls if since is None or pull.updated_at >= since]
