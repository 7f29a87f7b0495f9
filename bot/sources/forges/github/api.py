"""Reads GitHub's own ways of refusing a request."""

import re

import httpx

from bot.sources.forges.http import LONGEST_BACKOFF_SECONDS, Api


class GitHubApi(Api):
    """Adds GitHub's two rate limits and its single sign-on to the shared client."""

    def rate_limit_seconds(self, reply: httpx.Response, waits: int) -> float | None:
        """Follows GitHub's order: Retry-After, the hourly allowance, then the secondary limit."""
        if reply.status_code in (403, 429) and "retry-after" not in reply.headers:
            reset = reply.headers.get("x-ratelimit-reset", "")
            if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
                return max(0, int(reset) - self.now.timestamp()) + 1
            if "secondary rate limit" in reply.text.lower():
                return float(min(LONGEST_BACKOFF_SECONDS, 60 * 2**waits))
        return super().rate_limit_seconds(reply, waits)

    def explain(self, reply: httpx.Response) -> str:
        """Adds the link at which a token is authorised for single sign-on, if GitHub sent one."""
        explanation = super().explain(reply)
        link = re.search(r"url=(https?://\S{1,500})", reply.headers.get("x-github-sso", ""))
        if link:
            explanation += f" Authorise the token for single sign-on: {self.redact(link[1])}"
        return explanation
