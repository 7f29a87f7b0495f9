"""Matches names against patterns such as `acme/*`, in which a star stands for any text."""

from fnmatch import fnmatchcase

from bot.identity import fold


def is_pattern(name: str) -> bool:
    """Tells whether a name has a star in it."""
    return "*" in name


def matches(pattern: str, name: str) -> bool:
    """Tells whether the whole name fits the pattern, in any letter case."""
    stars_only = fold(pattern).replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(fold(name), stars_only)


def matches_project(pattern: str, project: str) -> bool:
    """Tells whether a project's name fits, with or without the host that it may begin with."""
    host, _, rest = project.partition("/")
    has_host = "." in host or ":" in host
    return matches(pattern, project) or (has_host and matches(pattern, rest))


def covers(pattern: str, name: str) -> bool:
    """Tells whether a project's name or a repository's key fits. A link covers all below it."""
    if is_pattern(pattern):
        return matches_project(pattern, name)
    return f"{fold(name)}/".startswith(f"{fold(pattern)}/")
