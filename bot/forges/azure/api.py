"""Talks to an organisation on Azure DevOps, or to a collection on its server."""

import base64
from typing import Generic

import httpx2
from pydantic import BaseModel

from bot.forges.http import Api, Query, RequestError, Shape, SignIn
from bot.forges.kind import Server
from bot.forges.paging import LARGEST_PAGE, Listed, Listing

_VERSION, _OLDEST_VERSION = "7.1", "5.0"  # Every server since 2019 has the older one.
_SIGN_IN_PAGE = (203, 302)


class _List(BaseModel, Generic[Shape]):
    value: list[Shape]


class AzureApi(Api):
    """Names the API's version in each request, and takes a sign-in page for a refusal."""

    def __init__(self, server: Server) -> None:
        token = server.credentials["token"]
        sign_in = SignIn(token.setting)
        if secret := token.read():
            encoded = base64.b64encode(f":{secret}".encode()).decode()
            sign_in = SignIn(token.setting, f"Basic {encoded}", (encoded, secret))
        super().__init__(server.url, sign_in)
        self._version = _VERSION

    def get(
        self,
        path: str,
        query: Query | None = None,
        *,
        fail_fast: bool = False,
        anonymous: bool = False,
        etag: str | None = None,
    ) -> httpx2.Response:
        """Asks again in the older version, if the server refuses the newer one."""
        versioned = {**(query or {}), "api-version": self._version}
        try:
            return super().get(path, versioned, fail_fast=fail_fast, anonymous=anonymous, etag=etag)
        except RequestError as error:
            if error.status in _SIGN_IN_PAGE:
                raise RequestError(self._explain_status(401), 401) from None
            # In any language, that refusal quotes the version.
            if error.status != 400 or self._version != _VERSION or _VERSION not in str(error):
                raise
        self._version = _OLDEST_VERSION
        return self.get(path, query, fail_fast=fail_fast, anonymous=anonymous, etag=etag)


def get_list(api: Api, path: str, item: type[Shape], query: Query | None = None) -> list[Shape]:
    """Returns a list that comes whole."""
    return api.get_json(path, _List[item], query).value  # type: ignore[valid-type]


class Pages(Listing[Listed, str]):
    """Pages by offset. No reply says that more follows, so it asks for one more than it takes."""

    def __init__(self, api: Api, path: str, item: type[Listed], query: dict[str, str]) -> None:
        super().__init__(api)
        self._path, self._item, self._query = path, item, query

    def _fetch(self, place: str | None, query: dict[str, str]) -> tuple[list[Listed], str | None]:
        skip = int(place or 0)
        paging = {"$top": str(LARGEST_PAGE + 1), "$skip": str(skip)}
        items = get_list(self._api, self._path, self._item, self._query | paging)
        return items[:LARGEST_PAGE], str(skip + LARGEST_PAGE) if items[LARGEST_PAGE:] else None
