"""The exchange around one comment, in the form of an answer."""

from bot import links
from bot.answers import wording
from bot.answers.excerpts import Excerpts
from bot.answers.passages import commented_code
from bot.errors import PrecedentError, UsageError
from bot.knowledge.view import View
from bot.models import Answer

_NEIGHBOURS = 3
_MOST_SHOWN = 30
_CODE_LINES = 12


def exchange(name: str, project: str | None, view: View) -> Answer:
    found = view.comments_named(name)
    exact = {pk: comment for pk, comment in found.items() if comment.project == project}
    found = exact or {pk: c for pk, c in found.items() if links.names_project(c.project, project)}
    if not found:
        raise PrecedentError(f"No comment has the id {name}.")
    if len(found) > 1:
        choices = [f"{comment.id} in {comment.project}" for comment in found.values()]
        raise UsageError(
            f"That could be {wording.in_words(choices[:5], 'or')}. Give one id, and --project."
        )
    ((pk, comment),) = found.items()
    view.human[pk] = True  # Asked for by its id, even a bot's comment is shown.
    (entry,) = view.entries([pk])
    excerpts = Excerpts(view, None)
    conversation = excerpts.conversations.of(entry)
    opener = conversation.opener(entry)
    entries = [opener, *conversation.after(opener)]
    is_discussion = not (comment.path or comment.code or comment.reply_to)
    if is_discussion:
        general = {e.pk for e in conversation.entries if not view.cards["path"][e.pk]}
        entries = conversation.sorted(entries + conversation.around(entry, _NEIGHBOURS, general))
    total = len(entries)
    place = [other.pk for other in entries].index(pk)
    start = max(0, min(place - _MOST_SHOWN // 2, total - _MOST_SHOWN))
    shown = [excerpts.bare(other, size=600) for other in entries[start : start + _MOST_SHOWN]]
    shown = [excerpt for excerpt in shown if excerpt.text or excerpt.id == comment.id]
    for excerpt in shown:
        excerpt.code = None
    shown[0].code = commented_code(comment.code, comment.line, _CODE_LINES)
    kind = "of the discussion around it" if is_discussion else "in this thread"
    extent = (
        f"{len(shown)} of {total} comments"
        if total > _MOST_SHOWN
        else wording.counted(len(shown), "comment")
    )
    return Answer(
        question=name,
        kind="thread",
        subject=wording.review_label(comment.review, comment.review_title),
        summary=f"{extent} {kind}, in {comment.project}",
        excerpts=shown,
        focus=comment.id,
        projects=[entry.project],
    )
