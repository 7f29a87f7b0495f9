"""Checks an installation, and says how to mend what is wrong."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from bot.errors import PrecedentError
from bot.logs import describe_failure
from bot.ml.download import ModelUnavailableError
from bot.ml.embedder import Embedder
from bot.ml.reranker import OnnxReranker
from bot.precedent import Precedent
from bot.service.llm_check import check_language_model
from bot.service.source_checks import source_findings
from bot.settings import Settings
from bot.slack.connect.checks import check_channel, check_scopes, check_transport
from bot.slack.connect.client import Installation, sign_in
from bot.text.formatting import counted


@dataclass
class Check:
    """Holds the result of one check: what was found, and how to mend it if it is not well."""

    subject: str
    is_well: bool
    finding: str

    @property
    def is_warning(self) -> bool:
        """Whether it works, though poorly."""
        return self.finding.startswith("WARNING")


def checks(settings: Settings) -> Iterator[Check]:
    """Runs every check, and yields each result as it comes. One failure stops no other check."""
    for name, problem in settings.problems().items():
        yield Check(name, False, problem)
    for warning in [*settings.warnings, *settings.withheld().values()]:
        yield Check("Settings", True, f"WARNING: {warning}")

    installation = None
    try:
        installation = sign_in(settings)
    except PrecedentError as error:
        yield Check("Slack tokens", False, str(error))
    else:
        yield Check("Slack tokens", True, f"signed in to {installation.name}")
        yield _run("Slack scopes", partial(check_scopes, installation))
        yield _run("Slack requests", partial(check_transport, installation))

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


def _run(subject: str, check: Callable[[], str]) -> Check:
    try:
        return Check(subject, True, check())
    except Exception as error:
        return Check(subject, False, describe_failure(error))


def _knowledge_base_checks(
    precedent: Precedent, installation: Installation | None
) -> Iterator[Check]:
    database = _run("Database", partial(_check_database, precedent))
    yield database
    if not database.is_well:
        return
    for finding in source_findings(precedent):
        yield Check(*finding)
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
