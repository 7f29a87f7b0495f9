"""Tells what a review tool wrote by the way it is set. No tool is known by name."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.text.terms import terms, words_of
from bot.text.word_lists import is_request, word_set

_inline = MarkdownIt("commonmark")
_SMALL_PRINT = ("<sub>", "<sup>", "<small>", "<i>", "<em>")
_OPENINGS = ("*", "_", "[", "#", "<")
_ROBOT = ("🤖", ":robot:")
_LONGEST_LINE = 1000
_MOST_WORDS_IN_A_FRAME, _MOST_WORDS_IN_A_LABEL = 12, 4
_LABEL = re.compile(r"\W{0,4}?(?:\[([^\]\n]+)\](?!\()|\*\*([^*\n]+)\*\*|#+ (.+))")
_STATUS = re.compile(r"\w+ \d+ of \d+ |[*_]\[[^\]]{1,40}\]\([^)]+\)[*_] \w+:")
_CREDIT = re.compile(
    r"(?:<\w+>|[\W_]){0,4}(?:Sent|Made|Written|(?:Post|Review|Generat|Power|Creat|Publish|Submitt)ed)"
    r" (?:by|from|in|on behalf of|through|using|via|with) [A-Z@\[<*]"
)
_PROGRAM = word_set("agent ai assistant automated automatic automatically bot llm")
_WRITING = word_set("comment feedback message review reviewed reviewer suggestion")
# People who type into a comment box seldom write these.
_LAYOUT = re.compile(r"<(?:a |img |h\d>|su[bp]>|details|table|!--)|\[!\[|\n#+ |\n\|")
_ICON = re.compile(r"[\u2300-\u27bf\U0001f300-\U0001faff]|:\w+:")


def is_frame(line: str, *, in_tools_comment: bool = False) -> bool:
    """Tells a line of small print around a link, such as "*Sent from [a tool](…)*".

    In a comment that a tool is known to have set, so is any small print, and a tally.
    """
    if in_tools_comment and _STATUS.match(line):
        text: str | None = re.sub(r"https?://\S+", "", line)
    elif line.startswith(_OPENINGS) and (in_tools_comment or "://" in line):
        text = _small_print(line)
    else:
        return False
    if text is None or is_request(terms(text).split()):
        return False
    return len(words_of(text)) <= _MOST_WORDS_IN_A_FRAME * (1 + in_tools_comment)


def is_credit(line: str, is_ruled_off: bool) -> bool:
    """Tells a line such as "Written with Lantern", if it is in small print or below a rule."""
    return bool(_CREDIT.match(line)) and (is_ruled_off or _small_print(line) is not None)


def is_signed_by_program(body: str) -> bool:
    """Tells whether an opening label or closing small print says that a program wrote a comment."""
    body = body.strip()
    last_line = body[body.rfind("\n") + 1 :]
    if body.startswith(_ROBOT):
        return True
    if label := _LABEL.match(body, 0, _LONGEST_LINE):
        words = words_of(label[label.lastindex or 0])
        if len(words) <= _MOST_WORDS_IN_A_LABEL and _names_a_program(words):
            return True
    if last_line == body or not last_line.startswith(_OPENINGS):
        return False
    words = words_of(_small_print(last_line) or "")
    return words[:1] in (["this"], ["automated"], ["ai"]) and _names_a_program(words)


def is_laid_out(body: str) -> bool:
    """Tells whether a comment has the headings, icons or HTML in which tools write notices."""
    return bool(_ICON.match(body) or _LAYOUT.search(f"\n{body}"))


def _names_a_program(words: list[str]) -> bool:
    return not (_PROGRAM.isdisjoint(words) or _WRITING.isdisjoint(words))


def _small_print(line: str) -> str | None:
    """Returns a line's words outside links, if all of it is in italics or small print."""
    if len(line) > _LONGEST_LINE or line.startswith(("* ", "**", "[", "#")):
        return None
    tokens = _inline.parseInline(line.strip())[0].children or []
    if not tokens or not _is_set_apart(tokens):
        return None
    texts, links = [], 0
    for token in tokens:
        if token.tag == "a":
            links += token.nesting
        elif token.type == "text" and not links:
            texts.append(re.sub(r"https?://\S+", "", token.content))
    return " ".join(texts)


def _is_set_apart(tokens: list[Token]) -> bool:
    if tokens[0].content in _SMALL_PRINT:
        return tokens[-1].content == tokens[0].content.replace("<", "</")
    return tokens[0].type == "em_open" and all(token.level for token in tokens[1:-1])
