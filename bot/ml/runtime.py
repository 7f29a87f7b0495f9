"""Runs transformers on the CPU. Only this module imports the runtime, with its telemetry off."""

import atexit
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TypeVar

import numpy as np

from bot.ml.arrays import Floats, Keys

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8
_MAX_CHARACTERS = 1500


class _ExitGuard:
    """Keeps daemon threads out of the runtime while Python exits, which would abort the process."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._calls = 0
        self._is_exiting = False

    @contextmanager
    def call(self) -> Iterator[None]:
        """Surrounds a call into the runtime. Once Python exits, a daemon thread stops here."""
        with self._changed:
            while self._is_exiting and threading.current_thread().daemon:
                self._changed.wait()
            self._calls += 1
        try:
            yield
        finally:
            with self._changed:
                self._calls -= 1
                self._changed.notify_all()

    def close(self) -> None:
        """Waits for the calls that are under way."""
        with self._changed:
            self._is_exiting = True
            self._changed.wait_for(lambda: self._calls == 0)


_guard = _ExitGuard()
atexit.register(_guard.close)


class OnnxSession:
    """One loaded transformer. Threads may run it side by side."""

    def __init__(self, model: Path | bytes, *, is_optimized: bool = False) -> None:
        """Loads a graph. The runtime rewrites it for speed, unless it `is_optimized` already."""
        with _guard.call():
            onnxruntime = _import_runtime()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1  # `on_each_core` uses the others.
        if is_optimized:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        with _guard.call():
            self._session = onnxruntime.InferenceSession(
                model, options, providers=["CPUExecutionProvider"]
            )
        self._inputs = [node.name for node in self._session.get_inputs()]

    def run(self, ids: Keys, mask: Keys, type_ids: Keys, **others: Floats) -> Floats:
        """Returns the model's first output. Each argument has a row of tokens for each text."""
        offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": type_ids, **others}
        with _guard.call():
            outputs = self._session.run(None, {name: offered[name] for name in self._inputs})
        return np.asarray(outputs[0], np.float32)


def on_each_core(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Gives each core an item of its own, which is quicker than sharing one call among them."""
    if len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS), "model") as pool:
        return list(pool.map(work, items))


def _import_runtime() -> ModuleType:
    """Imports the runtime late, so that commands that need no model do not wait for it."""
    # The runtime reports to its maker as it starts, and only this variable prevents that.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    runtime: ModuleType = onnxruntime
    return runtime


class Tokenizer:
    """Cuts text into a model's tokens. It drops the tokens past a limit, and never pads."""

    def __init__(self, file: Path, max_tokens: int) -> None:
        # Imported here: commands that need no model should not wait for it.
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(str(file))
        tokenizer.truncation = tokenizers.Truncation(max_tokens)
        tokenizer.padding = None
        self._tokenizer = tokenizer.compile()

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Returns the token ids of each text."""
        encodings = self._tokenizer.encode_batch([_clip(text) for text in texts])
        return [list(encoding.ids) for encoding in encodings]

    def encode_pair(self, first: str, second: str) -> tuple[list[int], list[int]]:
        """Returns the token ids of two joined texts, and for each token which text it is from."""
        encoding = self._tokenizer.encode((_clip(first), _clip(second)))
        return list(encoding.ids), list(encoding.type_ids)


def _clip(text: str) -> str:
    """Shortens the text, and replaces lone surrogates, which the tokenizer refuses."""
    return text[:_MAX_CHARACTERS].encode(errors="replace").decode()
