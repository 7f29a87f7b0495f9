"""What a job may do with the knowledge base, on a connection that it never sees."""

from contextlib import AbstractContextManager

from bot.knowledge.access.projects import Projects
from bot.knowledge.access.resolver import resolve
from bot.knowledge.file.database import Database
from bot.knowledge.file.locks import JobLock
from bot.knowledge.following.drop_folder import DroppedFiles
from bot.knowledge.following.groups import Groups
from bot.knowledge.following.provenance import Provenance
from bot.knowledge.following.registration import Registry
from bot.knowledge.following.repositories import Repositories, StoredRepository
from bot.knowledge.index import rebuild, vectors
from bot.knowledge.store.guides import Guides
from bot.knowledge.store.writer import Batch, storing
from bot.logs import Progress
from bot.ml.embedder import Embedder


class Session:
    """One job's access. The job opens a transaction around whatever writes."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.repositories = Repositories(db)
        self.registry = Registry(db)
        self.groups = Groups(db)
        self.guides = Guides(db)
        self.dropped_files = DroppedFiles(db)

    def transaction(self) -> AbstractContextManager[None]:
        """Opens a write transaction."""
        return self._db.writing()

    def storing(
        self, *, is_live: bool = False, after: Batch | None = None
    ) -> AbstractContextManager[Batch]:
        """Opens a write transaction, and yields the batch that stores comments in it."""
        return storing(self._db, is_live=is_live, after=after)

    def provenance(self, repository: StoredRepository) -> Provenance:
        """Returns the record of what a repository has supplied."""
        return Provenance(self._db, repository)

    def projects_named(self, name: str) -> list[str]:
        """Returns the project that a name or link means, or all that a pattern covers."""
        meaning = resolve(self._db, name, Projects(self._db).all())
        several = meaning.is_pattern or not meaning.projects
        return [each.name for each in (meaning.projects if several else [meaning.one()])]

    def lock(self, job: str) -> JobLock:
        """Returns the lock that lets one process at a time do this job."""
        return self._db.lock(job)

    def check_file(self) -> None:
        """Raises FileReplacedError if the path no longer leads to the file that was opened."""
        self._db.check_file()

    def update_index(self, progress: Progress) -> None:
        """Rebuilds the index if another release's rules built it."""
        rebuild.update_index(self._db, progress)

    def rebuild_index(self, progress: Progress, *, with_vectors: bool) -> None:
        """Rebuilds the index. `with_vectors` also queues every remark for embedding."""
        rebuild.rebuild(self._db, progress, with_vectors=with_vectors)

    def is_index_outdated(self) -> bool:
        """Says whether another release's rules built the index."""
        return rebuild.is_outdated(self._db)

    def awaiting_vectors(self) -> int:
        """Returns how many remarks have yet to be embedded."""
        return vectors.queue_length(self._db)

    def model_fingerprint(self) -> str | None:
        """Returns the fingerprint of the model that made the stored vectors."""
        return vectors.model_fingerprint(self._db)

    def embed(self, embedder: Embedder, progress: Progress) -> None:
        """Embeds every remark that waits."""
        vectors.embed_queued(self._db, embedder, progress)
