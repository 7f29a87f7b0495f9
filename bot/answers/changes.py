"""The changes whose own title or description is on the subject."""

from bot.answers.topic import Topic
from bot.knowledge.encoder import Encoder
from bot.knowledge.view import ChangeEntry, View
from bot.knowledge.words import any_phrase
from bot.models import Change, Question

_ENOUGH_OF_SUBJECT, _NEARLY_ALL = 0.5, 0.8
_TITLE_MEANING = 0.55
_WEIGHED, _SHOWN = 6, 2
_NEARLY_AS_GOOD = 0.85


def changes_on(
    topic: Topic, question: Question, view: View, encoder: Encoder | None, *, is_alone: bool
) -> list[Change]:
    """`is_alone` says that no remark was found, so only a close fit will do."""
    if not topic.concepts or question.authors or question.reviews or question.paths:
        return []
    # Whatever holds enough of the subject holds one of its weightiest concepts.
    needed, rest = [], 1.0
    for concept in sorted(topic.concepts, key=lambda concept: -concept.weight):
        if rest >= _ENOUGH_OF_SUBJECT:
            needed += concept.forms
        rest -= concept.weight
    whole = " AND ".join(f"({any_phrase(concept.forms)})" for concept in topic.concepts)
    query = f"title: ({any_phrase(needed)})" + (
        f" OR description: ({whole})" if topic.pairs else ""
    )
    projects = {
        view.projects[pk] for name in question.projects for pk in view.projects_called(name)
    }
    fits = [
        (fit, entry)
        for entry in view.changes_holding(query)
        if _passes(entry.change, question, projects)
        and (fit := _fit(entry, topic)) >= (_NEARLY_ALL if is_alone else _ENOUGH_OF_SUBJECT)
    ]
    fits = sorted(
        fits, key=lambda pair: (round(pair[0], 1), _standing(pair[1].change)), reverse=True
    )[:_WEIGHED]
    if fits and encoder and topic.vector is not None:
        cosines = encoder.encode([entry.change.title or "" for _, entry in fits]) @ topic.vector
        fits = [
            (fit + cosine, entry)
            for (fit, entry), cosine in zip(fits, cosines.tolist(), strict=True)
            if cosine >= _TITLE_MEANING
        ]
    best = max((fit for fit, _ in fits), default=0)
    good = [entry.change for fit, entry in fits if fit >= _NEARLY_AS_GOOD * best]
    return sorted(good, key=_standing, reverse=True)[:_SHOWN]


def _fit(entry: ChangeEntry, topic: Topic) -> float:
    in_title = topic.coverage(entry.title_terms)
    # One word of several is not the subject, unless the others hardly matter.
    words = sum(bool(concept.count_in(f" {entry.title_terms} ")) for concept in topic.concepts)
    sentences = [concept.sentences_in(f" {entry.description_terms} ") for concept in topic.concepts]
    is_described = len(sentences) > 1 and bool(set.intersection(*sentences))
    return max(in_title if words > 1 or in_title >= _NEARLY_ALL else 0, 0.7 * is_described)


def _standing(change: Change) -> tuple[bool, float]:
    return change.state == "merged", change.closed_at.timestamp() if change.closed_at else 0


def _passes(change: Change, question: Question, projects: set[str]) -> bool:
    day = change.closed_at.date() if change.closed_at else None
    is_late_enough = not question.since or bool(day and day >= question.since)
    is_early_enough = not question.before or bool(day and day < question.before)
    return (
        is_late_enough and is_early_enough and (not question.projects or change.project in projects)
    )
