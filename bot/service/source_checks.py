"""Checks the sources for `doctor`. Many are summed up, problems first."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

from bot import links
from bot.errors import PrecedentError
from bot.jobs.connections import Connections, RateLimitedError
from bot.logs import describe_failure
from bot.models import GroupStatus, SourceStatus
from bot.patterns import matches
from bot.precedent import Precedent
from bot.service.health import source_problem
from bot.sources.forges.addresses import group_for
from bot.text.formatting import ago, counted, some_in_words

# A subject, whether it is well, and what was found.
Finding = tuple[str, bool, str]

_MOST_LISTED = 10
_MOST_PROBLEMS = 8
_MOST_NAMED = 3


def source_findings(precedent: Precedent) -> Iterator[Finding]:
    """Yields the sources' problems, and then what is well."""
    status = precedent.status()
    sources = status.sources
    with closing(Connections(precedent.settings, precedent.progress, longest_wait=0)) as forges:
        findings = [_check_group(group, forges) for group in status.groups]
        asked = _to_ask(sources, status.groups)
        each = [_check_source(source, forges, source.address in asked) for source in sources]
    findings += _summed_up(each) if len(each) > _MOST_LISTED else each
    yield from sorted(findings, key=lambda finding: finding[1])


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


def _check_group(status: GroupStatus, forges: Connections) -> Finding:
    try:
        group = group_for(status.address, forges.settings)
        if not group:
            raise PrecedentError("No setting names its server any more.")
        group.api = forges.share(group.api)
        group.repositories()
    except Exception as error:
        return status.address, False, _describe(error)
    if status.last_error:
        return status.address, False, f"last failed with: {status.last_error}"
    facts = [counted(status.repositories, "repository", "repositories")]
    if status.history_pending:
        facts.append(f"{status.history_pending:,} with older history to come")
    if status.waiting:
        facts.append(f"{len(status.waiting):,} more private and skipped, which `status` names")
    return status.address, True, ", ".join(facts)


def _check_source(source: SourceStatus, forges: Connections, asks_forge: bool) -> Finding:
    problems = [source_problem(source, forges.settings)]
    if asks_forge:
        try:
            forges.forge(source.address).describe()
        except Exception as error:
            problems.insert(0, _describe(error))
    if any(problems):
        return source.address, False, " ".join(filter(None, problems))
    if source.last_success:
        return source.address, True, f"last success {ago(source.last_success)}"
    return source.address, True, "read"


def _describe(error: Exception) -> str:
    if isinstance(error, RateLimitedError):
        return f"{error} A token raises the limit."
    return describe_failure(error)


def _summed_up(findings: list[Finding]) -> list[Finding]:
    """Says each problem once, and counts the sources that are well."""
    subjects_by_problem = defaultdict(list)
    for subject, is_well, found in findings:
        if not is_well:
            subjects_by_problem[found].append(subject)
    summed = []
    for problem, subjects in list(subjects_by_problem.items())[:_MOST_PROBLEMS]:
        summed.append((some_in_words(subjects, _MOST_NAMED), False, problem))
    more = len(subjects_by_problem) - _MOST_PROBLEMS
    if more > 0:
        summed.append(("Sources", False, f"{counted(more, 'more problem')}; see `status --all`"))
    well = sum(is_well for _, is_well, _ in findings)
    if well:
        summed.append(("Sources", True, f"{well:,} of {len(findings):,} are current"))
    return summed
