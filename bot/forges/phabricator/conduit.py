"""Calls Conduit, which takes its token in the body and reports errors with status 200."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from bot.forges.http import Api, RequestError, Shape, SignIn
from bot.forges.kind import Credential

REFUSED = 400
_STATUS_OF = {
    "ERR-INVALID-AUTH": 401,
    "ERR-INVALID-SESSION": 401,
    "ERR-INVALID-OBJECT-PHID": 404,
    "ERR_NOT_FOUND": 404,
}


class _Reply(BaseModel):
    result: Any
    error_code: str | None = None
    error_info: str | None = None


class _Cursor(BaseModel):
    after: int | str | None = None


class _Found(BaseModel):
    data: list[dict[str, Any]]
    cursor: _Cursor


class Conduit(Api):
    """Adds Conduit's methods to the shared client. The token is sent in no header."""

    def __init__(self, root: str, token: Credential) -> None:
        secret = token.read()
        super().__init__(root, SignIn(token.setting, secrets=(secret,) if secret else ()))
        self._session = {"token": secret} if secret else {}

    def call(self, method: str, shape: type[Shape], **parameters: object) -> Shape:
        """Returns a method's result in this shape, or raises RequestError."""
        form = {"params": json.dumps(parameters | {"__conduit__": self._session}), "output": "json"}
        reply = self.parse(self.post(f"/api/{method}", form=form).content, _Reply)
        if reply.error_code in _STATUS_OF:
            raise self.refusal(_STATUS_OF[reply.error_code])  # Its own words repeat the token.
        if reply.error_code:
            reason = self.redact(f"{reply.error_code}: {reply.error_info}")[:200]
            raise RequestError(f'{self.host} refused {method}. It says: "{reason}"', REFUSED)
        # PHP writes an empty map as an empty list.
        return self.parse(json.dumps({} if reply.result == [] else reply.result).encode(), shape)

    def search(
        self, method: str, shape: type[list[Shape]], after: object = None, **parameters: object
    ) -> Iterator[Shape]:
        """Yields what is found after the item with that id, with its `fields` beside its id."""
        while True:
            found = self.call(method, _Found, **parameters | ({"after": after} if after else {}))
            items = [dict(item.get("fields") or {}) | item for item in found.data]
            yield from self.parse(json.dumps(items).encode(), shape)
            if found.cursor.after in (None, after):
                return
            after = found.cursor.after

    def refusal(self, status: int) -> RequestError:
        """Returns the error that another forge would answer with this status."""
        return RequestError(self._explain_status(status), status)
