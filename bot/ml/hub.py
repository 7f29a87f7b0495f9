"""Downloads from the Hugging Face hub with this machine's certificates and proxy variables."""

import functools
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub
from huggingface_hub.errors import RemoteEntryNotFoundError, RepositoryNotFoundError

from bot import network
from bot.errors import PrecedentError

_BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


def download(name: str, choices: Sequence[str], revision: str | None) -> Path:
    """Fetches the first of these files that the model has into the hub's cache."""
    if huggingface_hub.is_offline_mode():
        raise PrecedentError("it is not in the cache, and HF_HUB_OFFLINE is set")
    _install_client()
    for file in choices:
        try:
            return Path(huggingface_hub.hf_hub_download(name, file, revision=revision))
        except RemoteEntryNotFoundError:
            continue
        except RepositoryNotFoundError:
            raise PrecedentError(
                "the hub has no such model, or it needs HF_TOKEN, "
                "set in the same place as any HF_ENDPOINT and proxy"
            ) from None
    raise FileNotFoundError(f"it has no {' or '.join(choices)}")


@functools.cache
def _install_client() -> None:
    """Sets the hub's client only once, since that closes the connections of other downloads."""
    huggingface_hub.set_client_factory(_make_client)


def _make_client() -> httpx2.Client:
    client = network.http_client(_HubClient)
    client.follow_redirects = True
    return client


class _HubClient(httpx2.Client):
    """Fails at the first sign of trouble.

    The hub's client would retry its own kinds of error for minutes, but not a PrecedentError.
    """

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            response = super().send(request, **options)
        except httpx2.TransportError as error:
            raise PrecedentError(network.describe_failure(str(error.request.url), error)) from None
        is_blocked = response.status_code == HTTPStatus.FORBIDDEN
        if response.is_server_error or response.status_code in _BUSY or is_blocked:
            response.close()
            raise PrecedentError(f"{response.url.host} answered {response.status_code}")
        return response
