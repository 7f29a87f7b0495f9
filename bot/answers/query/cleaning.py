"""Takes out of a chat message what is no part of any question: greetings, thanks and emoji."""

import re
import unicodedata

CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
# Stands for a span of code while the prose around it is changed.
_PLACEHOLDER = "\ue001"
_TYPOGRAPHY = str.maketrans("“”„‘’", '"""\'\'')
_EMOJI_CODE = re.compile(r"(?<![\w:])(?::(?:[a-z][a-z0-9_+-]*|[+-]1|100):)+(?![\w:])")
_SMILEY = re.compile(r"(?<!\S)[:;]-?[)(DP](?!\S)")
_BOLD = re.compile(r"(?<![\w*])(\*{1,2})(\w(?:[^*\n]*[^\s*])?)\1(?![\w*])")
_ITALIC = re.compile(r"(?<!\S)([_~])([^\W_](?:[^_~\n]*[^\W_])?)\1(?=[\s?!.,]|\Z)")
_COPIED = re.compile(r"[(/]?\b(?:cc|fyi|ping)\b:?(?:[ ,]*(?:and )?@[\w.-]+)+\)?", re.IGNORECASE)
_GREETING = re.compile(
    r"\A\W*(?:hi|hey+|hello|hiya|howdy|yo|(?:good )?(?:morning|afternoon|evening))"
    r"(?: +(?:all|there|team|folks|everyone|people|guys|bot|precedent|@[\w.-]+))*"
    r"(?: *[,.!:–—-]+|(?= +(?!world\b))|\Z)",
    re.IGNORECASE,
)
_THANKS = re.compile(
    r"(?:\A|(?<=[\s,.?!]))(?:many |and )?(?:thanks|thank you|thx|tia|ty|cheers)"
    r"(?: (?:a lot|so much|very much|in advance|again|all|everyone))*(?: *[,.!]+|\s*\Z)",
    re.IGNORECASE,
)
_APOLOGY = re.compile(
    r"(?:\A|(?<=[,.?!] ))\s*(?:(?:so |and )?(?:sorry|apologies)\b[^,.?!\n]{0,60}[,.?!](?: but\b)?"
    r"|(?:an? |just an? )?(?:\w+ ){0,2}?(?:q|question|one|thing) *(?::|,| [–—-]))",
    re.IGNORECASE,
)


def clean_message(text: str) -> str:
    """Returns a message without its pleasantries and formatting. Code and line breaks stay."""
    text = unicodedata.normalize("NFC", text)
    text = "".join(map(_printable, text.replace("\r\n", "\n").translate(_TYPOGRAPHY)))
    code = CODE.findall(text)
    prose = CODE.sub(_PLACEHOLDER, text)
    prose = _ITALIC.sub(r"\2", _BOLD.sub(r"\2", prose))
    for pattern in (_EMOJI_CODE, _SMILEY, _COPIED, _GREETING, _THANKS, _APOLOGY):
        prose = pattern.sub(" ", prose).strip()
    prose = re.sub(r" +", " ", prose)
    spans = iter(code)
    return re.sub(_PLACEHOLDER, lambda _: next(spans), prose)


def _printable(character: str) -> str:
    is_emoji = unicodedata.category(character) == "So" or character == "\ufe0f"
    if character == "\n" or (character.isprintable() and not is_emoji):
        return character
    return " "
