"""Cuts text into a transformer's tokens."""

from collections.abc import Sequence
from pathlib import Path

_MAX_CHARACTERS = 1500


class Tokenizer:
    """Holds a model's vocabulary. It drops the tokens past a limit, and never pads."""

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
