"""Asks the knowledge base, makes a page of the answer with its buttons, and shares that page."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from bot import metrics
from bot.answers.query.parse import to_query_string
from bot.chat import buttons
from bot.chat.buttons import PAGE_SIZE, PageRef
from bot.chat.conversation import Conversation, Turn
from bot.chat.messages import ChatPage, page_to_copy, plain_page
from bot.errors import PrecedentError, UsageError
from bot.knowledge.state.store import State
from bot.layout.answer import answer_layout
from bot.layout.elements import Role, text_line
from bot.layout.markdown import markdown_quotations
from bot.models import Answer, Excerpt, GuideSection, Question
from bot.text.formatting import counted, projects_in_words

NO_MORE = "That is all I found."

_MOST_CHOICES = 8
_LLM_BUSY = "The language model is busy, so I picked these without it."
_RESTRICTED = "I can't share this here: part of it is from a project limited to another channel."
_CHANGED = "This answer has changed since you saw it."
_CHANNEL_VERSION = "Without the projects that this channel may not see, the answer is this one."


def first_page(conversation: Conversation, page: PageRef) -> tuple[PageRef, Answer]:
    """Answers a new question, and searches everywhere if the default projects have nothing."""
    with _waiting_for_llm(conversation) as may_wait:
        answer = ask(conversation, page, llm=may_wait)
        if page.within and (answer.kind == "chat" or answer.outcome != "answered"):
            everywhere = replace(page, within=())
            wider = ask(conversation, everywhere, llm=may_wait)
            if not answer.excerpts or wider.outcome == "answered":
                _say_defaults_failed(wider, page)
                page, answer = everywhere, wider
    if not may_wait and answer.excerpts and not page.is_check:
        add_notice(answer, _LLM_BUSY)
    return page.answered(answer), answer


def further_page(conversation: Conversation, page: PageRef) -> ChatPage:
    """Shows a later page of an answer, in the same order and without the language model."""
    answer = ask(conversation, page)
    if not answer.excerpts:
        return plain_page(NO_MORE, "no more", is_open=conversation.message.is_open)
    return next_turn(conversation, page.answered(answer), answer)


def ask(conversation: Conversation, page: PageRef, *, llm: bool = False) -> Answer:
    """Returns the answer for a page, from what its viewer may see."""
    precedent, viewer = conversation.precedent, conversation.viewer(page.is_open)
    if page.is_check:
        try:
            return precedent.check(
                page.question, limit=PAGE_SIZE, viewer=viewer, llm=llm, picked=page.picked
            )
        except PrecedentError as error:
            precedent.check_file()  # Whatever else fails is about the asker's diff or link.
            raise UsageError(str(error)) from None
    viewer = viewer.within(page.within or None)
    answer = precedent.ask(
        page.question,
        page.size,
        parsed=page.parsed,
        offset=page.offset,
        viewer=viewer,
        as_of=page.as_of or None,
        llm=llm,
        picked=page.picked,
    )
    if page.within and _quoted_in(answer):
        names = projects_in_words(sorted(precedent.visible(viewer)))
        add_notice(answer, f"Searched {names} first, as this channel's default.")
    return answer


def parsed(conversation: Conversation, page: PageRef) -> Question:
    """Returns a page's question. Only one that was too long for its button is parsed again."""
    return page.parsed or conversation.parse(page.question, page.is_open)


def narrowed(question: Question, is_open: bool, **changes: object) -> PageRef:
    """Returns the first page of a question with some of its fields changed."""
    changed = question.model_copy(update=changes)
    return PageRef(to_query_string(changed), changed, is_open=is_open)


def count(conversation: Conversation, answer: Answer) -> None:
    """Counts a message's question. One that needs a choice counts once that is made."""
    if not answer.choices:
        message = conversation.message
        record(conversation.knowledge.state, message.user, None, answer, message.received)


def record(state: State, user: str, route: str | None, answer: Answer, asked_at: float) -> None:
    """Counts a question for `usage` and the metrics. A `route` is a way other than the chat."""
    seconds = time.monotonic() - asked_at
    state.record_question(user, answer.outcome, seconds, route)
    metrics.questions.labels(route or "chat", answer.outcome).inc()
    metrics.answer_seconds.labels(route or "chat").observe(seconds)


def next_turn(conversation: Conversation, page: PageRef, answer: Answer) -> ChatPage:
    """Returns the page of an answer, and keeps it for the next message to build on."""
    conversation.keep(Turn.of(page, answer))
    return page_of(conversation, page, answer, is_open=conversation.message.is_open)


def page_of(
    conversation: Conversation, page: PageRef, answer: Answer, *, is_open: bool
) -> ChatPage:
    """Returns the page of an answer, with its buttons."""
    shown = bare_page(answer, counted(len(answer.excerpts), "excerpt"), is_open=is_open)
    if answer.choices:
        return _with_choices(conversation, shown, page, answer.choices)
    leads_to = {}
    if answer.more and not page.is_check:
        leads_to[buttons.MORE] = page.following()
    if _quoted_in(answer) and conversation.message.can_share and not is_open:
        leads_to[buttons.SHARE] = page
    if _quoted_in(answer) and not page.is_check:
        leads_to[buttons.COPY_ANSWER] = page
    if page.within:
        leads_to[buttons.EVERYWHERE] = PageRef(page.question, page.parsed, is_open=page.is_open)
    state = conversation.knowledge.state
    shown.buttons = [buttons.page_button(action, to, state) for action, to in leads_to.items()]
    # A diff is somebody's code, and no question to pass on.
    shown.buttons += buttons.vote_buttons("" if page.is_check else page.question)
    return shown


def bare_page(answer: Answer, outcome: str, *, is_open: bool) -> ChatPage:
    """Returns the page of an answer, with no buttons but Thread beside each remark."""
    layout = answer_layout(answer)
    page = ChatPage(layout, outcome, is_open=is_open)
    for number, section in enumerate(layout.body):
        if section.citation:
            page.thread_buttons[number] = buttons.comment_button(buttons.THREAD, section.citation)
    return page


def share(conversation: Conversation, page: PageRef) -> ChatPage:
    """Posts the excerpts that the asker saw, in an answer made for the whole channel."""
    seen = ask(conversation, page)
    if page.answered(seen).fingerprint != page.fingerprint:
        if not _quoted_in(seen) or seen.outcome != "answered":
            raise UsageError(f"{_CHANGED} Ask again, then share.")
        return _offer(conversation, page, seen, _CHANGED, "offered the new version")
    check_shareable(conversation, [*seen.excerpts, *seen.documents])
    # The asker's heading, counts, notices and order may tell what the channel is not to see,
    # and so may a word that was read as a name.
    if not (page.is_open or page.is_check):
        page = replace(page, parsed=conversation.parse(page.question, is_open=True))
    page = replace(page, is_open=True)
    shared = ask(conversation, page)
    if not _quoted_in(shared):
        raise UsageError(_RESTRICTED)
    if _quoted_in(shared) != _quoted_in(seen):
        return _offer(conversation, page, shared, _CHANNEL_VERSION, "offered the channel's version")
    posted = bare_page(shared, "shared", is_open=True)
    # The question was typed in private, so it is not for others to pass on.
    return replace(posted, buttons=buttons.vote_buttons(""), shared_by=conversation.message.user)


def copy(conversation: Conversation, page: PageRef) -> ChatPage:
    """Gives what the asker saw as Markdown quotations."""
    answer = ask(conversation, page)
    if page.answered(answer).fingerprint != page.fingerprint:
        raise UsageError(f"{_CHANGED} Ask again, then copy.")
    return page_to_copy(markdown_quotations(answer))


def check_shareable(conversation: Conversation, quoted: Sequence[Excerpt | GuideSection]) -> None:
    """Raises UsageError unless these quotations may be posted to the whole channel."""
    if not conversation.message.is_open:
        raise UsageError("I don't share here.")
    if not {each.project for each in quoted} <= set(conversation.visible(is_open=True)):
        raise UsageError(_RESTRICTED)


def _offer(
    conversation: Conversation, page: PageRef, answer: Answer, reason: str, outcome: str
) -> ChatPage:
    add_notice(answer, f"Not shared yet. {reason}")
    offered = page_of(conversation, page.answered(answer), answer, is_open=False)
    return replace(offered, outcome=outcome)


def _with_choices(
    conversation: Conversation, shown: ChatPage, page: PageRef, choices: list[str]
) -> ChatPage:
    question, state = parsed(conversation, page), conversation.knowledge.state
    for choice in choices[:_MOST_CHOICES]:
        chosen = narrowed(question, page.is_open, reviews=[choice])
        shown.buttons.append(buttons.page_button(buttons.CHOICE, chosen, state, choice))
    if len(choices) > _MOST_CHOICES:
        others = f"For one of {len(choices) - _MOST_CHOICES} more, type its project."
        shown.layout.footer.append(text_line(others, Role.FOOTNOTE))
    return replace(shown, layout=replace(shown.layout, title="Which review do you mean"))


@contextmanager
def _waiting_for_llm(conversation: Conversation) -> Iterator[bool]:
    """Yields whether this asker may wait for the language model, which only so many may."""
    if not conversation.precedent.settings.precedent_llm_url:
        yield True
    elif not conversation.llm_places.acquire(blocking=False):
        yield False
    else:
        try:
            with conversation.message.while_waiting():
                yield True
        finally:
            conversation.llm_places.release()


def add_notice(answer: Answer, sentence: str) -> None:
    """Puts a sentence before an answer's notice."""
    answer.notice = f"{sentence} {answer.notice or ''}".strip()


def _say_defaults_failed(answer: Answer, page: PageRef) -> None:
    if _quoted_in(answer):
        names = projects_in_words(list(page.within))
        add_notice(answer, f"This channel's default, {names}, had no answer: searched everywhere.")


def _quoted_in(answer: Answer) -> set[tuple[str, str]]:
    """Returns the project and the id or link of each remark and each section of a guide."""
    sections = {(section.project, section.url) for section in answer.documents}
    return sections | {(excerpt.project, excerpt.id) for excerpt in answer.excerpts}
