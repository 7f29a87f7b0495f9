"""Reads phrases and picks from a language model's reply, and throws away all else."""

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from bot.errors import LanguageModelError
from bot.text.spans import printable

OUT_OF_SHAPE = "The language model's reply was not in the form asked for."
MOST_PHRASES, MOST_PICKS = 3, 5

_LONGEST_PHRASE = 80


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


def listed(body: bytes, name: str) -> list[object]:
    """Returns the list under `name` in the JSON that a chat completion's message holds."""
    # An error's own message would quote the reply, so none is chained.
    try:
        choice = _Completion.model_validate_json(body).choices[0]
    except ValidationError:
        raise LanguageModelError(OUT_OF_SHAPE) from None
    if choice.message.refusal or choice.finish_reason == "content_filter":
        raise LanguageModelError("The language model declined the request.")

    # Some servers leave out the opening tag of the reasoning, and a cut reply lacks the closing.
    text = (choice.message.content or "").rpartition("</think>")[2].partition("<think>")[0]
    try:
        values = from_json(text[text.find("{") : text.rfind("}") + 1]).get(name)
    except ValueError:
        raise LanguageModelError(OUT_OF_SHAPE) from None
    if not isinstance(values, list):
        raise LanguageModelError(OUT_OF_SHAPE)
    return values


def phrases_in(values: list[object]) -> list[str]:
    """Returns the first few different phrases, each on one line and of bounded length."""
    texts = [" ".join(printable(value).split()) for value in values if isinstance(value, str)]
    if values and not texts:
        raise LanguageModelError(OUT_OF_SHAPE)
    # A small model may copy the dots from the prompt's form.
    different = dict.fromkeys(text[:_LONGEST_PHRASE].strip() for text in texts if text.strip("."))
    return list(different)[:MOST_PHRASES]


def picks_in(values: list[object], count: int) -> list[int]:
    """Returns the first few different positions, from 0, among `count` candidates."""
    # Compared as text, so that "3" counts and true does not.
    positions = {str(position + 1): position for position in range(count)}
    picks = [positions[number] for number in map(str, values) if number in positions]
    if values and not picks:
        raise LanguageModelError(OUT_OF_SHAPE)
    return list(dict.fromkeys(picks))[:MOST_PICKS]
