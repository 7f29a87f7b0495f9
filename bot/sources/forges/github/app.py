"""Signs in as a GitHub App, whose key buys a token for one owner that lasts an hour."""

import time
from pathlib import Path

import httpx2
from pydantic import BaseModel, TypeAdapter

from bot.errors import PrecedentError
from bot.models import UtcDatetime
from bot.settings import Settings
from bot.sources.forges.http import Api, Credentials, RequestError

SETTING = "GITHUB_APP_ID (with GITHUB_APP_KEY)"

_RENEW_SECONDS_EARLY = 300
# GitHub takes a signature that lasts ten minutes at most, and advises dating it back for drift.
_SIGNED_FROM, _SIGNED_UNTIL = -60, 480


class _Installation(BaseModel):
    id: int


class _Grant(BaseModel):
    token: str
    expires_at: UtcDatetime


# Each token with the time at which it is renewed. They are kept in memory alone.
_tokens: dict[str, tuple[str, float]] = {}
_TOKENS = TypeAdapter(dict[str, tuple[str, float]])


def dump_tokens() -> str:
    """Returns the present tokens for the next process, since ETags hold only for one token."""
    return _TOKENS.dump_json(_tokens).decode()


def load_tokens(dumped: str) -> None:
    """Takes over the tokens of an earlier process."""
    _tokens.update(_TOKENS.validate_json(dumped.strip() or "{}"))


class App:
    """Supplies the token of a GitHub App's installation on one organisation or user."""

    def __init__(self, owner: str, settings: Settings) -> None:
        if not settings.github_app_id or not settings.github_app_key:
            raise PrecedentError("A GitHub App needs both GITHUB_APP_ID and GITHUB_APP_KEY.")
        self._owner = owner
        self._id = settings.github_app_id
        self._key = settings.github_app_key.get_secret_value()
        self._root = settings.github_api_url
        self._name = f"{self._root} {self._id} {owner.casefold()}"

    def credentials(self, api: Api) -> Credentials | None:
        """Returns a token that is valid for some minutes yet, or None if it is not installed."""
        token, renew_at = _tokens.get(self._name, ("", 0))
        if time.time() >= renew_at:
            signer = Api(self._root, self._signature())
            signer.wait, signer.progress = api.wait, api.progress
            try:
                token = self._renew(signer)
            except RequestError as error:
                # As a RequestError it would pass for the repository's own 404.
                raise PrecedentError(f"The GitHub App cannot sign in. {error}") from None
            finally:
                signer.close()
        if not token:
            return None
        return Credentials(SETTING, f"Bearer {token}", (token,))

    def discard_token(self) -> None:
        """Drops a token that GitHub has refused, so that the next request gets a new one."""
        _tokens.pop(self._name, None)

    def _renew(self, signer: Api) -> str:
        reply = self._find_installation(signer)
        if reply is None:
            return ""
        installation = signer.parse(reply.content, _Installation)
        reply = signer.post(f"/app/installations/{installation.id}/access_tokens")
        grant = signer.parse(reply.content, _Grant)
        lifetime = (grant.expires_at - signer.now).total_seconds()
        _tokens[self._name] = (grant.token, time.time() + lifetime - _RENEW_SECONDS_EARLY)
        return grant.token

    def _find_installation(self, signer: Api) -> httpx2.Response | None:
        on_organisation = signer.get_if_found(f"/orgs/{self._owner}/installation")
        return on_organisation or signer.get_if_found(f"/users/{self._owner}/installation")

    def _signature(self) -> Credentials:
        import jwt  # Imported here, because few installations need its cryptography.

        now = int(time.time())
        claims = {"iss": self._id, "iat": now + _SIGNED_FROM, "exp": now + _SIGNED_UNTIL}
        try:
            signed = jwt.encode(claims, self._pem(), algorithm="RS256")
        except (jwt.PyJWTError, OSError, ValueError, TypeError, AttributeError, RuntimeError):
            # The cause is not quoted, because it may hold the key.
            raise PrecedentError(
                "GITHUB_APP_KEY is neither the app's private key nor the path of its .pem file."
            ) from None
        return Credentials(SETTING, f"Bearer {signed}", (signed,))

    def _pem(self) -> str:
        if "-----BEGIN" in self._key:
            return self._key.replace("\\n", "\n")
        return Path(self._key).expanduser().read_text(encoding="utf-8-sig")
