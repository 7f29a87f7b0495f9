import inspect
import typing

import pytest
from pydantic import BaseModel

import bot
from bot import models

METHODS = [name for name in vars(bot.Precedent) if not name.startswith("_")]


def own_types(hint):
    if isinstance(hint, type) and hint.__module__.startswith("bot."):
        yield hint
    for argument in typing.get_args(hint):
        yield from own_types(argument)


@pytest.mark.parametrize("method", ["__init__", *METHODS])
def test_every_type_in_a_signature_is_exported(method):
    hints = typing.get_type_hints(getattr(bot.Precedent, method)).values()
    assert {kind.__name__ for hint in hints for kind in own_types(hint)} <= set(bot.__all__)


def test_every_method_that_answers_takes_a_viewer():
    answering = [
        name
        for name in METHODS
        if typing.get_type_hints(getattr(bot.Precedent, name)).get("return") is bot.Answer
    ]
    takes_none = [
        name
        for name in answering
        if "viewer" not in inspect.signature(getattr(bot.Precedent, name)).parameters
    ]
    # A branch is checked in the operator's own checkout.
    assert (len(answering), takes_none) == (6, ["check_branch"])


def test_every_field_has_a_description():
    records = [
        kind
        for kind in vars(models).values()
        if isinstance(kind, type) and issubclass(kind, BaseModel)
    ]
    fields = [field for kind in records for field in kind.model_fields.items()]
    assert fields
    assert not [name for name, field in fields if not field.description]


def test_a_program_adds_comments_and_keeps_its_own_unchanged(kb):
    comment = bot.Comment(body="Close the socket", url="https://reviews.example.org/D5")
    assert kb.add([comment], project="vault", channels="C01").outcomes == {"new": 1}
    assert (comment.id, comment.project) == (None, None)
    assert kb.restrictions() == {"vault": ["C01"]}
    assert kb.plan_forget(review="D5").comments == kb.status().comments == 1
