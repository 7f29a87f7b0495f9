"""Converts a model from safetensors to ONNX once, and keeps the result in a cache folder."""

import hashlib
import os
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

from bot.errors import PrecedentError
from bot.ml.runtime import OnnxSession

_BUILDER = Path(__file__).with_name("graph.py")


def open_converted(weights: Path, *others: Path) -> OnnxSession:
    """Loads a model's cached graph. One that is missing or damaged is built anew.

    The other files are its config.json and any adapter.
    """
    cached = _cache_folder() / f"{_cache_key(weights, *others)}.onnx"
    with suppress(Exception):  # The runtime's errors have no common class.
        return OnnxSession(cached, is_optimized=True)
    graph = _build(weights, *others)
    try:
        _write_atomically(cached, graph)
    except OSError:
        return OnnxSession(graph, is_optimized=True)
    return OnnxSession(cached, is_optimized=True)


def _cache_folder() -> Path:
    # Path.expanduser would raise for an account that has no home.
    home_cache = os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(os.environ.get("XDG_CACHE_HOME") or home_cache) / "precedent"


def _cache_key(weights: Path, *others: Path) -> str:
    """Returns a name that changes with the model's files and with the builder."""
    status = weights.stat()
    digest = hashlib.sha256(os.fsencode(weights.resolve()))
    digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
    for file in (*others, _BUILDER):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def _build(*files: Path) -> bytes:
    """Runs the builder in a process of its own, whose memory is all given back."""
    # -P keeps the builder's neighbours from hiding modules of the same name.
    command = [sys.executable, "-P", str(_BUILDER), *map(str, files)]
    ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if ended.returncode != 0:
        lines = ended.stderr.decode(errors="replace").strip().splitlines()
        if not lines:
            raise PrecedentError(f"its conversion ended with status {ended.returncode}")
        raise PrecedentError(lines[-1].removeprefix("ValueError: "))
    return ended.stdout


def _write_atomically(path: Path, content: bytes) -> None:
    """Writes under a name of its own and renames, so that no process reads half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
