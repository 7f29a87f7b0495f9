"""Finds a model's files in a folder, in the Hugging Face cache, or on the hub.

The network libraries are imported only where they are needed: they load slower than a model does.
"""

import functools
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any

from bot.errors import PrecedentError
from bot.redaction import without_credentials
from bot.settings import DEFAULT_MODEL, DEFAULT_RERANKER

ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx")

_HUB_DEFAULTS = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Xet needs further hosts, and tries them for five minutes where a firewall blocks them.
    "HF_HUB_DISABLE_XET": "1",
    # Downloads run in the background, where a bar would be drawn over other output.
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}
_REFUSALS = (HTTPStatus.FORBIDDEN, HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_LONGEST_CAUSE = 400


class ModelUnavailableError(PrecedentError):
    """A model cannot be fetched or loaded."""


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turns any failure inside the block into a ModelUnavailableError of one line."""
    try:
        yield
    except Exception as error:  # The hub and the runtime raise many unrelated types.
        message = f"The model {name} cannot be loaded: {describe(error)}"
        raise ModelUnavailableError(message) from error


def describe(error: Exception) -> str:
    """Returns the first line of an error, without the password of any address in it."""
    text = str(error).strip() or type(error).__name__
    return without_credentials(text.splitlines()[0])[:_LONGEST_CAUSE]


def find_file(name: str, choices: Sequence[str], revision: str | None = None) -> Path:
    """Returns the first of these files that the model has. `name` is a folder or a hub name."""
    folder = Path(name).expanduser()
    # A checkout that somebody else wrote may have a folder of the default model's name.
    if folder.is_dir() and name not in (DEFAULT_MODEL, DEFAULT_RERANKER):
        return _from_folder(folder, choices)
    if name.startswith(("/", ".", "~")):
        raise FileNotFoundError("there is no such folder")
    return _from_hub(name, choices, revision)


def _from_folder(folder: Path, choices: Sequence[str]) -> Path:
    """Looks for each file where the hub has it, and at the top of the folder."""
    for choice in choices:
        for path in (folder / choice, folder / Path(choice).name):
            if path.is_file():
                return path
    names = " or ".join(Path(choice).name for choice in choices)
    raise FileNotFoundError(f"the folder holds no {names}")


def _from_hub(name: str, choices: Sequence[str], revision: str | None) -> Path:
    """Downloads a file, unless one of the choices is cached: that needs no network."""
    # The hub's client reads these as it is imported.
    for variable, value in _HUB_DEFAULTS.items():
        os.environ.setdefault(variable, value)
    import huggingface_hub.constants

    # Loading the client's own search of its cache takes longer than loading the model.
    cache = Path(huggingface_hub.constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    if revision and (cache / "snapshots" / revision / choices[0]).is_file():
        return cache / "snapshots" / revision / choices[0]

    from huggingface_hub.utils.logging import set_verbosity

    set_verbosity(logging.ERROR)
    for file in choices:
        cached = huggingface_hub.try_to_load_from_cache(name, file, revision=revision)
        if isinstance(cached, str):
            return Path(cached)

    return _download(name, choices, revision)


def _download(name: str, choices: Sequence[str], revision: str | None) -> Path:
    """Fetches the first of these files that the model has into the hub's cache."""
    import huggingface_hub
    from huggingface_hub.errors import RemoteEntryNotFoundError, RepositoryNotFoundError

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
    import httpx2
    import huggingface_hub

    from bot import network

    class HubClient(httpx2.Client):
        """Fails at once. The hub would retry its own kinds of error for minutes, but not ours."""

        def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
            try:
                response = super().send(request, **options)
            except httpx2.TransportError as error:
                cause = network.describe_failure(str(error.request.url), error)
                raise PrecedentError(cause) from None
            if response.is_server_error or response.status_code in _REFUSALS:
                response.close()
                raise PrecedentError(f"{response.url.host} answered {response.status_code}")
            return response

    def make_client() -> httpx2.Client:
        client = network.http_client(HubClient)
        client.follow_redirects = True
        return client

    huggingface_hub.set_client_factory(make_client)
