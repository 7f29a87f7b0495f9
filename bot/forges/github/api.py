"""Signs in to GitHub with a token or as an app, and reads its own ways of refusing a request."""

import re
import time
from pathlib import Path

import httpx2
from pydantic import BaseModel

from bot.errors import PrecedentError
from bot.forges.github.payloads import User
from bot.forges.http import LONGEST_BACKOFF_SECONDS, Api, RequestError, SignIn
from bot.forges.kind import Server
from bot.forges.payloads import Item
from bot.models import UtcDatetime

ENTERPRISE_PATH = "/api/v3"

# A server refuses a version that it does not know, and many Enterprise Servers have only the first.
_LATEST_VERSION, _FIRST_VERSION = "2026-03-10", "2022-11-28"
_RENEW_SECONDS_EARLY = 300
# GitHub takes a signature that lasts ten minutes at most, and advises dating it back for drift.
_SIGNED_FROM, _SIGNED_UNTIL = -60, 480


class _Grant(BaseModel):
    token: str
    expires_at: UtcDatetime


# Each token with the time at which it is renewed. They are kept in memory alone.
_tokens: dict[str, tuple[str, float]] = {}


class _App:
    """Supplies the token of a GitHub App's installation on one organisation or user."""

    def __init__(self, server: Server, owner: str) -> None:
        app_id, key = server.credentials["app_id"], server.credentials["app_key"]
        self._id, self._key = app_id.read(), key.read() or ""
        if not self._id or not self._key:
            raise PrecedentError(f"A GitHub App needs both {app_id.setting} and {key.setting}.")
        self.setting = f"{app_id.setting} (with {key.setting})"
        self._key_setting = key.setting
        self._owner = owner
        self._root = server.url
        self._name = f"{self._root} {self._id} {owner.casefold()}"

    def sign_in(self, api: Api) -> SignIn | None:
        """Returns a token that is valid for some minutes yet, or None if it is not installed."""
        token, renew_at = _tokens.get(self._name, ("", 0))
        if time.time() >= renew_at:
            signer = Api(self._root, self._signature())
            signer.wait, signer.progress, signer.headers = api.wait, api.progress, api.headers
            try:
                token = self._renew(signer)
            except RequestError as error:
                # As a RequestError it would pass for the repository's own 404.
                raise PrecedentError(f"The GitHub App cannot sign in. {error}") from None
            finally:
                signer.close()
        if not token:
            return None
        return SignIn(self.setting, f"Bearer {token}", (token,))

    def discard_token(self) -> None:
        """Drops a token that GitHub has refused, so that the next request gets a new one."""
        _tokens.pop(self._name, None)

    def _renew(self, signer: Api) -> str:
        reply = self._find_installation(signer)
        if reply is None:
            return ""
        installation = signer.parse(reply.content, Item)
        reply = signer.post(f"/app/installations/{installation.id}/access_tokens")
        grant = signer.parse(reply.content, _Grant)
        lifetime = (grant.expires_at - signer.now).total_seconds()
        _tokens[self._name] = (grant.token, time.time() + lifetime - _RENEW_SECONDS_EARLY)
        return grant.token

    def _find_installation(self, signer: Api) -> httpx2.Response | None:
        on_organisation = signer.get_if_found(f"/orgs/{self._owner}/installation")
        return on_organisation or signer.get_if_found(f"/users/{self._owner}/installation")

    def _signature(self) -> SignIn:
        import jwt  # Imported here, because few installations need its cryptography.

        now = int(time.time())
        claims = {"iss": self._id, "iat": now + _SIGNED_FROM, "exp": now + _SIGNED_UNTIL}
        try:
            signed = jwt.encode(claims, self._pem(), algorithm="RS256")
        except (jwt.PyJWTError, OSError, ValueError, TypeError, AttributeError, RuntimeError):
            # The cause is not quoted, because it may hold the key.
            raise PrecedentError(
                f"{self._key_setting} is neither the app's private key nor the path of its .pem "
                "file."
            ) from None
        return SignIn(self.setting, f"Bearer {signed}", (signed,))

    def _pem(self) -> str:
        if "-----BEGIN" in self._key:
            return self._key.replace("\\n", "\n")
        return Path(self._key).expanduser().read_text(encoding="utf-8-sig")


class GitHubApi(Api):
    """Adds GitHub's apps, its two rate limits and its single sign-on to the shared client."""

    def __init__(self, server: Server, owner: str) -> None:
        """Prepares for one owner's repositories. An app is preferred to a token."""
        self._token = server.credentials["token"]
        self._app = None
        has_app = server.credentials["app_id"].read() or server.credentials["app_key"].read()
        if has_app and owner == "*" and not self._token.read():
            raise PrecedentError(
                "A GitHub App signs in for one owner at a time. Name each, as in 'acme/*', or set "
                f"{self._token.setting} as well."
            )
        if has_app and owner != "*":
            self._app = _App(server, owner)
            super().__init__(server.url, SignIn(self._app.setting))
            self.account, self.has_credentials = owner, True
        else:
            super().__init__(server.url, SignIn.bearer(self._token))
        is_hosted = self.host.startswith("api.") and not server.url.endswith(ENTERPRISE_PATH)
        self.headers["X-GitHub-Api-Version"] = _LATEST_VERSION if is_hosted else _FIRST_VERSION
        self.headers["Accept"] = "application/vnd.github+json"

    @property
    def is_app(self) -> bool:
        """Tells whether it signs in as an app. That is certain only after a request."""
        return self._app is not None

    def rate_limit_seconds(self, reply: httpx2.Response, waits: int) -> float | None:
        """Follows GitHub's order: Retry-After, the hourly allowance, then the secondary limit."""
        if reply.status_code in (403, 429) and "retry-after" not in reply.headers:
            reset = reply.headers.get("x-ratelimit-reset", "")
            if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
                return max(0, int(reset) - self.now.timestamp()) + 1
            if "secondary rate limit" in reply.text.lower():
                return float(min(LONGEST_BACKOFF_SECONDS, 60 * 2**waits))
        return super().rate_limit_seconds(reply, waits)

    def explain(self, reply: httpx2.Response) -> str:
        """Adds the link at which a token is authorised for single sign-on, if GitHub sent one."""
        explanation = super().explain(reply)
        link = re.search(r"url=(https?://\S{1,500})", reply.headers.get("x-github-sso", ""))
        if link:
            explanation += f" Authorise the token for single sign-on: {self.redact(link[1])}"
        return explanation

    def _can_renew(self) -> bool:
        if self._app:
            self._app.discard_token()
        return self._app is not None

    def _authorization(self) -> str | None:
        if self._app:
            as_app = self._app.sign_in(self)
            self._sign_in = as_app or SignIn.bearer(self._token)
            if not self._sign_in.header:
                raise PrecedentError(
                    f"The GitHub App is not installed on {self.account}. Install it there, or "
                    f"set {self._token.setting} as well."
                )
            if not as_app:
                self._app = None
        return self._sign_in.header


def own_login(api: Api) -> str | None:
    """Returns who is signed in. An app's token belongs to no person."""
    if not api.has_credentials:
        return None
    try:
        return api.get_json("/user", User).login
    except RequestError as error:
        if error.status != 403:
            raise
        return None
