"""Builds an excerpt from a remark: its passage, its code, its repeats and its replies."""

from bot.answers.context import Context
from bot.answers.passages import USUAL_SIZE, select_passage
from bot.answers.query.terms import Query
from bot.answers.ranking.marks import marks_of
from bot.answers.ranking.repeats import Point
from bot.answers.threads import Threads
from bot.knowledge.read.comments import IndexedComment
from bot.models import Excerpt, Reply
from bot.models.marks import Mark
from bot.text.diffs import commented_lines

_REPLY_SIZE = 120
_REVIEWS_SEARCHED_FOR_DITTOS = 3


class ExcerptBuilder:
    """Builds the excerpts of one answer."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.threads = Threads(context.index)

    def of_comment(
        self, comment: IndexedComment, query: Query | None = None, size: int = USUAL_SIZE
    ) -> Excerpt:
        """Returns an excerpt of about `size` characters, without repeats or replies."""
        mark = marks_of([comment], self._context).get(comment.pk)
        return self._excerpt(comment, mark, query, size)

    def _excerpt(
        self, comment: IndexedComment, mark: Mark | None, query: Query | None, size: int
    ) -> Excerpt:
        stored = self._context.index.stored_comment(comment.pk)
        shown = {
            "text": select_passage(stored.body, query, self._context.embedder, size, comment.terms),
            "code": commented_lines(stored.code, stored.line),
            "by_review_author": comment.by_review_author,
        }
        excerpt = Excerpt.model_validate(stored.model_dump() | shown)
        if mark:
            excerpt.standing, excerpt.marked_by, excerpt.marked_at = mark.standing, mark.by, mark.at
        return excerpt

    def of_point(self, point: Point, query: Query | None = None) -> Excerpt:
        """Returns an excerpt of the point's lead, with its repeats and its replies."""
        lead = point.lead
        scope, keys = self._context.scope, point.keys
        mark = point.mark or marks_of([lead.comment], self._context).get(lead.comment.pk)
        excerpt = self._excerpt(lead.comment, mark, query, USUAL_SIZE)
        excerpt.newest, excerpt.earlier = point.is_newest, point.is_earlier
        excerpt.stale = not (scope.recent[keys] | scope.rules[keys]).any()
        excerpt.theme = point.theme
        if lead.features:
            signals = lead.features | {"score": lead.score}
            excerpt.signals = {name: round(value, 3) for name, value in signals.items()}
        self._add_repeats(excerpt, point)
        self._add_replies(excerpt, lead.comment)
        return excerpt

    def _add_repeats(self, excerpt: Excerpt, point: Point) -> None:
        lead = point.lead.comment
        members = [lead, *point.repeats]
        reviews = list(dict.fromkeys(member.review_pk for member in members))
        searched = self._context.scope.reviews_with_dittos.intersection(
            reviews[:_REVIEWS_SEARCHED_FOR_DITTOS]
        )
        dittos = []
        for member in members:
            if member.review_pk in searched:
                dittos += self.threads.of(member).dittos_of(member)
        elsewhere = [each for each in point.repeats if each.review_pk != lead.review_pk]
        here = [each for each in point.repeats if each.review_pk == lead.review_pk]
        repeats = {each.pk: each for each in [*elsewhere, *here, *dittos]}
        excerpt.repeats = [each.citation() for each in repeats.values()]
        excerpt.other_reviews = len(reviews) - 1
        excerpt.repeated_by = len({each.author for each in elsewhere})

    def _add_replies(self, excerpt: Excerpt, comment: IndexedComment) -> None:
        review = self.threads.of(comment)
        excerpt.in_reply_to = self._reply(review.answered_by(comment))
        replies = review.replies_to(comment)
        first = _main_reply(comment, replies)
        excerpt.reply = self._reply(first)
        unshown = replies[replies.index(first) + 1 :] if first else replies
        if unshown:
            excerpt.last_word = self._reply(unshown[-1])
            excerpt.replies_between = len(unshown) - 1

    def _reply(self, comment: IndexedComment | None) -> Reply | None:
        if comment is None:
            return None
        body = self._context.index.stored_comment(comment.pk).body
        text = select_passage(body, size=_REPLY_SIZE, own=comment.terms)
        if not text:
            return None
        cited = comment.citation().model_dump()
        return Reply(**cited, text=text, by_review_author=comment.by_review_author)


def _main_reply(comment: IndexedComment, replies: list[IndexedComment]) -> IndexedComment | None:
    """Returns the first reply by the change's author, else the first by anybody else."""
    by_others = [reply for reply in replies if reply.author != comment.author]
    by_author = [reply for reply in by_others if reply.by_review_author]
    return next(iter(by_author + by_others), None)
