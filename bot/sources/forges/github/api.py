"""Signs in to GitHub, and reads its own ways of refusing a request."""

import re
from typing import Self

import httpx2

from bot.errors import PrecedentError
from bot.settings import Settings
from bot.sources.forges.github.app import App
from bot.sources.forges.http import LONGEST_BACKOFF_SECONDS, Api, Credentials


class GitHubApi(Api):
    """Adds GitHub's apps, its two rate limits and its single sign-on to the shared client."""

    _app: App | None = None

    @classmethod
    def for_owner(cls, owner: str, settings: Settings) -> Self:
        """Returns a client for one owner's repositories. An app is preferred to a token."""
        api = cls(
            settings.github_api_url, Credentials.bearer("GITHUB_TOKEN", settings.github_token)
        )
        if settings.github_app_id or settings.github_app_key:
            api._app = App(owner, settings)
            api.account = owner
            api.has_credentials = True
        return api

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
            credentials = self._app.credentials(self)
            if credentials:
                self._credentials = credentials
            elif self._credentials.header:
                self._app = None  # It is not installed there, so GITHUB_TOKEN serves.
            else:
                raise PrecedentError(
                    f"The GitHub App is not installed on {self.account}. Install it there, or "
                    "set GITHUB_TOKEN as well."
                )
        return self._credentials.header
