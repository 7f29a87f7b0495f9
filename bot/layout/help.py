"""Lays out the help: what Precedent does, and examples of what to ask."""

from bot.layout.elements import Element, Label, Layout, Line, Role, text_line

EXAMPLES = {
    "what did reviewers say about error handling?": "a subject",
    "retries from:ana in src/api since 2024": "narrowed down",
    "src/api/client.py": "a file, a folder, or a review's number",
    "who knows about caching?": "whom to talk to",
    "what do reviewers keep saying?": "the unwritten style guide",
}


def help_layout(how_to_ask: str, footnote: str = "") -> Layout:
    """Lays out the help. `how_to_ask` leads into the examples, and `footnote` follows them."""
    opening = f"I quote what reviewers said in past code reviews. {how_to_ask}"
    header: list[Element] = [text_line(opening)]
    for question, purpose in EXAMPLES.items():
        header.append(Line([Label("• "), Label(question, is_code=True), Label(f"  {purpose}")]))
    footer: list[Element] = []
    if footnote:
        footer.append(text_line(footnote, Role.FOOTNOTE))
    return Layout(title="How to ask Precedent", header=header, footer=footer)
