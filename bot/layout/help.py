"""Lays out the help: what Precedent does, and examples of what to ask."""

from collections.abc import Sequence

from bot.layout.elements import Element, Label, Layout, Line, Role, text_line

# For an asker who can find nothing yet, so they name nothing.
_PATTERNS = (
    "what did reviewers say about SUBJECT?",
    "who knows about SUBJECT?",
    "what do reviewers keep saying?",
)
_NARROWING = "Narrow any question with from:NAME, in FOLDER, or since YEAR."


def help_layout(how_to_ask: str, footnote: str = "", examples: Sequence[str] = ()) -> Layout:
    """Lays out the help. `how_to_ask` leads into the examples, and `footnote` follows them."""
    opening = f"I quote what reviewers said in past code reviews. {how_to_ask}"
    footer: list[Element] = []
    if footnote:
        footer.append(text_line(footnote, Role.FOOTNOTE))
    header = [text_line(opening), *example_lines(examples)]
    return Layout(title="How to ask Precedent", header=header, footer=footer)


def example_lines(examples: Sequence[str]) -> list[Element]:
    """Lists questions to try, and says how to narrow them."""
    lines: list[Element] = []
    for question in examples or _PATTERNS:
        lines.append(Line([Label("• "), Label(question, is_code=True)]))
    return [*lines, text_line(_NARROWING)]
