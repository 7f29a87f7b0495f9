"""Draws the status in the terminal. Many sources are summed up, problems first."""

from collections import defaultdict

from bot.cli.console import say
from bot.models import GroupStatus, ProjectStatus, SourceStatus, Status
from bot.text.formatting import ago, counted, in_reviews, in_words, some_in_words, years

_MOST_SET_ASIDE_SHOWN = 20
# Up to this many projects or sources are each shown. Of more, only a few are.
_MOST_LISTED = 10
_FEW = 5


def show_status(status: Status, *, in_full: bool = False) -> None:
    """Prints what the knowledge base holds, and how the sources fare."""
    is_summed_up = len(status.sources) > _MOST_LISTED and not in_full
    if status.hidden:
        say(f"Hidden in Slack and MCP, as private: {_some(status.hidden)}", style="red")
        say("  Say who may read each: precedent restrict PROJECT --channel ID | --everyone")
    for group in status.groups:
        if group.last_error:
            say(f"{group.address} cannot be listed: {group.last_error}", style="red")
    if is_summed_up:
        _show_problems(status.sources)
    say(in_reviews(status.comments, "comment", status.reviews), style="bold")
    _show_projects(status.projects, in_full)
    for name, channels in list(status.future.items())[: None if in_full else _MOST_LISTED]:
        say(f"  {name}: whatever arrives is for members of {in_words(channels, 'or')} only")
    say(f"Model: {status.model or 'none'}")
    if status.awaiting_vectors:
        say(f"  {counted(status.awaiting_vectors, 'remark')} can be found by words alone")
    if status.index_outdated:
        say("The index is an older release's. The next ingest, sync or serve updates it.")
    if status.sources or status.groups:
        say("Sources", style="bold")
    if status.oldest_check:
        say(f"  Oldest check for deleted comments: {ago(status.oldest_check)}")
    for group in status.groups:
        _show_group(group, in_full)
    if is_summed_up:
        _show_sum(status.sources)
        return
    for source in sorted(status.sources, key=lambda source: not _problems(source)):
        _show_source(source)


def _show_projects(projects: list[ProjectStatus], in_full: bool) -> None:
    shown = projects
    if len(projects) > _MOST_LISTED and not in_full:
        shown = sorted(projects, key=lambda project: -project.comments)[:_FEW]
    for project in shown:
        facts = [
            counted(project.comments, "comment"),
            counted(project.reviews, "review"),
            years(project.first, project.last),
        ]
        if project.channels:
            facts.append(f"for members of {in_words(project.channels, 'or')} only")
        if project.hidden:
            facts.append("hidden")
        say(f"  {project.name}: {', '.join(filter(None, facts))}")
    if len(shown) < len(projects):
        restricted = sum(bool(project.channels) for project in projects)
        more = len(projects) - len(shown)
        say(f"  and {more:,} more. Restricted in Slack: {restricted:,} of {len(projects):,}.")


def _show_group(group: GroupStatus, in_full: bool) -> None:
    facts = [counted(group.repositories, "repository", "repositories")]
    if group.since:
        facts.append(f"since {group.since}")
    if group.last_success:
        facts.append(f"listed {ago(group.last_success)}")
    say(f"  {group.address}: {', '.join(facts)}")
    if group.waiting:
        names = ", ".join(group.waiting) if in_full else _some(group.waiting)
        say(f"    private, and skipped until given an audience: {names}", style="yellow")


def _show_sum(sources: list[SourceStatus]) -> None:
    """Counts the sources by how far each has been read."""
    unread = [source for source in sources if not source.last_success]
    recent = [source for source in sources if source.last_success and source.history_pending]
    facts = [f"{len(sources) - len(unread) - len(recent):,} read to the end"]
    if recent:
        facts.append(f"{len(recent):,} with older history to come")
    if unread:
        facts.append(f"{len(unread):,} not read yet")
    say(f"  {len(sources):,} sources: {', '.join(facts)}. --all lists them.")
    successes = [each.last_success for each in sources if each.project and each.last_success]
    if successes:
        say(f"  The stalest repository was synced {ago(min(successes))}.")


def _problems(source: SourceStatus) -> list[str]:
    problems = [source.last_error, source.warning]
    if source.set_aside:
        problems.append("Some reviews are set aside, and each sync tries them again.")
    return list(filter(None, problems))


def _show_problems(sources: list[SourceStatus]) -> None:
    """Prints each problem once, with the sources that have it."""
    names_by_problem = defaultdict(list)
    for source in sorted(sources, key=lambda source: not source.last_error):
        for problem in _problems(source):
            names_by_problem[problem].append(source.project or source.address)
    if names_by_problem:
        say("Problems", style="bold")
    for problem, names in list(names_by_problem.items())[:_FEW]:
        say(f"  {_some(names)}: {problem}", style="red")
    if len(names_by_problem) > _FEW:
        say(f"  and {len(names_by_problem) - _FEW:,} more, which --all lists", style="red")


def _some(names: list[str]) -> str:
    return some_in_words(names, _FEW)


def _show_source(source: SourceStatus) -> None:
    facts = [counted(source.comments, "comment"), "no success yet"]
    if source.last_success:
        facts[1] = f"last success {ago(source.last_success)}"
    if source.read_from:
        facts.append(f"read from {source.read_from} on")
    if source.history_pending:
        facts.append("older history to come")
    say(f"  {source.address}: {', '.join(facts)}")
    if source.last_error:
        say(f"    last error: {source.last_error}", style="red")
    if source.warning:
        say(f"    warning: {source.warning}", style="yellow")
    for review in source.set_aside[:_MOST_SET_ASIDE_SHOWN]:
        say(f"    set aside: {review.url}: {review.reason}", style="yellow")
    more = len(source.set_aside) - _MOST_SET_ASIDE_SHOWN
    if more > 0:
        say(f"    and {more:,} more set aside, which --json lists", style="yellow")
