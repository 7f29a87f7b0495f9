"""The facade's methods that keep the index current."""

from bot.api.base import Base
from bot.knowledge.index import rebuild, vectors


class IndexMethods(Base):
    """Indexes and embeds. Answers go on meanwhile."""

    def embed(self) -> bool:
        """Updates an index that an older release built, and embeds the remarks that need it.

        Returns False if remarks are left without a vector, for want of a model.
        """
        with self._storing() as db:
            rebuild.update_index(db, self.progress)
            if not vectors.queue_length(db):
                return True
            embedder, problem = self._models.embedder_for(db)
            if embedder is None:
                reason = problem or "PRECEDENT_MODEL is none."
                self.progress.warn(f"Stored for search by words alone. {reason}")
                return False
            vectors.embed_queued(db, embedder, self.progress)
            return True

    def reindex(self) -> None:
        """Rebuilds everything that is derived from the stored comments."""
        has_model = self._models.embedder().embedder is not None
        with self._storing() as db:
            rebuild.rebuild(db, self.progress, with_vectors=has_model)
        self.embed()
