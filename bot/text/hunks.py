"""Finds, in the diff hunk that a comment carries, the lines that it is about."""

_WIDTH = 200


def commented_lines(hunk: str | None, first_line: int | None, most: int = 3) -> str | None:
    """Returns the lines that a comment is on. They end a forge's hunk, and begin a mail's."""
    lines = (hunk or "").replace("\r", "").rstrip().split("\n")
    if lines[0].startswith("@@"):
        lines = [line for line in lines[1:] if not line.startswith("\\ No newline")][-most:]
    elif first_line:
        lines = lines[: most + 1]  # Mail puts a line of context first.
    else:
        lines = lines[-most:]
    while lines and not lines[0][1:].strip():
        lines = lines[1:]
    return "\n".join(line[:_WIDTH] for line in lines) or None
