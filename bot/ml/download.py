"""Finds a model's files in a folder, in the Hugging Face cache, or on the hub."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bot.errors import PrecedentError
from bot.redaction import without_credentials

ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx")

_HUB_DEFAULTS = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Xet needs further hosts, and tries them for five minutes where a firewall blocks them.
    "HF_HUB_DISABLE_XET": "1",
    # Downloads run in the background, where a bar would be drawn over other output.
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}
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
    if folder.is_dir():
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

    from bot.ml import hub

    return hub.download(name, choices, revision)
