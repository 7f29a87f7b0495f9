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


def without_host(name: str) -> str:
    """Returns a project's name, a link's key or a pattern without the host that it begins with."""
    host, _, rest = name.partition("/")
    return rest if "." in host or ":" in host else name


def specificity(pattern: str) -> tuple[int, int]:
    """Orders patterns from the broadest: by the length of what follows the host, then in all."""
    return len(without_host(pattern)), len(pattern)


def matches_project(pattern: str, project: str) -> bool:
    """Tells whether a project's name fits, with or without the host that it may begin with."""
    return matches(pattern, project) or matches(pattern, without_host(project) or project)


def covers(pattern: str, name: str) -> bool:
    """Tells whether a project's name or a repository's key fits. A link covers all below it."""
    if is_pattern(pattern):
        return matches_project(pattern, name)
    return f"{fold(name)}/".startswith(f"{fold(pattern)}/")
