"""Defines what all items that a forge lists have in common."""

from pydantic import BaseModel

from bot.models import UtcDatetime


class Item(BaseModel):
    """Stands for anything that a forge lists."""

    id: int | str


class Dated(Item):
    """Stands for a listed item that says when it last changed."""

    updated_at: UtcDatetime
