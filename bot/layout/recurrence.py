"""Counts how often, by whom and when a remark was made."""

from datetime import date

from pydantic import BaseModel, Field

from bot.identity import person_key
from bot.links import link_key
from bot.models import Citation, Excerpt


class Recurrence(BaseModel):
    """The counts of a remark together with its repeats."""

    reviews: int = Field(description="In how many reviews it was said.")
    people: int = Field(description="How many named people said it.")
    first: date | None = Field(description="When it was first said.")
    last: date | None = Field(description="When it was last said.")
    links: list[str] = Field(description="Some repeats, each in another review.")


def recurrence_of(excerpt: Excerpt, most_links: int) -> Recurrence:
    """Counts an excerpt and its repeats."""
    said = [excerpt, *excerpt.repeats]
    days = [each.created_at.date() for each in said if each.created_at]
    return Recurrence(
        reviews=excerpt.other_reviews + 1,
        people=len({person_key(each.author) for each in said if each.author}),
        first=min(days, default=None),
        last=max(days, default=None),
        links=[each.url for each in in_other_reviews(excerpt)[:most_links]],
    )


def in_other_reviews(excerpt: Excerpt) -> list[Citation]:
    """Returns one of an excerpt's repeats for each review but its own."""
    firsts = {link_key(each.url): each for each in reversed(excerpt.repeats)}
    firsts.pop(link_key(excerpt.url), None)
    return [each for each in excerpt.repeats if firsts.get(link_key(each.url)) is each]
