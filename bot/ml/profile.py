"""Keeps all that is particular to a learnt model in one record, its profile."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bot.settings import DEFAULT_MODEL, DEFAULT_RERANKER


@dataclass(frozen=True)
class Cosines:
    """How near a sentence model puts texts. The values were found for the default model."""

    # A question and a remark.
    of_full_coverage: float = 0.5  # Assumed for a remark that has every term, and no vector.
    by_chance: float = 0.125  # The spread of unrelated remarks' cosines.
    word_in_remark: float = 0.4  # A lone word, and a remark that is about it.
    remark_on_subject: float = 0.5
    title_on_subject: float = 0.55

    # Two remarks.
    same_lesson: float = 0.55  # Of remarks on alike lines of code.
    same_centroid: float = 0.5  # Of two pieces of recurring advice.


@dataclass(frozen=True)
class EmbedderProfile:
    """How a sentence model is fetched and run, and what its cosines mean."""

    revision: str | None = None
    max_tokens: int = 128
    pooling: Literal["mean", "cls"] = "mean"
    query_prefix: str = ""
    passage_prefix: str = ""
    cosines: Cosines = Cosines()


@dataclass(frozen=True)
class RerankerProfile:
    """How a cross-encoder is fetched and run."""

    revision: str | None = None
    max_tokens: int = 192
    takes_onnx: bool = True  # Otherwise its graph is always built from its safetensors.
    adapter: Path | None = None  # What trained it on review questions.
    candidates: int = 14  # How many passages it reads for a question.


EMBEDDERS = {DEFAULT_MODEL: EmbedderProfile("751bff37182d3f1213fa05d7196b954e230abad9")}
OLDER_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
RERANKERS = {
    DEFAULT_RERANKER: RerankerProfile(
        "b5c6e9da73abc3711f593f705371cdbe9e0fe422",
        max_tokens=128,
        takes_onnx=False,
        adapter=Path(__file__).with_name("data") / "adapter.safetensors",
        candidates=24,
    ),
    # Mirrors differ in its ONNX files. A graph of our own scores alike everywhere.
    OLDER_RERANKER: RerankerProfile("233902d25c440f23af6f7d6e94d2946bac0bee0a", takes_onnx=False),
}
# The default cross-encoder's weights are known in any folder by a digest of their file's end.
_END_BYTES, _END_DIGEST = 65536, "77a64a6758659c23"


def embedder_profile(name: str | None) -> EmbedderProfile:
    """Returns a sentence model's profile. One that has none is run as the default model is."""
    return EMBEDDERS.get(name or "", EmbedderProfile())


def reranker_profile(name: str) -> RerankerProfile:
    """Returns a cross-encoder's profile. A copy of the default model has the default's."""
    weights = Path(name).expanduser() / "model.safetensors"
    if name not in RERANKERS and weights.is_file() and weights.stat().st_size > _END_BYTES:
        with weights.open("rb") as file:
            file.seek(-_END_BYTES, os.SEEK_END)
            if hashlib.sha256(file.read()).hexdigest().startswith(_END_DIGEST):
                return RERANKERS[DEFAULT_RERANKER]
    return RERANKERS.get(name, RerankerProfile())
