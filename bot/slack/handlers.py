"""Answers each kind of request, once it is acknowledged and its asker is let in.

Each handler returns a few words for the log, which never hold the question. It raises UsageError
with what to tell the asker instead of an answer.
"""

import threading
from dataclasses import replace

from cachetools import LRUCache

from bot.errors import FileReplacedError, PrecedentError, UsageError
from bot.models import Answer, Excerpt
from bot.precedent import Precedent
from bot.slack import blocks, buttons, incoming
from bot.slack.access import Access, projects_open_in
from bot.slack.buttons import PageRef
from bot.slack.delivery import HomeTab, ReplyTarget
from bot.slack.home import Home
from bot.text.formatting import counted

# A channel, a thread, and the one person who can see the conversation, if not everybody can.
_Conversation = tuple[str, str | None, str | None]

_PAGE_SIZE = 3
_REMEMBERED_CONVERSATIONS = 5000

_EXTERNAL = "I don't share here: this channel is shared with another organisation."
_UNKNOWN_READERS = (
    "I can't see who reads this conversation, so I don't share here. "
    "In a private channel, invite me first: /invite @Precedent"
)
_RESTRICTED = "I can't share this here: part of it is from a project limited to another channel."
_CHANNEL_VERSION = (
    "Not shared yet. Without the projects that this channel may not see, the answer is this one."
)


class Handlers:
    """Answers commands, messages, clicks and App Home from one knowledge base."""

    def __init__(self, precedent: Precedent, access: Access) -> None:
        self._precedent = precedent
        self._access = access
        self._home = Home(precedent)
        self._last_pages: LRUCache[_Conversation, PageRef] = LRUCache(_REMEMBERED_CONVERSATIONS)
        self._lock = threading.Lock()

    def command(self, target: ReplyTarget, text: str, command_name: str) -> str:
        """Answers the slash command, to the asker alone."""
        if incoming.wants_help(text):
            target.send(blocks.help_message(command_name))
            return "help"
        page = PageRef(text)
        return _send_page(target, page, self._ask(target, page), can_share=target.can_share)

    def message(self, target: ReplyTarget, text: str, is_external: bool) -> str:
        """Answers a direct message or a mention, which may follow an earlier question up.

        `is_external` says that the event marks the channel as shared with another organisation.
        """
        if incoming.is_thanks(text):
            return "thanks"
        # The event's mark may be missing while an invitation is pending, so Slack is asked too.
        is_open = (
            not target.is_direct
            and not is_external
            and self._access.channel_sharing(target.channel) == "internal"
        )
        if incoming.wants_help(text):
            target.send(blocks.help_message(), openly=is_open)
            return "help"
        # What was asked openly in a thread, anybody there may follow up.
        conversation = (target.channel, target.thread, None if is_open else target.user)
        with self._lock:
            earlier = self._last_pages.get(conversation)
            if earlier is None and target.is_direct:
                earlier = self._last_pages.get((target.channel, None, target.user))
        page = self._next_page(target, PageRef(text, is_open=is_open), earlier)
        answer = self._ask(target, page)
        with self._lock:
            self._last_pages[conversation] = replace(page, as_of=answer.as_of)
        return _send_page(target, page, answer, can_share=False, openly=is_open)

    def file_without_words(self, target: ReplyTarget) -> str:
        """Answers a message that holds nothing but a file."""
        text = "I do not read files or snippets. Please type your question."
        target.send(blocks.plain_message(text))
        return "a file"

    def more(self, target: ReplyTarget, value: str) -> str:
        """Shows the next page to whoever clicked."""
        page = PageRef.from_value(value)
        return _send_page(target, page, self._ask(target, page), can_share=target.can_share)

    def thread(self, target: ReplyTarget, value: str) -> str:
        """Shows the thread around a remark to whoever clicked."""
        thread, focus = self._find_thread(target, value)
        target.send(blocks.thread_message(thread, focus, can_share=target.can_share))
        return "thread"

    def share(self, target: ReplyTarget, value: str) -> str:
        """Posts the excerpts that the asker saw, in an answer made for the whole channel."""
        page = PageRef.from_value(value)
        self._check_readers(target)
        seen = self._ask(target, page)
        if buttons.fingerprint(seen) != page.fingerprint:
            raise UsageError("This answer has changed since you saw it. Ask again, then share.")
        self._check_open(target, seen.excerpts)
        # The asker's heading, counts, notices and order may tell what the channel is not to see.
        open_page = replace(page, is_open=True)
        shared = self._ask(target, open_page)
        if not shared.excerpts:
            raise UsageError(_RESTRICTED)
        if _comments_of(shared) != _comments_of(seen):
            shared.notice = f"{_CHANNEL_VERSION} {shared.notice or ''}".strip()
            _send_page(target, open_page, shared, can_share=True)
            return "offered the channel's version"
        target.send(blocks.answer_message(shared, {}, shared_by=target.user), openly=True)
        return "shared"

    def share_remark(self, target: ReplyTarget, value: str) -> str:
        """Posts one remark of a thread to the whole channel."""
        self._check_readers(target)
        thread, focus = self._find_thread(target, value)
        self._check_open(target, thread.excerpts)
        target.send(blocks.remark_message(thread, focus, target.user), openly=True)
        return "shared"

    def home(self, tab: HomeTab) -> str:
        """Publishes App Home with the projects that its viewer may see."""
        tab.send(self._home.message(self._projects(tab.user)))
        return "published"

    def _projects(self, user: str, open_in: str | None = None) -> set[str]:
        """Returns the projects that this person may see, and that may be posted in `open_in`."""
        self._precedent.check_file()
        restrictions = self._precedent.restrictions()
        projects = self._access.projects_for(user, restrictions)
        if open_in:
            projects &= projects_open_in({open_in}, restrictions)
        return projects

    def _page_projects(self, target: ReplyTarget, page: PageRef) -> set[str]:
        if page.is_open:
            return self._projects(target.user, open_in=target.channel)
        return self._projects(target.user)

    def _ask(self, target: ReplyTarget, page: PageRef) -> Answer:
        return self._precedent.ask(
            page.question,
            _PAGE_SIZE,
            offset=page.offset,
            projects=self._page_projects(target, page),
            as_of=page.as_of or None,
        )

    def _next_page(self, target: ReplyTarget, typed: PageRef, earlier: PageRef | None) -> PageRef:
        """Returns the page that a message asks for, given the conversation's last one."""
        if self._precedent.asks_for_more(typed.question):
            if not earlier:
                raise UsageError("More of what? Ask me a question first.")
            return replace(earlier, offset=earlier.offset + _PAGE_SIZE)
        if not earlier:
            return typed
        projects = self._page_projects(target, typed)
        question = self._precedent.follow_up(earlier.question, typed.question, projects)
        return replace(typed, question=question)

    def _find_thread(self, target: ReplyTarget, value: str) -> tuple[Answer, Excerpt]:
        project, comment_id = buttons.comment_from(value)
        projects = self._projects(target.user) & {project}
        try:
            thread = self._precedent.thread(comment_id, project, projects=projects)
        except FileReplacedError:
            raise
        except PrecedentError:
            raise UsageError("That comment is no longer available.") from None
        focus = next(excerpt for excerpt in thread.excerpts if excerpt.id == thread.focus)
        return thread, focus

    def _check_readers(self, target: ReplyTarget) -> None:
        sharing = self._access.channel_sharing(target.channel)
        if sharing == "external":
            raise UsageError(_EXTERNAL)
        if sharing == "unknown" and not target.can_share:
            raise UsageError("I can't see who reads a direct message, so I don't share here.")
        if sharing == "unknown":
            raise UsageError(_UNKNOWN_READERS)

    def _check_open(self, target: ReplyTarget, excerpts: list[Excerpt]) -> None:
        open_here = self._projects(target.user, open_in=target.channel)
        if any(excerpt.project not in open_here for excerpt in excerpts):
            raise UsageError(_RESTRICTED)


def _send_page(
    target: ReplyTarget, page: PageRef, answer: Answer, *, can_share: bool, openly: bool = False
) -> str:
    """Sends an answer with its More and Share buttons, and returns the words for the log."""
    page = replace(page, as_of=answer.as_of, fingerprint=buttons.fingerprint(answer))
    values = {}
    if answer.more:
        values[buttons.MORE] = replace(page, offset=page.offset + _PAGE_SIZE).value()
    if answer.excerpts and can_share:
        values[buttons.SHARE] = page.value()
    if page.offset and not answer.excerpts:
        target.send(blocks.plain_message("That is all I found."), openly=openly)
    else:
        target.send(blocks.answer_message(answer, values), openly=openly)
    return counted(len(answer.excerpts), "excerpt")


def _comments_of(answer: Answer) -> set[tuple[str, str]]:
    return {(excerpt.project, excerpt.id) for excerpt in answer.excerpts}
