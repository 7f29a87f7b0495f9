"""The models that one knowledge base uses, and whether they suit its index."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bot.ml.embedder import Embedder
from bot.ml.llm import ChatModel
from bot.ml.loader import LazyModel
from bot.ml.reranker import OnnxReranker, Reranker
from bot.settings import Settings
from bot.text.dictionary import load_dictionary


class UsableEmbedder(NamedTuple):
    """The sentence model, or why it cannot be used. With neither, it is switched off."""

    embedder: Embedder | None = None
    problem: str | None = None


class Models:
    """Loads each model on first use."""

    def __init__(self, settings: Settings, warn: Callable[[str], None]) -> None:
        self._is_on = settings.uses_model
        self._embedder = LazyModel[Embedder](partial(Embedder, settings.precedent_model), warn)
        self._reranker: LazyModel[Reranker] | None = None
        if settings.uses_reranker:
            self._reranker = LazyModel(partial(OnnxReranker, settings.precedent_reranker), warn)
        self.picker = ChatModel(settings)

    def start_loading(self) -> None:
        """Has both models load in the background, unless they are loaded."""
        self.embedder(0)
        if self._reranker:
            self._reranker.get(0)

    def load_for_questions(self, wait_seconds: float | None) -> Reranker | None:
        """Loads the dictionary, and waits for the models. Returns the cross-encoder, if any."""
        load_dictionary()
        self.embedder(wait_seconds)
        return self._reranker.get(wait_seconds) if self._reranker else None

    def embedder(self, wait_seconds: float | None = None) -> UsableEmbedder:
        """Returns the sentence model, whichever model made the stored vectors."""
        if not self._is_on:
            return UsableEmbedder()
        if embedder := self._embedder.get(wait_seconds):
            return UsableEmbedder(embedder)
        if self._embedder.problem:
            return UsableEmbedder(problem="The model could not be loaded.")
        return UsableEmbedder(problem="The model is still loading.")

    def embedder_for(
        self, fingerprint: str | None, wait_seconds: float | None = None
    ) -> UsableEmbedder:
        """Returns the sentence model, unless the stored vectors have another's fingerprint."""
        usable = self.embedder(wait_seconds)
        if usable.embedder and fingerprint not in (None, usable.embedder.fingerprint):
            return UsableEmbedder(problem="The model has changed: run `precedent reindex`.")
        return usable
