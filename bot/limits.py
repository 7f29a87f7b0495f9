"""Sizes past which input is refused. docs/limits.md states them for users."""

from bot.errors import UsageError

MEGABYTE = 1024 * 1024

MESSAGE_BYTES = 32 * MEGABYTE
MESSAGE_LINES = 1_000_000
LINE_BYTES = 8 * MEGABYTE
BODY_CHARACTERS = 1_000_000
UNPACKED_BYTES = 64 * 1024 * MEGABYTE
# Text packs to a fifth or a twentieth of its size; only a bomb grows hundreds of times.
UNPACKED_RATIO = 500
UNPACKED_RATIO_FROM_BYTES = 64 * MEGABYTE
# Reading takes its time by the line, and a packed line of real text takes a byte or more.
UNPACKED_LINES_PER_BYTE = 20
UNPACKED_RATIO_FROM_LINES = 100_000
ARCHIVE_DEPTH = 8
INNER_ZIP_BYTES = 64 * MEGABYTE
QUOTE_DEPTH = 100
QUESTION_CHARACTERS = 4000
GUIDE_BYTES = 256 * 1024
GUIDE_LINES = 5000
GUIDES_OF_A_REPOSITORY = 12
DIFF_BYTES = 5 * MEGABYTE
REQUESTS_A_MINUTE = 120  # With one person's tokens.


def check_question(text: str) -> None:
    """Raises UsageError if a text is too long for a question."""
    if len(text) > QUESTION_CHARACTERS:
        raise UsageError(f"A question can have at most {QUESTION_CHARACTERS:,} characters.")
