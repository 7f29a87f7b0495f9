"""Answers with the thread around one comment."""

from bot.answers.context import Context
from bot.answers.excerpts import ExcerptBuilder
from bot.answers.threads import ReviewThreads
from bot.knowledge.read.comments import IndexedComment
from bot.models import Answer, Comment
from bot.text.diffs import commented_lines
from bot.text.formatting import counted, review_label

_NEIGHBOURS = 3
_MOST_SHOWN = 30
_EXCERPT_SIZE = 600
_CODE_LINES = 12


def answer_thread(name: str, pk: int, context: Context, *, whole: bool = False) -> Answer:
    """Returns the thread of a comment that was asked for as `name`. `whole` leaves no text out."""
    stored = context.index.stored_comment(pk)
    is_discussion = not (stored.path or stored.code or stored.reply_to)
    thread = _thread_of(pk, context, with_neighbours=is_discussion)

    position = [comment.pk for comment in thread].index(pk)
    start = max(0, min(position - _MOST_SHOWN // 2, len(thread) - _MOST_SHOWN))
    builder = ExcerptBuilder(context)
    excerpts = []
    for comment in thread[start : start + _MOST_SHOWN]:
        excerpt = builder.of_comment(comment, size=_EXCERPT_SIZE)
        excerpt.code = None
        if whole:
            excerpt.text = context.index.stored_comment(comment.pk).body
        if excerpt.text or comment.pk == pk:
            excerpts.append(excerpt)
    excerpts[0].code = commented_lines(stored.code, stored.line, _CODE_LINES)
    return Answer(
        question=name,
        kind="thread",
        subject=review_label(stored.review, stored.review_title),
        summary=_summary(len(excerpts), len(thread), stored, is_discussion),
        excerpts=excerpts,
        focus=stored.id,
        projects=[thread[0].project],
    )


def _thread_of(pk: int, context: Context, *, with_neighbours: bool) -> list[IndexedComment]:
    columns = context.scope.columns
    # Asked for by its id, even a bot's comment is shown.
    review = ReviewThreads(context.index.comments_of_review(int(columns.review[pk]), also=pk))
    comment = next(each for each in review.comments if each.pk == pk)
    opener = review.opener_of(comment)
    thread = [opener, *review.replies_to(opener)]
    if with_neighbours:
        general = {each.pk for each in review.comments if not columns.path[each.pk]}
        thread += review.neighbours_of(comment, _NEIGHBOURS, general)
    return review.in_order(thread)


def _summary(shown: int, total: int, comment: Comment, is_discussion: bool) -> str:
    extent = f"{shown} of {total} comments" if total > _MOST_SHOWN else counted(shown, "comment")
    where = "of the discussion around it" if is_discussion else "in this thread"
    return f"{extent} {where}, in {comment.project}"
