"""The facade's methods that answer questions."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib import import_module

from bot.api.base import Base
from bot.api.deferred import answering, contexts, parse, threads
from bot.errors import UsageError
from bot.knowledge.index import vectors
from bot.knowledge.read.lookup import find_comment
from bot.models import Answer, Question


class QuestionMethods(Base):
    """Answers questions. In each method, `projects` hides all projects but those named."""

    def ask(
        self,
        question: str,
        limit: int = 5,
        *,
        offset: int = 0,
        projects: Collection[str] | None = None,
        as_of: int | None = None,
        phrases: Sequence[str] = (),
        llm: bool = True,
        picked: Sequence[int] | None = None,
    ) -> Answer:
        """Answers a question in plain words, with `limit` excerpts from `offset` on.

        `phrases` are other wordings to search for as well. `llm=False` asks no language model.
        For a further page, pass the first page's `as_of`, which leaves newer comments out, and its
        `picked`, so that the model is not asked again.
        """
        _check_page(limit, offset)
        text = question.encode(errors="replace").decode()
        with self._context(projects, as_of, llm=llm) as context:
            context.phrases = [phrases] if isinstance(phrases, str) else phrases
            context.picked = picked
            parsed = parse.parse_question(text, context, datetime.now(UTC).date())
            return answering.answer_question(text, parsed, context, limit, offset)

    def search(
        self,
        question: Question,
        limit: int = 5,
        *,
        offset: int = 0,
        projects: Collection[str] | None = None,
        as_of: int | None = None,
        llm: bool = True,
    ) -> Answer:
        """Answers as `ask` does, for a question whose subject and filters are already apart."""
        _check_page(limit, offset)
        with self._context(projects, as_of, llm=llm) as context:
            return answering.answer_question(
                parse.to_query_string(question), question, context, limit, offset
            )

    def understand(self, text: str, projects: Collection[str] | None = None) -> Question:
        """Parses a question into its subject and its filters, without answering it."""
        with self._snapshot(projects) as snapshot:
            return parse.parse_question(text, snapshot, datetime.now(UTC).date())

    def thread(
        self,
        comment: str,
        project: str | None = None,
        *,
        projects: Collection[str] | None = None,
        whole: bool = False,
    ) -> Answer:
        """Returns the thread around a comment. `project` says which, if several have that id.

        With `whole`, each excerpt's text is its comment's whole body.
        """
        with self._snapshot(projects) as snapshot:
            visible = snapshot.scope.visible
            pk, _ = find_comment(snapshot.db, comment, project, lambda pk: bool(visible[pk]))
            return threads.answer_thread(
                comment, pk, contexts.Context(**vars(snapshot)), whole=whole
            )

    @contextmanager
    def _context(
        self, projects: Collection[str] | None, as_of: int | None, *, llm: bool = False
    ) -> Iterator["contexts.Context"]:
        self._models.start_loading()
        import_module("bot.answers.answer")  # While the models load on another core.
        # Before the snapshot, so that no transaction stays open during a download.
        reranker = self._models.load_for_questions(self.model_wait_seconds)
        with self._snapshot(projects, as_of) as snapshot:
            embedder, problem = self._models.embedder_for(snapshot.db, wait_seconds=0)
            if embedder and vectors.has_no_vectors_yet(snapshot.db):
                embedder, problem = None, "No remark has been embedded yet."
            context = contexts.Context(**vars(snapshot), embedder=embedder, model_problem=problem)
            context.reranker = reranker
            if llm:
                self._add_picker(context)
            yield context

    def _add_picker(self, context: "contexts.Context") -> None:
        if self.settings.uses_llm:
            context.picker = self._models.picker
            context.picker_sees_restricted = self.settings.precedent_llm_restricted


def _check_page(limit: int, offset: int) -> None:
    if limit < 1 or offset < 0:
        raise UsageError("The limit must be at least 1, and the offset at least 0.")
