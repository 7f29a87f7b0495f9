"""GitLab: the discussions on a project's merge requests."""

import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import lru_cache
from typing import Self
from urllib.parse import quote

from pydantic import BaseModel

from bot.models import Comment, Moment, Review
from bot.settings import Settings
from bot.sources.forges.base import (
    CONTEXT_LINES,
    OVERLAP,
    Cursor,
    Forge,
    Page,
    Repository,
    as_hunk,
    path_under,
)
from bot.sources.forges.http import Api, RefusedError, bearer
from bot.sources.forges.paging import Dated, Item, Listing, by_rising_time, moment, timestamp

_TOKEN_ACCOUNT = re.compile(r"(?:project|group)_\d+_bot")
# A note touches its merge request at most once a minute, so a later one may not show.
_TOUCH_THROTTLE = timedelta(seconds=61)


class _User(BaseModel):
    username: str
    name: str | None = None
    bot: bool = False


class _Project(BaseModel):
    id: int
    path_with_namespace: str
    visibility: str = "private"
    merge_requests_access_level: str = "enabled"


class _MergeRequest(Dated):
    iid: int
    web_url: str
    title: str
    description: str | None = None
    author: _User | None = None
    state: str
    merged_at: Moment | None = None
    closed_at: Moment | None = None
    user_notes_count: int | None = None


class _Lines(BaseModel):
    new_line: int | None = None
    old_line: int | None = None


class _Range(BaseModel):
    start: _Lines | None = None


class _Position(_Lines):
    base_sha: str | None = None
    head_sha: str | None = None
    new_path: str | None = None
    old_path: str | None = None
    line_range: _Range | None = None


class _Note(Dated):
    body: str | None = None
    author: _User | None = None
    created_at: Moment
    system: bool = False
    internal: bool | None = None
    confidential: bool | None = None
    position: _Position | None = None


class _Discussion(Item):
    notes: list[_Note]


class GitLab(Forge):
    def __init__(self, site: str, name: str, api: Api) -> None:
        super().__init__(site, name, api)
        self._path = f"/projects/{quote(name, safe='')}"
        self._file = lru_cache(maxsize=32)(self._fetch_file)

    @classmethod
    def at(cls, url: str, settings: Settings) -> Self | None:
        site = settings.gitlab_url.removesuffix("/api/v4")
        name = re.split(r"/-/|/merge_requests\b|[?#]", path_under(url, site) or "")[0]
        if "/" not in name:
            return None
        api = Api(f"{site}/api/v4", bearer(settings.gitlab_token), "GITLAB_TOKEN")
        return cls(site, name.removesuffix(".git"), api)

    def describe(self) -> Repository:
        project = self.api.parse(self.api.get(self._path).content, _Project)
        self._path = f"/projects/{project.id}"
        is_open = (
            project.visibility == "public" and project.merge_requests_access_level == "enabled"
        )
        name = project.path_with_namespace
        return Repository(f"{self._site}/{name}", name, not is_open)

    def pages(self, cursor: Cursor, knows_review: Callable[[str], bool]) -> Iterator[Page]:
        listing = Listing(
            self.api,
            f"{self._path}/merge_requests",
            list[_MergeRequest],
            state="all",
            order_by="updated_at",
            sort="asc",
        )
        settled = self.api.now - OVERLAP
        read: dict[str, str] = cursor.setdefault("read", {})
        for requests in by_rising_time(listing, "updated_after", moment(cursor.get("since"))):
            for request in requests:
                state = f"{timestamp(request.updated_at)} {request.user_notes_count}"
                if read.get(str(request.iid)) == state:
                    continue
                is_quiet = self.api.now > request.updated_at + _TOUCH_THROTTLE
                page = self._page(request)
                if is_quiet and request.updated_at >= settled:
                    read[str(request.iid)] = state
                cursor["since"] = timestamp(min(request.updated_at, settled))
                yield page
        cursor["since"] = timestamp(settled)
        cursor["read"] = {iid: state for iid, state in read.items() if state >= cursor["since"]}

    def _page(self, request: _MergeRequest) -> Page:
        ended = {"merged": request.merged_at, "closed": request.closed_at}
        review = Review.model_validate(
            {
                "review": f"!{request.iid}",
                "review_url": request.web_url,
                "review_title": request.title,
                "review_author": request.author.username if request.author else None,
                "review_state": request.state if request.state in ended else "open",
                "review_closed_at": ended.get(request.state),
                "review_description": request.description or None,
            }
        )
        page = Page([review], complete=[(request.web_url, "")])
        if request.user_notes_count == 0:
            return page
        path = f"{self._path}/merge_requests/{request.iid}/discussions"
        for discussion in Listing(self.api, path, list[_Discussion]).everything():
            notes = [
                note
                for note in discussion.notes
                if (note.body or "").strip()
                and not (note.system or note.internal or note.confidential)
            ]
            page.records += [self._comment(request, note, notes[0]) for note in notes]
        return page

    def _comment(self, request: _MergeRequest, note: _Note, first: _Note) -> Comment:
        author = note.author
        comment = Comment(
            id=f"n{note.id}",
            review_url=request.web_url,
            author=author.username if author else None,
            author_name=author.name if author else None,
            is_bot=bool(author and (author.bot or _TOKEN_ACCOUNT.match(author.username))),
            created_at=note.created_at,
            updated_at=note.updated_at,
            reply_to=None if note is first else f"n{first.id}",
            body=note.body or "",
            url=f"{request.web_url}#note_{note.id}",
        )
        if at := note.position:
            is_removed = at.new_line is None and at.old_line is not None
            path, commit = (at.old_path, at.base_sha) if is_removed else (at.new_path, at.head_sha)
            last = at.old_line if is_removed else at.new_line
            start = (at.line_range and at.line_range.start) or at
            comment.path = path
            comment.line = (start.old_line if is_removed else start.new_line) or last
            if path and commit and last:
                first_line = max(1, min(comment.line or last, last - CONTEXT_LINES))
                comment.code = as_hunk(first_line, self._file(path, commit)[first_line - 1 : last])
        return comment

    def _fetch_file(self, path: str, commit: str) -> list[str]:
        address = f"{self._path}/repository/files/{quote(path, safe='')}/raw"
        try:
            return re.split(r"\r?\n", self.api.get(address, {"ref": commit}).text)
        except RefusedError as error:
            if not error.is_gone and error.status not in (400, 403):
                raise
            return []
