"""Whom to ask: the reviewers who said most, favouring those who are still active."""

from collections import defaultdict
from datetime import date

from bot.answers.ranking import Match
from bot.knowledge.view import View
from bot.models import Person

_HALF_LIFE_DAYS = 730
_WEIGHED = 10


def knowledgeable(matches: list[Match], view: View, count: int) -> list[tuple[Person, Match]]:
    """Each person with their best remark. `matches` are best first."""
    theirs: dict[str, list[Match]] = defaultdict(list)
    reviewing = [match for match in matches if not match.entry.by_review_author] or matches
    for match in reviewing:
        if match.entry.author:
            theirs[match.entry.author].append(match)
    reviews = {author: len({m.entry.review_pk for m in own}) for author, own in theirs.items()}
    within = view.in_projects({match.entry.project for match in matches})
    people = [
        Person(
            author=author,
            reviews=reviews[author],
            last_seen=view.last_seen(author, within),
            url=theirs[author][0].entry.url,
        )
        for author in sorted(reviews, key=reviews.__getitem__, reverse=True)[: max(_WEIGHED, count)]
    ]
    # Measured from the latest of them, so that an archive of any age ranks alike.
    latest = max((person.last_seen for person in people if person.last_seen), default=date.min)

    def standing(person: Person) -> float:
        away = (latest - (person.last_seen or latest)).days
        return float(person.reviews * 0.5 ** (away / _HALF_LIFE_DAYS))

    people.sort(key=standing, reverse=True)
    return [(person, theirs[person.author][0]) for person in people[:count]]
