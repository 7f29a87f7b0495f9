"""Dresses a point as an excerpt: its words, its code, its repeats, and what came of it."""

from bot.answers.folding import Point
from bot.answers.passages import commented_code, passage
from bot.answers.threads import Conversations
from bot.answers.topic import Topic
from bot.knowledge.encoder import Encoder
from bot.knowledge.view import Entry, View
from bot.models import Excerpt, Reply

_REPLY_SIZE = 120
_REVIEWS_SEARCHED_FOR_ECHOES = 3


class Excerpts:
    def __init__(self, view: View, encoder: Encoder | None) -> None:
        self._view = view
        self._encoder = encoder
        self.conversations = Conversations(view)

    def bare(self, entry: Entry, topic: Topic | None = None, size: int = 360) -> Excerpt:
        comment = self._view.comment(entry.pk)
        return Excerpt.model_validate(
            comment.model_dump()
            | {
                "text": passage(comment.body, topic, self._encoder, size),
                "code": commented_code(comment.code, comment.line),
                "by_review_author": entry.by_review_author,
            }
        )

    def of(self, point: Point, topic: Topic | None = None) -> Excerpt:
        entry = point.lead.entry
        excerpt = self.bare(entry, topic)
        excerpt.newest, excerpt.theme = point.is_newest, point.theme
        if point.lead.signals:
            signals = point.lead.signals | {"score": point.lead.score}
            excerpt.signals = {name: round(value, 3) for name, value in signals.items()}
        self._add_repeats(excerpt, point)
        self._add_thread(excerpt, entry)
        return excerpt

    def _add_repeats(self, excerpt: Excerpt, point: Point) -> None:
        lead = point.lead.entry
        reviews = list(dict.fromkeys(entry.review_pk for entry in [lead, *point.repeats]))
        echoes = [
            echo
            for entry in [lead, *point.repeats]
            if entry.review_pk in reviews[:_REVIEWS_SEARCHED_FOR_ECHOES]
            and entry.review_pk in self._view.reviews_with_echoes
            for echo in self.conversations.of(entry).echoes(entry)
        ]
        elsewhere = [entry for entry in point.repeats if entry.review_pk != lead.review_pk]
        here = [entry for entry in point.repeats if entry.review_pk == lead.review_pk]
        repeats = {entry.pk: entry for entry in [*elsewhere, *here, *echoes]}
        excerpt.repeats = [entry.citation() for entry in repeats.values()]
        excerpt.other_reviews = len(reviews) - 1
        excerpt.repeated_by = len({entry.author for entry in elsewhere})

    def _add_thread(self, excerpt: Excerpt, entry: Entry) -> None:
        conversation = self.conversations.of(entry)
        excerpt.in_reply_to = self._reply(conversation.answered_by(entry))
        later = conversation.after(entry)
        others = [other for other in later if other.author != entry.author]
        first = next(
            (other for other in others if other.by_review_author), others[0] if others else None
        )
        excerpt.reply = self._reply(first)
        if later and later[-1] is not first:
            excerpt.last_word = self._reply(later[-1])
            excerpt.replies_between = len(later) - 1 - (later.index(first) + 1 if first else 0)

    def _reply(self, entry: Entry | None) -> Reply | None:
        text = passage(self._view.comment(entry.pk).body, size=_REPLY_SIZE) if entry else ""
        if not (entry and text):
            return None
        cited = entry.citation().model_dump()
        return Reply(**cited, text=text, by_review_author=entry.by_review_author)
