"""Pages through Bitbucket Data Center's lists."""

from typing import Generic

from pydantic import AliasChoices, AliasPath, Field

from bot.forges.http import Api
from bot.forges.paging import LARGEST_PAGE, Listed, Listing
from bot.forges.payloads import CamelCase


def _here_or_in_a_folder(name: str) -> AliasChoices:
    return AliasChoices(name, AliasPath("children", name))


class _Page(CamelCase, Generic[Listed]):
    values: list[Listed] = Field(validation_alias=_here_or_in_a_folder("values"))
    is_last: bool = Field(validation_alias=_here_or_in_a_folder("isLastPage"))
    next: int | None = Field(default=None, validation_alias=_here_or_in_a_folder("nextPageStart"))


class Pages(Listing[Listed, str]):
    """Starts each page where the last one says."""

    def __init__(self, api: Api, path: str, item: type[Listed], /, **query: str) -> None:
        super().__init__(api)
        self._path = path
        self._shape: type[_Page[Listed]] = _Page[item]  # type: ignore[valid-type]
        self._query = {"limit": str(LARGEST_PAGE)} | query

    def _fetch(self, place: str | None, query: dict[str, str]) -> tuple[list[Listed], str | None]:
        page = self._api.get_json(self._path, self._shape, self._query | {"start": place or "0"})
        following = page.next or int(place or 0) + len(page.values)
        return page.values, None if page.is_last else str(following)
