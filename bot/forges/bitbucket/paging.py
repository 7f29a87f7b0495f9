"""Pages through Bitbucket Cloud's lists."""

from typing import Generic

import httpx2
from pydantic import BaseModel

from bot.forges.http import Api, RequestError
from bot.forges.paging import LARGEST_PAGE, Listed, Listing


class _Page(BaseModel, Generic[Listed]):
    values: list[Listed]
    next: str | None = None


class Pages(Listing[Listed, str]):
    """Takes each page's name from the link to it, which is itself never followed."""

    def __init__(self, api: Api, path: str, item: type[Listed], /, **query: str) -> None:
        super().__init__(api)
        self._path = path
        self._shape: type[_Page[Listed]] = _Page[item]  # type: ignore[valid-type]
        self._query = {"pagelen": str(LARGEST_PAGE)} | query

    def _fetch(self, place: str | None, query: dict[str, str]) -> tuple[list[Listed], str | None]:
        paging = {"page": place} if place else {}
        page = self._api.get_json(self._path, self._shape, self._query | paging)
        following = httpx2.URL(page.next).params.get("page") if page.next else None
        if page.next and not following:
            raise RequestError(f"{self._api.host} did not name its next page.")
        return page.values, following
