"""Failures that the user can mend. Each message is one line that names the cause.

No message names a command or a flag. The command line adds its own advice, by the error's type.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class PrecedentError(Exception):
    """Something failed, and the message says what."""


class UsageError(PrecedentError):
    """The request itself is wrong."""


class AmbiguousNameError(UsageError):
    """A name fits several comments or reviews."""


class NotFoundError(PrecedentError):
    """No project, review, comment or person has the name that was given."""


class NoKnowledgeBaseError(PrecedentError):
    """The path leads to no file, or to an empty one."""


class AudienceNeededError(PrecedentError):
    """A repository is private, and nobody has said who may read it in Slack."""


class ForgottenError(PrecedentError):
    """A project was forgotten, and stays out until that is undone."""


class FileReplacedError(PrecedentError):
    """The knowledge base was deleted or replaced while it was open."""


class TokenRefusedError(PrecedentError):
    """A token is unknown or has ended, or its holder may no longer ask."""


class LanguageModelError(PrecedentError):
    """The language model gave no usable reply. The message holds nothing that it wrote.

    `reason` is the server's own. It may quote the prompt, so only a made-up prompt's is shown.
    """

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class PromptError(LanguageModelError):
    """The language model works, but refused or cut this one prompt."""


def describe_invalid(error: "ValidationError") -> str:
    """Names each bad field, but never its value, which may be a token."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}"
        for problem in error.errors()[:3]
    )
