"""The one object through which the command line, the bot and other programs use Precedent.

Methods import the code that answers, reads files or reaches forges when they are first called, so
that a command loads only what it needs.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from bot import limits, links
from bot.errors import UsageError
from bot.jobs.ingest import Report, add, ingest
from bot.knowledge.base import KnowledgeBase
from bot.knowledge.restore import restore
from bot.logs import Progress
from bot.ml.loader import ModelLoader
from bot.models import (
    Answer,
    Comment,
    ForgetTarget,
    Guide,
    MarkedRemark,
    ProjectStatus,
    Question,
    Removal,
    Restoration,
    Restriction,
    SourceStatus,
    Status,
    Usage,
    Viewer,
    check_channel,
)
from bot.settings import Settings, load_settings
from bot.sources import git
from bot.text.diffs import is_diff, parse_diff

if TYPE_CHECKING:
    from bot.answers.context import Context

_USUAL_LIMIT = 5
_OPERATOR = Viewer.operator()
_INSIDER = Viewer(role="insider")


class Precedent:
    """An open knowledge base. Threads may share one, and ask side by side while others write.

    A method that reads takes a `viewer`, and knows only what they may see. By default that is the
    operator, who has the file. `projects` narrows any viewer to the projects that it names.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        create: bool = False,
        settings: Settings | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Opens the file at `path`, by default PRECEDENT_DB. `create` makes it if it is absent."""
        self.progress = progress or Progress()
        self.settings = load_settings(path, settings, self.progress.warn)
        self.path = Path(path or self.settings.precedent_db)
        # How long a question waits for a model that is loading. None waits until it has loaded.
        self.model_wait_seconds: float | None = None
        self._knowledge = KnowledgeBase(
            self.path, create=create, progress=self.progress, bots=lambda: self.settings.bots
        )
        self._models = ModelLoader(self.settings, self.progress.warn)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the file, once any write under way has ended."""
        self._knowledge.close()

    def check_file(self) -> None:
        """Raises FileReplacedError if the path no longer leads to the file that was opened."""
        self._knowledge.check_file()

    def warm_up_llm(self) -> None:
        """Has the language model's server load it, in the background. For a program that stays."""
        if self.settings.uses_llm:
            self._models.picker.warm_up_for_service(self.progress.warn)

    # Asking

    def ask(
        self,
        question: str,
        limit: int | None = None,
        *,
        offset: int = 0,
        viewer: Viewer = _OPERATOR,
        projects: Collection[str] | None = None,
        as_of: int | None = None,
        phrases: Sequence[str] = (),
        llm: bool = True,
        picked: Sequence[int] | None = None,
        parsed: Question | None = None,
    ) -> Answer:
        """Answers a question in plain words, with `limit` excerpts from `offset` on.

        With no `limit` there are as many as the question asks for, as in "top 10", or else five.
        `phrases` are other wordings to search for as well. `llm=False` asks no language model.
        For a further page, pass the first page's `as_of`, which leaves newer comments out, and its
        `picked`, so that the model is not asked again. `parsed` is what `understand` made of it.
        """
        text = question.encode(errors="replace").decode()
        with self._context(viewer.within(projects), as_of, llm=llm) as context:
            from bot.answers import answer as answering
            from bot.answers.query import parse

            context.wordings = [phrases] if isinstance(phrases, str) else phrases
            context.picked = picked
            parsed = parsed or parse.parse_question(text, context, datetime.now(UTC).date())
            limit = (parsed.limit or _USUAL_LIMIT) if limit is None else limit
            _check_page(limit, offset)
            return answering.answer_question(text, parsed, context, limit, offset)

    def search(
        self,
        question: Question,
        limit: int = 5,
        *,
        offset: int = 0,
        viewer: Viewer = _OPERATOR,
        projects: Collection[str] | None = None,
        as_of: int | None = None,
        llm: bool = True,
    ) -> Answer:
        """Answers as `ask` does, for a question whose subject and filters are already apart."""
        _check_page(limit, offset)
        with self._context(viewer.within(projects), as_of, llm=llm) as context:
            from bot.answers import answer as answering

            return answering.answer_parsed(question, context, limit, offset)

    def understand(
        self, text: str, projects: Collection[str] | None = None, *, viewer: Viewer = _OPERATOR
    ) -> Question:
        """Parses a question into its subject and its filters, without answering it."""
        from bot.answers.query import parse

        with self._knowledge.snapshot(viewer.within(projects)) as snapshot:
            return parse.parse_question(text, snapshot, datetime.now(UTC).date())

    def thread(
        self,
        comment: str,
        project: str | None = None,
        *,
        viewer: Viewer = _OPERATOR,
        projects: Collection[str] | None = None,
        whole: bool = False,
    ) -> Answer:
        """Returns the thread around a comment. `project` says which, if several have that id.

        With `whole`, each excerpt's text is its comment's whole body.
        """
        from bot.answers.context import Context
        from bot.answers.kinds.thread import answer_thread

        with self._knowledge.snapshot(viewer.within(projects)) as snapshot:
            pk = snapshot.index.find(comment, project)
            return answer_thread(comment, pk, Context(**vars(snapshot)), whole=whole)

    def recurring(
        self,
        subject: str = "",
        *,
        project: str | None = None,
        path: str | None = None,
        since: date | str | None = None,
        limit: int = 10,
        viewer: Viewer = _OPERATOR,
        projects: Collection[str] | None = None,
    ) -> Answer:
        """Returns the advice that recurs: on one subject, project or folder if one is named.

        `since` is a date, or a text such as "2024" or "2024-03-01".
        """
        if len(subject) > limits.QUESTION_CHARACTERS:
            raise UsageError(
                f"A subject can have at most {limits.QUESTION_CHARACTERS:,} characters."
            )
        topic = " ".join(subject.encode(errors="replace").decode().split())
        question = Question(intent="recurring", topic=topic, since=_first_day(since))
        if project:
            question.projects = [project]
        if path:
            question.paths = [path]
        return self.search(question, limit, viewer=viewer, projects=projects)

    @staticmethod
    def is_change(text: str) -> bool:
        """Says whether a text holds a diff, even inside a code fence with words around it."""
        return is_diff(text)

    def check(
        self,
        change: str,
        *,
        project: str | None = None,
        limit: int = 5,
        viewer: Viewer = _OPERATOR,
        projects: Collection[str] | None = None,
        llm: bool = True,
        picked: Sequence[int] | None = None,
    ) -> Answer:
        """Returns the earlier remarks that bear on a change: a diff's text, or a review's link.

        `project` says whose reviews to draw on. For any viewer but the operator, a link is fetched
        only from a followed repository that they may see. `llm` and `picked` are as for `ask`.
        """
        if limit < 1:
            raise UsageError("The limit must be at least 1.")
        if not change.strip():
            return Answer(question="check", kind="check", summary="The diff is empty.")
        from bot.answers.check.answer import answer_check
        from bot.answers.context import Context

        viewer, url = viewer.within(projects), None
        if links.host_of(change.strip()) and len(change.split()) == 1:
            from bot.jobs.changes import fetch_change

            files, url, own = fetch_change(change.strip(), viewer, self._knowledge, self.settings)
            project = project or own
            llm = llm and self._knowledge.may_see_review(url, self._language_model, own)
        else:
            files = parse_diff(change)
        with self._knowledge.snapshot(viewer) as snapshot:
            context = Context(**vars(snapshot), picked=picked)
            if llm:
                self._add_picker(context)
            return answer_check(files, context, limit, project, url)

    def check_branch(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        project: str | None = None,
        limit: int = 5,
        llm: bool = True,
    ) -> Answer:
        """Checks a git checkout's branch against its base, uncommitted work included."""
        project = project or self.project_of_checkout(folder)
        check = partial(self.check, project=project, limit=limit, llm=llm)
        return git.branch_diff(Path(folder)).checked_by(check)

    def project_of_checkout(self, folder: str | os.PathLike[str] = ".") -> str | None:
        """Returns the stored project that a git checkout's remotes lead to, if there is one."""
        return self.project_at(git.remote_addresses(Path(folder)))

    def project_at(self, addresses: Iterable[str], *, viewer: Viewer = _OPERATOR) -> str | None:
        """Returns the project of the first of these repositories that the viewer may see."""
        projects = (self._knowledge.project_at(address, viewer) for address in addresses)
        return next(filter(None, projects), None)

    # Storing

    def ingest(
        self,
        *paths: str | os.PathLike[str],
        project: str | None = None,
        channels: str | Sequence[str] = (),
        url: str | None = None,
    ) -> Report:
        """Stores files and folders. On return they can be found by words and by meaning.

        `project` is for comments whose link names no repository, and if it is restricted for all.
        With `channels`, every project that the files name is restricted to them before any of its
        comments can be read. With `url`, the one file is a written guide, and that is its link.
        """
        with self._knowledge.session() as session:
            if url is not None:
                from bot.jobs.guides import ingest_guide

                return ingest_guide(session, paths, url, project, _channel_ids(channels))
            files = map(Path, paths)
            report = ingest(session, files, project, self.progress, _channel_ids(channels))
        self.embed()
        return report

    def add(
        self,
        comments: Iterable[Comment],
        *,
        project: str | None = None,
        channels: str | Sequence[str] = (),
    ) -> Report:
        """Stores comments that a program made, as `ingest` stores those from files."""
        with self._knowledge.session() as session:
            report = add(session, comments, project, _channel_ids(channels))
        self.embed()
        return report

    def sync(
        self,
        *addresses: str,
        full: bool = False,
        channels: str | Sequence[str] = (),
        everyone: bool = False,
        since: date | None = None,
        longest_wait: float | None = None,
        history_seconds: float | None = None,
        embed: bool = True,
        skip_busy: bool = False,
    ) -> list[Report]:
        """Follows these repositories or groups and fetches what is new; with none, all followed.

        Returns a report for each. One that fails has its `error` set, and stops no other. A group,
        such as `acme/*`, has one report, and another for each repository in it that failed.
        `since` leaves out what last changed before that day, also in later syncs.
        `history_seconds` limits the time spent on the sweep, and on a group's older history.
        `channels` or `everyone` says who may read them in Slack, which a private one needs once.
        `full` fetches all again at once. A rate limit that holds for more than
        `longest_wait` seconds ends that repository's run. `embed=False` leaves the vectors for
        later, and `skip_busy` passes over a repository that another process is syncing.
        """
        from bot.jobs.sync.connections import Connections
        from bot.jobs.sync.job import SyncJob
        from bot.jobs.sync.repository import SyncOptions

        if channels and everyone:
            raise UsageError("A repository is for some channels or for everyone, not both.")
        audience = _channel_ids(channels) if channels or everyone else None
        if audience is not None and not addresses:
            raise UsageError("Name the repository that this audience is for.")
        if since and since > date.today():
            raise UsageError(f"{since} is in the future, so nothing would be read.")
        connections = Connections(self.settings, self.progress, longest_wait)
        with self._knowledge.session() as session, closing(connections):
            job = SyncJob(session, connections, SyncOptions(full, audience, since, skip_busy))
            if addresses:
                job.read_named(addresses)
            else:
                job.read_followed()
            job.sweep(history_seconds)
            if job.has_history_pending:
                if embed and self.settings.uses_model:
                    self.embed()  # Recent reviews can be found by meaning while the rest follows.
                job.read_history(history_seconds)
        all_failed = bool(job.reports) and all(report.error for report in job.reports)
        if embed and not all_failed:
            self.embed()
        return job.reports

    def guides(self, viewer: Viewer = _OPERATOR) -> list[Guide]:
        """Returns the written guides that the viewer may see."""
        with self._knowledge.snapshot(viewer) as snapshot:
            return snapshot.guides.all()

    def remove_guide(self, url: str) -> None:
        """Removes the guide that was ingested with this link, and erases its text."""
        with self._knowledge.session() as session, session.transaction():
            session.guides.remove_ingested(url)

    def unfollow(self, source: str) -> list[str]:
        """Stops following a repository, a group or all that a pattern matches.

        Returns their addresses. The comments stay, and so does who may read them.
        """
        from bot.jobs.sync.job import unfollow

        with self._knowledge.session() as session:
            return unfollow(session, source, self.settings)

    def read_seeds(self) -> bool:
        """Stores what is new in the drop folder. Returns False if a file must be tried again."""
        from bot.jobs.drop_folder import read_seeds

        with self._knowledge.session() as session:
            return read_seeds(session, self.settings.precedent_seeds, self.progress)

    def pending_work(self, job: Literal["seeds", "sync", "embed"]) -> object:
        """Returns what `read_seeds`, `sync` or `embed` would work on, or a false value if nothing.

        Two results are equal if the work is the same, so that a scheduler can tell a repeat.
        """
        from bot.jobs.drop_folder import unread_seeds

        if job == "embed" and self._knowledge.has_erasure_due():
            return "erasure"
        with self._knowledge.looking() as session:
            if job == "seeds":
                return unread_seeds(session, self.settings.precedent_seeds)
            if job == "sync":
                groups = [group.address for group in session.groups.all()]
                return groups + [each.address for each in session.repositories.followed()]
            has_queue = self.settings.uses_model and session.awaiting_vectors() > 0
            return has_queue or session.is_index_outdated()

    def embed(self) -> bool:
        """Updates an index that an older release built, and embeds the remarks that need it.

        Like every job that stores, it also erases the removed text whose turn has come. Returns
        False if remarks are left without a vector, for want of a model.
        """
        with self._knowledge.session() as session:
            session.update_index(self.progress)
            if not session.awaiting_vectors():
                return True
            embedder, problem = self._models.embedder_for(session.model_fingerprint())
            if embedder is None:
                reason = problem or "PRECEDENT_MODEL is none."
                self.progress.warn(f"Stored for search by words alone. {reason}")
                return False
            session.embed(embedder, self.progress)
            return True

    def reindex(self) -> None:
        """Rebuilds everything that is derived from the stored comments."""
        has_model = self._models.embedder().embedder is not None
        with self._knowledge.session() as session:
            session.rebuild_index(self.progress, with_vectors=has_model)
        self.embed()

    # Who may see what

    def visible(self, viewer: Viewer, name: str | None = None) -> list[str]:
        """Returns the projects that the viewer may see: all, or those that a name or link means."""
        if name is None:
            return [project.name for project in self._knowledge.visible(viewer)]
        return [project.name for project in self._knowledge.resolve(name, viewer).projects]

    def shareable_projects(
        self, named: Sequence[str] = (), *, viewer: Viewer = _OPERATOR
    ) -> list[str]:
        """Returns the projects to show to readers who are not known, as a page's or an agent's.

        These are the named ones that the viewer may see, restricted or not. With none named, they
        are all the open ones.
        """
        if not named:
            return self.visible(Viewer().within(viewer.projects))
        asker = _INSIDER.within(viewer.projects) if viewer.role == "operator" else viewer
        return [self._knowledge.resolve(name, asker).one().name for name in named]

    def restrictions(self) -> dict[str, list[str]]:
        """Returns the channels of each project but the hidden. With none, it is open to all."""
        return {each.name: list(each.channels) for each in self._knowledge.visible(_INSIDER)}

    def restrict(
        self, project: str, channel: str | Sequence[str] | None, *, future: bool = False
    ) -> Restriction:
        """Limits a project to the members of one channel, or of any of several. None opens it.

        `project` is a name, its last part, a repository's or a group's link, or a pattern, whose
        channels also hold for later projects. If it matches nothing, that is an error unless
        `future` is set. A pattern passes over hidden projects, and those with their own channels.
        """
        channels = _channel_ids(channel)
        if links.host_of(project.strip()):
            from bot.jobs.sync.job import group_address

            project = group_address(project, self.settings) or project
        return self._knowledge.restrict(project, channels, future=future)

    def restrict_matching(self, pattern: str, channel: str | Sequence[str] | None) -> list[str]:
        """Does as `restrict`, and returns the names of the projects that now have that audience."""
        return self.restrict(pattern, channel).projects

    # Keeping

    def status(self) -> Status:
        """Returns the counts of every project, the sources, and the state of the index."""
        return self._knowledge.status()

    def projects(self, viewer: Viewer = _OPERATOR) -> list[ProjectStatus]:
        """Returns the counts of each project that the viewer may see."""
        return self._knowledge.projects(viewer)

    def usage(self) -> Usage:
        """Returns how much the bot was used and how well it did, by week."""
        return self._knowledge.state.usage()

    def version(self) -> int:
        """Returns a number that changes whenever a comment or its vector does."""
        return self._knowledge.version()

    def export(self) -> Iterator[Comment]:
        """Yields every comment. A caller may pause, ask or write between two of them."""
        return self._knowledge.export()

    def left_out_of_export(self) -> list[str]:
        """Names what the knowledge base holds beside comments, which `export` does not carry."""
        return self._knowledge.left_out_of_export()

    def sources(self) -> list[SourceStatus]:
        """Returns the followed repositories, the dropped files and any group that has failed."""
        return self._knowledge.sources()

    def verify(self) -> str:
        """Runs SQLite's integrity check, and returns "ok" or the first damage that it finds."""
        return self._knowledge.verify()

    def verify_state(self) -> None:
        """Raises PrecedentError if the state file is damaged."""
        self._knowledge.state.verify()

    def is_other_model(self, fingerprint: str) -> bool:
        """Says whether the stored vectors were made by a model with another fingerprint."""
        with self._knowledge.snapshot(_OPERATOR) as snapshot:
            return snapshot.index.model_fingerprint() not in (None, fingerprint)

    def mark(
        self,
        comment: str,
        standing: Literal["rule", "outdated"] | None,
        *,
        by: str,
        before: date | str | None = None,
        project: str | None = None,
        viewer: Viewer = _OPERATOR,
        projects: Collection[str] | None = None,
    ) -> MarkedRemark:
        """Marks a remark, named by id or link, as the rule or as outdated. None clears its mark.

        "outdated" also covers the remarks of its project that make the same point, up to its own
        day or else `before` that one. `by` names the maintainer. `project` says which comment is
        meant if several have that id, and `projects` hides all projects but those named.
        """
        if standing not in ("rule", "outdated", None):
            raise UsageError("A remark is marked as rule or as outdated.")
        maintainer = " ".join(by.encode(errors="replace").decode().split())
        if standing and not maintainer:
            raise UsageError("A mark needs the name of the maintainer who sets it.")
        if before is not None and standing != "outdated":
            raise UsageError("Only a mark as outdated covers remarks before a date.")
        from bot.answers.kinds.marked import marked_remark

        viewer = viewer.within(projects)
        self._knowledge.mark(comment, project, viewer, standing, maintainer, _first_day(before))
        with self._context(viewer, None) as context:
            return marked_remark(context.index.find(comment, project), context)

    def marks(
        self, *, viewer: Viewer = _OPERATOR, projects: Collection[str] | None = None
    ) -> list[MarkedRemark]:
        """Returns the marked remarks: the rules and then the outdated, the latest mark first."""
        from bot.answers.kinds.marked import in_order, marked_remark

        with self._context(viewer.within(projects), None) as context:
            return [marked_remark(mark.pk, context) for mark in in_order(context)]

    def backup(self, file: str | os.PathLike[str]) -> None:
        """Writes all that a restore needs into one file, while others go on asking and storing.

        An earlier backup there is replaced once the new one is whole. Any other file is refused.
        """
        self._knowledge.back_up(Path(file))

    def restore(self, file: str | os.PathLike[str]) -> Restoration:
        """Puts a backup in this knowledge base's place, and goes on with it.

        What was forgotten, restricted or marked since stays so, and all else is lost. It is
        refused while another program has the knowledge base open. No other thread may be using it.
        """
        return self._knowledge.restore(Path(file))

    @staticmethod
    def restore_to(
        path: str | os.PathLike[str],
        file: str | os.PathLike[str],
        *,
        progress: Progress | None = None,
    ) -> Restoration:
        """Does `restore` for a knowledge base that is not open. It may be lost or damaged."""
        return restore(Path(file), Path(path), progress or Progress())

    def plan_forget(
        self,
        *,
        project: str | None = None,
        review: str | None = None,
        comment: str | None = None,
        author: str | None = None,
    ) -> Removal:
        """Says what `forget` would remove, and changes nothing."""
        return self._knowledge.plan_forget(ForgetTarget(project, review, comment, author))

    def forget(
        self,
        *,
        project: str | None = None,
        review: str | None = None,
        comment: str | None = None,
        author: str | None = None,
    ) -> Removal:
        """Removes a project, a review, a comment or a person's comments, and keeps them out.

        Beside a review or a comment, `project` only says which is meant. If it is interrupted,
        calling it again finishes the job.
        """
        target = ForgetTarget(project, review, comment, author)
        return self._knowledge.forget(target)

    def undo_forget(
        self,
        *,
        project: str | None = None,
        review: str | None = None,
        comment: str | None = None,
        author: str | None = None,
    ) -> None:
        """Lets in again what was forgotten. The next sync or ingest of its source restores it."""
        self._knowledge.undo_forget(ForgetTarget(project, review, comment, author))

    @contextmanager
    def _context(
        self, viewer: Viewer, as_of: int | None, *, llm: bool = False
    ) -> Iterator["Context"]:
        self._models.start_loading()
        import_module("bot.answers.answer")  # While the models load on another core.
        from bot.answers.context import Context

        # Before the snapshot, so that no transaction stays open during a download.
        reranker = self._models.load_for_questions(self.model_wait_seconds)
        with self._knowledge.snapshot(viewer, as_of) as snapshot:
            embedder, problem = self._models.embedder_for(
                snapshot.index.model_fingerprint(), wait_seconds=0
            )
            if embedder and snapshot.index.has_no_vectors_yet():
                embedder, problem = None, "No remark has been embedded yet."
            context = Context(**vars(snapshot), embedder=embedder, model_problem=problem)
            context.reranker = reranker
            if llm:
                self._add_picker(context)
            yield context

    def _add_picker(self, context: "Context") -> None:
        if self.settings.uses_llm:
            context.picker = self._models.picker
            context.picker_viewer = self._language_model

    @property
    def _language_model(self) -> Viewer:
        """The language model as a viewer of what it is sent."""
        is_insider = self.settings.uses_llm and self.settings.precedent_llm_restricted
        return Viewer(role="insider" if is_insider else "member")


def _check_page(limit: int, offset: int) -> None:
    if limit < 1 or offset < 0:
        raise UsageError("The limit must be at least 1, and the offset at least 0.")


def _first_day(since: date | str | None) -> date | None:
    if not isinstance(since, str):
        return since
    from bot.answers.query import dates

    days = dates.period(since.strip())
    if not days:
        raise UsageError(f'"{since}" is no date. Write it as 2024, 2024-03 or 2024-03-01.')
    return days[0]


def _channel_ids(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Returns one channel ID, several or none as a tuple, and refuses any that is malformed."""
    channels = (given,) if isinstance(given, str) else tuple(given or ())
    for channel in channels:
        check_channel(channel)
    return channels
