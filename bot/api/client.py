"""Sends a command's calls to the team's server."""

import json
import time

import httpx2
from pydantic import ValidationError

from bot import links, network
from bot.api import calls
from bot.api.calls import Call, Failure, Outcome
from bot.errors import PrecedentError
from bot.settings import Settings

# Recurring advice on a large history, or a slow language model, takes longer than most replies.
_TIMEOUT_SECONDS = 300
_LONGEST_WAIT_SECONDS = 60


class TeamServer:
    """The server that PRECEDENT_SERVER names, asked with PRECEDENT_TOKEN."""

    def __init__(self, settings: Settings, *, waits: bool = False) -> None:
        """With `waits`, a call past the person's rate waits for its turn, and does not fail."""
        url, token = settings.precedent_server, settings.precedent_token
        if not url:
            raise PrecedentError("Set PRECEDENT_SERVER to the address that came with your token.")
        if not token:
            raise PrecedentError(
                'Set PRECEDENT_TOKEN. To get one, say "token" to the bot in Slack.'
            )
        is_loopback = links.is_loopback(httpx2.URL(url).host)
        if httpx2.URL(url).scheme != "https" and not is_loopback:
            raise PrecedentError(
                "PRECEDENT_SERVER must begin with https://, or your token could be read on the way."
            )
        self._url = url.removesuffix("/mcp") + calls.PATH
        self._headers = {
            "Authorization": f"Bearer {token.get_secret_value()}",
            "Content-Type": "application/json",
        }
        self._waits = waits
        self._client = network.http_client(is_direct=is_loopback)

    def close(self) -> None:
        """Closes the connection."""
        self._client.close()

    def run(self, call: Call) -> Outcome:
        """Returns what the server answers, or raises its error."""
        response = self._post(call)
        wait = response.headers.get("Retry-After", "")
        if self._waits and response.status_code == 429 and wait.isdecimal():
            time.sleep(min(int(wait), _LONGEST_WAIT_SECONDS))
            response = self._post(call)
        try:
            if not response.is_success:
                raise Failure.model_validate_json(response.content).as_error()
            outcome = Outcome.model_validate_json(response.content)
        except ValidationError:
            raise PrecedentError(
                f"{response.url.host} answered with status {response.status_code}, and not as "
                "Precedent does. Check PRECEDENT_SERVER, and that the server is running."
            ) from None
        outcome.answer.highlights = outcome.highlights
        return outcome

    def _post(self, call: Call) -> httpx2.Response:
        # An argument in another encoding holds surrogates, which become "?" as they do on a file.
        body = json.dumps(call.model_dump(), ensure_ascii=False).encode(errors="replace")
        try:
            return self._client.post(
                self._url, content=body, headers=self._headers, timeout=_TIMEOUT_SECONDS
            )
        except httpx2.HTTPError as error:
            raise PrecedentError(network.describe_failure(self._url, error)) from None
