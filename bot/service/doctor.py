"""Checks an installation, and says how to mend what is wrong."""

import os
import shlex
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from glob import escape
from pathlib import Path
from typing import Literal, NamedTuple

from bot import links
from bot.api.calls import Ask
from bot.api.client import TeamServer
from bot.errors import LanguageModelError, PrecedentError
from bot.forges.addresses import group_for
from bot.jobs.sync.connections import Connections, RateLimitedError
from bot.logs import describe_failure
from bot.ml.embedder import Embedder
from bot.ml.hub import ModelUnavailableError
from bot.ml.llm import ChatModel
from bot.ml.llm.endpoint import LONGEST_LOAD, TOO_SLOW
from bot.ml.llm.prompts import CUT
from bot.ml.reranker import OnnxReranker
from bot.models import GroupStatus, SourceStatus
from bot.patterns import matches
from bot.precedent import Precedent
from bot.service.backups import daily_backups
from bot.settings import Settings
from bot.slack.connect.checks import check_channel, check_scopes, check_transport
from bot.slack.connect.client import Installation, sign_in
from bot.slack.validation import check_messages
from bot.text.formatting import ago, counted, some_in_words

_MOST_LISTED = 10
_MOST_PROBLEMS = 8
_MOST_NAMED = 3
# A repository has stopped if it missed this many syncs, and has had no success for this long.
_MISSED_SYNCS = 6
_SHORTEST_SILENCE = timedelta(hours=1)

# A trial for the language model, whose right pick is known.
QUESTION = "Is it all right to put a customer's password in the log when a login fails?"
UNANSWERED_QUESTION = "How should I choose the colours of a chart?"
RIGHT_PICK = (
    "Never log a customer's password, even when the login fails. Support staff read the log."
)
REMARKS = (
    "Rebased, and fixed the typo in the login test.",
    "This loop sends a query for each row. Fetch them all at once.",
    "The commit log would be easier to read if you squashed these two.",
    "Close the file in a finally block, or it leaks when parsing fails.",
    "Does the password field have the focus when the page opens?",
    "Money is held in whole cents here. A float will round it wrongly.",
    RIGHT_PICK,
    "A tree makes this lookup O(log n), which matters for large accounts.",
    "Please give this timeout a name, and say what its unit is.",
    "Build passed: 412 tests, 0 failures.",
    "Only retry calls that are safe to repeat.",
    "Store times in UTC, and convert them only for display.",
)

# Real candidates are more and longer, so the trial has to finish well within the limit.
_SHARE_OF_LIMIT = 0.5
_MOST_STRAY_PICKS = 1
_LOAD_SECONDS = 30
_IF_SLOW = "Raise PRECEDENT_LLM_SECONDS, or use a quicker model."


class Check(NamedTuple):
    """The result of one check: what was found, and how to mend it if it is not well."""

    subject: str
    is_well: bool
    finding: str

    @property
    def status(self) -> Literal["ok", "warn", "fail"]:
        """Returns the verdict. With a warning it works, though poorly."""
        if not self.is_well:
            return "fail"
        return "warn" if self.finding.startswith("WARNING") else "ok"


def checks(settings: Settings) -> Iterator[Check]:
    """Runs every check, and yields each result as it comes. One failure stops no other check."""
    yield from _check_settings(settings)
    yield _run("Permissions", partial(_check_permissions, settings))

    installation = None
    try:
        installation = sign_in(settings)
    except PrecedentError as error:
        yield Check("Slack tokens", False, str(error))
    else:
        yield Check("Slack tokens", True, f"signed in to {installation.name}")
        yield _run("Slack scopes", partial(check_scopes, installation))
        yield _run("Slack requests", partial(check_transport, installation))
        yield _run("Slack messages", partial(check_messages, installation))
    if vars(settings)["precedent_api_port"]:
        yield _run("Terminals and editors", partial(_check_api, settings))

    yield _run("Cross-encoder", partial(_check_reranker, settings))
    if settings.uses_llm:
        yield _run("Language model", partial(check_language_model, settings))

    try:
        precedent = Precedent(settings=settings)
    except PrecedentError as error:
        yield Check("Database", False, str(error))
        yield _run("Model", partial(_check_model, settings, None))
        return
    with precedent:
        yield _run("Model", partial(_check_model, settings, precedent))
        yield from _knowledge_base_checks(precedent, installation)


def server_checks(settings: Settings) -> Iterator[Check]:
    """Checks an engineer's machine, which has no knowledge base but asks the team's server."""

    def ask() -> str:
        with closing(TeamServer(settings)) as server:
            server.run(Ask(question="help"))
        return f"{settings.precedent_server} answers your token"

    yield from _check_settings(settings)
    yield _run("Server", ask)


def _check_api(settings: Settings) -> str:
    if not settings.precedent_server:
        return "WARNING: set PRECEDENT_SERVER, so that the bot can tell people where to connect."
    return f"port {settings.precedent_api_port}, as {settings.precedent_server}"


def _check_backups(precedent: Precedent) -> str:
    made = daily_backups(precedent)
    if not made:
        return "WARNING: there is none yet. `serve` makes one each day, and logs a failure."
    latest = datetime.fromtimestamp(made[-1].stat().st_mtime, UTC)
    is_old = datetime.now(UTC) - latest > timedelta(days=2)
    return f"{'WARNING: ' if is_old else ''}the latest, {made[-1]}, was made {ago(latest)}"


def _run(subject: str, check: Callable[[], str]) -> Check:
    try:
        return Check(subject, True, check())
    except Exception as error:
        return Check(subject, False, describe_failure(error))


def _check_settings(settings: Settings) -> Iterator[Check]:
    for name, problem in settings.problems().items():
        yield Check(name, False, problem)
    # A withheld token fails the check of its service, if that is in use.
    for warning in [*settings.warnings, *settings.withheld().values()]:
        yield Check("Settings", True, f"WARNING: {warning}")
    if settings.env_file.is_file():
        yield Check("Settings", True, f"from the environment and {settings.env_file}")
    else:
        yield Check("Settings", True, f"from the environment, as there is no {settings.env_file}")


def _check_permissions(settings: Settings) -> str:
    if os.name != "posix":
        return "not checked on this system"
    db = settings.precedent_db.resolve()
    files = [settings.env_file, *sorted(db.parent.glob(f"{escape(db.name)}*"))]
    exposed = [str(file) for file in files if _is_open_to_others(file)]
    if exposed:
        return (
            f"WARNING: other users can read or change files. Run: chmod 600 {shlex.join(exposed)}"
        )
    return "the files are their owner's alone"


def _is_open_to_others(file: Path) -> bool:
    # An empty file, such as a lock, tells nothing.
    return file.is_file() and file.stat().st_size > 0 and bool(file.stat().st_mode & 0o066)


def _knowledge_base_checks(
    precedent: Precedent, installation: Installation | None
) -> Iterator[Check]:
    database = _run("Database", partial(_check_database, precedent))
    yield database
    if not database.is_well:
        return
    yield _run("State file", partial(_check_state, precedent))
    if vars(precedent.settings)["precedent_backups"]:
        yield _run("Backups", partial(_check_backups, precedent))
    yield from _check_sources(precedent)
    if installation is None:
        return
    projects_by_channel: dict[str, list[str]] = {}
    for project, channels in precedent.restrictions().items():
        for channel in channels:
            projects_by_channel.setdefault(channel, []).append(project)
    for channel, projects in projects_by_channel.items():
        subject = projects[0] if len(projects) == 1 else counted(len(projects), "project")
        yield _run(f"Readers of {subject}", partial(check_channel, installation, channel))


def _check_database(precedent: Precedent) -> str:
    verdict = precedent.verify()
    if verdict != "ok":
        raise PrecedentError(f"damaged ({verdict}). Restore it from a backup.")
    return f"{precedent.path} is sound, with {counted(precedent.status().comments, 'comment')}"


def _check_state(precedent: Precedent) -> str:
    precedent.verify_state()
    return "sound"


def _check_model(settings: Settings, precedent: Precedent | None) -> str:
    if not settings.uses_model:
        return "switched off, so search is by words alone"
    try:
        embedder = Embedder(settings.precedent_model)
    except ModelUnavailableError as error:
        raise PrecedentError(
            f"{error}. Check the network, or set PRECEDENT_MODEL to a folder or none."
        ) from None
    if precedent is None:
        return embedder.name
    if precedent.is_other_model(embedder.fingerprint):
        raise PrecedentError("the stored vectors are another model's. Run `precedent reindex`.")
    waiting = precedent.status().awaiting_vectors
    if waiting:
        return f"{embedder.name}; {counted(waiting, 'remark')} not embedded yet, which `serve` does"
    return embedder.name


def _check_reranker(settings: Settings) -> str:
    if not settings.uses_reranker:
        return "switched off, so answers are not re-ranked"
    try:
        return OnnxReranker(settings.precedent_reranker).name
    except ModelUnavailableError as error:
        raise PrecedentError(
            f"{error}. Check the network, or set PRECEDENT_RERANKER to a folder or none."
        ) from None


def check_language_model(settings: Settings, clock: Callable[[], float] = time.monotonic) -> str:
    """Says how the model did, with a warning if it is weak or slow. Raises if it fails."""
    model = ChatModel(settings)
    started = None
    try:
        model.warm_up(max(_LOAD_SECONDS, settings.precedent_llm_seconds))
        started = clock()
        session = model.start()
        phrases = session.wordings(QUESTION)
        picks = session.picks(QUESTION, REMARKS)
        seconds = clock() - started
        needless_picks = model.start().picks(UNANSWERED_QUESTION, REMARKS)
    except LanguageModelError as error:
        if str(error) != TOO_SLOW:
            raise PrecedentError(_explain(error)) from None
        if started is None:
            return (
                "WARNING: too slow, or still loading. It is given "
                f"{LONGEST_LOAD // 60} more minutes to load, so run `precedent doctor` again."
            )
        return f"WARNING: too slow: it passed the time limit. {_IF_SLOW}"

    limit = settings.precedent_llm_seconds
    timing = f"{seconds:.1f} s of the {limit:g} s allowed"
    warnings = []
    weakness = _weakness(phrases, picks, needless_picks)
    if weakness:
        warnings.append(f"too weak: it {weakness}. Use a larger model, or unset PRECEDENT_LLM_URL.")
    if seconds > limit * _SHARE_OF_LIMIT:
        warnings.append(f"too slow: a small trial took {timing}. {_IF_SLOW}")
    if warnings:
        return "WARNING: " + " Also ".join(warnings)
    return f"picked the right remark, in {timing}"


def _explain(error: LanguageModelError) -> str:
    if str(error) == CUT:
        return f"{error} For Ollama, set OLLAMA_CONTEXT_LENGTH=16384."
    # The trial is made up, so the server can quote no review.
    return f"{error} The server says: {error.reason}" if error.reason else str(error)


def _weakness(phrases: list[str], picks: list[int], needless_picks: list[int]) -> str | None:
    if picks[:1] != [REMARKS.index(RIGHT_PICK)]:
        return "missed the remark that answers a made-up question"
    if needless_picks or len(picks) > 1 + _MOST_STRAY_PICKS:
        return "picked remarks that have nothing to do with the question"
    if not phrases:
        return "suggested nothing to search for"
    return None


def _check_sources(precedent: Precedent) -> Iterator[Check]:
    """Yields the sources' problems, and then what is well."""
    status = precedent.status()
    sources = status.sources
    with closing(Connections(precedent.settings, precedent.progress, longest_wait=0)) as forges:
        findings = [_check_group(group, forges) for group in status.groups]
        asked = _to_ask(sources, status.groups)
        each = [_check_source(source, forges, source.address in asked) for source in sources]
    findings += _summed_up(each) if len(each) > _MOST_LISTED else each
    yield from sorted(findings + _check_guides(sources), key=lambda check: check.is_well)


def _check_guides(sources: list[SourceStatus]) -> list[Check]:
    """Says what reading the repositories' files would add, where that failed. It is no fault."""
    projects_by_problem = defaultdict(list)
    for source in sources:
        if source.guides_problem:
            projects_by_problem[source.guides_problem].append(source.project or source.address)
    return [
        Check(
            "Written guides",
            True,
            "answers would also quote contributing and style guides, but not all were read in "
            f"{some_in_words(projects, _MOST_NAMED)}. {problem}",
        )
        for problem, projects in list(projects_by_problem.items())[:_MOST_PROBLEMS]
    ]


def _to_ask(sources: list[SourceStatus], groups: list[GroupStatus]) -> set[str]:
    """Picks the repositories to ask their forge for. Of many, one on each server will do."""
    addresses = [source.address for source in sources if source.project]
    if len(addresses) <= _MOST_LISTED:
        return set(addresses)
    by_host = {}
    for address in addresses:
        if not any(matches(group.address, address) for group in groups):
            by_host[links.host_of(address)] = address
    return set(by_host.values())


def _check_group(status: GroupStatus, forges: Connections) -> Check:
    try:
        group = group_for(status.address, forges.settings)
        if not group:
            raise PrecedentError("No setting names its server any more.")
        group.api = forges.share(group.api)
        group.repositories()
    except Exception as error:
        return Check(status.address, False, _describe(error))
    if status.last_error:
        return Check(status.address, False, f"last failed with: {status.last_error}")
    if status.waiting and not status.repositories:
        skipped = f"all {len(status.waiting):,} of its repositories are private, and were skipped"
        return Check(
            status.address, True, f"WARNING: {skipped}. Sync it with --channel or --everyone."
        )
    facts = [counted(status.repositories, "repository", "repositories")]
    if status.history_pending:
        facts.append(f"{status.history_pending:,} with older history to come")
    if status.waiting:
        facts.append(f"{len(status.waiting):,} more private and skipped, which `status` names")
    return Check(status.address, True, ", ".join(facts))


def _check_source(source: SourceStatus, forges: Connections, asks_forge: bool) -> Check:
    problems = [source_problem(source, forges.settings)]
    if asks_forge:
        try:
            forges.forge(source.address).check_access()
        except Exception as error:
            problems.insert(0, _describe(error))
    if any(problems):
        return Check(source.address, False, " ".join(filter(None, problems)))
    if source.last_success:
        return Check(source.address, True, f"last success {ago(source.last_success)}")
    return Check(source.address, True, "read")


def _describe(error: Exception) -> str:
    if isinstance(error, RateLimitedError):
        return f"{error} A token raises the limit."
    return describe_failure(error)


def _summed_up(findings: list[Check]) -> list[Check]:
    """Says each problem once, and counts the sources that are well."""
    subjects_by_problem = defaultdict(list)
    for subject, is_well, found in findings:
        if not is_well:
            subjects_by_problem[found].append(subject)
    summed = []
    for problem, subjects in list(subjects_by_problem.items())[:_MOST_PROBLEMS]:
        summed.append(Check(some_in_words(subjects, _MOST_NAMED), False, problem))
    more = len(subjects_by_problem) - _MOST_PROBLEMS
    if more > 0:
        summed.append(
            Check("Sources", False, f"{counted(more, 'more problem')}; see `status --all`")
        )
    well = sum(is_well for _, is_well, _ in findings)
    if well:
        summed.append(Check("Sources", True, f"{well:,} of {len(findings):,} are current"))
    return summed


def source_problem(source: SourceStatus, settings: Settings) -> str | None:
    """Returns what is wrong with a source and how to mend it, or None if all is well."""
    problems = []
    if source.hidden:
        problems.append(
            "hidden in Slack and MCP, as it is no longer public. Say who may read it with "
            "`precedent restrict`."
        )
    elif source.last_error and source.project:
        problems.append(f"last failed with: {source.last_error} Run `precedent sync` to try again.")
    elif source.last_error:
        problems.append(f"last failed with: {source.last_error} Mend or remove the file.")
    elif source.project and not source.last_success:
        problems.append("its first sync has not finished. `precedent sync` or `serve` goes on.")
    elif source.project and source.last_success and _is_overdue(source.last_success, settings):
        problems.append(
            f"no sync has succeeded since {source.last_success:%Y-%m-%d %H:%M} UTC. "
            "`precedent sync` or `serve` tries again."
        )
    if source.set_aside:
        first = source.set_aside[0]
        problems.append(
            f"{counted(len(source.set_aside), 'review')} set aside, which each sync tries again. "
            f"The first is {first.url}: {first.reason}"
        )
    if source.warning:
        problems.append(source.warning)
    return " ".join(problems) or None


def _is_overdue(last_success: datetime, settings: Settings) -> bool:
    allowed = _MISSED_SYNCS * timedelta(minutes=settings.precedent_sync_minutes)
    return datetime.now(UTC) - last_success > max(allowed, _SHORTEST_SILENCE)
