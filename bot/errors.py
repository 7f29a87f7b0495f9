"""Failures that the user can mend. Each message is one line that names the cause."""

from pydantic import ValidationError


class PrecedentError(Exception):
    """Something failed, and the message says what."""


class UsageError(PrecedentError):
    """The request itself is wrong."""


class FileReplacedError(PrecedentError):
    """The knowledge base was deleted or replaced while it was open."""


def describe_invalid(error: ValidationError) -> str:
    """Names each bad field, but never its value, which may be a token."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}"
        for problem in error.errors()[:3]
    )
