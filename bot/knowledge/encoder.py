"""The sentence model, which turns a text into a vector of its meaning."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bot.errors import PrecedentError
from bot.knowledge.catalog import Floats
from bot.settings import DEFAULT_MODEL

_REVISIONS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}
_WEIGHTS = ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"]
_TOKENS = 128
_CHARACTERS = 1500
_BATCH = 16


class ModelUnavailableError(PrecedentError):
    pass


class Encoder:
    def __init__(self, name: str) -> None:
        """`name` is a model on the Hugging Face hub, or a folder."""
        # Imported here: commands that need no model should not wait for these.
        import onnxruntime
        import tokenizers

        try:
            weights, vocabulary = _files(name)
            tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
            tokenizer.truncation = tokenizers.Truncation(_TOKENS)
            tokenizer.padding = None
            self._tokenizer = tokenizer.compile()
            options = onnxruntime.SessionOptions()
            options.log_severity_level = 4
            # Idle threads that spin would take a core from whoever is answering.
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            self._session = onnxruntime.InferenceSession(
                weights, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # The hub and the runtime raise many unrelated types.
            cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
            raise ModelUnavailableError(f"The model {name} cannot be loaded: {cause}") from error
        self.name = name
        with weights.open("rb") as file:
            self.fingerprint = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._empty_length = len(self._token_ids([""])[0])

    def knows_word(self, word: str) -> bool:
        """Whether the word is common enough in English to be one token of the model's."""
        return len(self._token_ids([word])[0]) == self._empty_length + 1

    def encode(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text."""
        ids = self._token_ids(texts)
        by_length = sorted(range(len(ids)), key=lambda number: len(ids[number]))
        batches = [
            self._run([ids[number] for number in by_length[start : start + _BATCH]])
            for start in range(0, len(ids), _BATCH)
        ]
        return np.concatenate(batches)[np.argsort(by_length)]

    def _token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch([text[:_CHARACTERS] for text in texts])
        return [list(encoding.ids) for encoding in encodings]

    def _run(self, batch: list[list[int]]) -> Floats:
        ids = np.zeros((len(batch), max(map(len, batch))), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        return unit((mask[:, None, :].astype(np.float32) @ states)[:, 0])


def unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)


def _files(name: str) -> tuple[Path, Path]:
    folder = Path(name).expanduser()
    if folder.is_dir():
        for weights in _WEIGHTS:
            if (folder / weights).is_file():
                return folder / weights, folder / "tokenizer.json"
        raise FileNotFoundError("the folder holds no model.onnx")
    if name.startswith(("/", ".", "~")):
        raise FileNotFoundError("there is no such folder")
    return _from_hub(name, _WEIGHTS[::2]), _from_hub(name, ["tokenizer.json"])


def _from_hub(name: str, choices: list[str]) -> Path:
    """The first of these files that the model has. One that is cached needs no network."""
    import huggingface_hub
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from huggingface_hub.utils.logging import set_verbosity

    set_verbosity(logging.ERROR)
    revision = _REVISIONS.get(name)
    for file in choices:
        cached = huggingface_hub.try_to_load_from_cache(name, file, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
    for file in choices:
        try:
            # Without a network this fails at once, where a download would retry for half a minute.
            address = huggingface_hub.hf_hub_url(name, file, revision=revision)
            huggingface_hub.get_hf_file_metadata(address)
            return Path(huggingface_hub.hf_hub_download(name, file, revision=revision))
        except RemoteEntryNotFoundError:
            continue
    raise FileNotFoundError(f"it has no {choices[-1]}")
