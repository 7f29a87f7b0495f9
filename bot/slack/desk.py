"""What the bot does for each kind of request, once it has been acknowledged.

Commands, messages and clicks return a few words for the log, which never hold a question's text.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from slack_sdk import WebClient

from bot.answers import wording
from bot.answers.follow_up import asks_for_more, may_follow_up, narrowed
from bot.errors import PrecedentError, UsageError
from bot.models import Answer, Excerpt
from bot.precedent import Precedent
from bot.slack import blocks, buttons, incoming
from bot.slack.access import Access, projects_open_in
from bot.slack.buttons import Asked
from bot.slack.client import Place, spell_out_mail_links
from bot.slack.recent import Recent

_PAGE = 3
_HOME_POINTS, _HOME_PROJECTS = 5, 20
_NOT_SHAREABLE = {
    "external": "I don't share here: this channel is shared with another organisation.",
    "unknown": "I can't see who reads this conversation, so I don't share here. "
    "In a private channel, invite me first: /invite @Precedent",
}
_RESTRICTED = "I can't share this here: part of it is from a project limited to another channel."


class Desk:
    def __init__(self, precedent: Precedent, access: Access) -> None:
        self._precedent = precedent
        self._access = access
        self._last_asked: Recent[Asked] = Recent(5000)
        self._home_advice: Recent[Answer] = Recent(20)
        # Searches take turns anyway, and each thread that ran one would keep its memory.
        self._searcher = ThreadPoolExecutor(1)

    def command(self, place: Place, text: str, name: str) -> str:
        if incoming.wants_help(text):
            place.send(blocks.help_message(name))
            return "help"
        return self._answer(place, Asked(text), can_share=place.can_share)[0]

    def message(self, place: Place, text: str, is_external: bool | None) -> str:
        """A direct message or a mention. `is_external` is None where Slack did not say."""
        if incoming.wants_help(text):
            place.send(blocks.help_message(), openly=is_external is False)
            return "help"
        if incoming.is_thanks(text):
            return "thanks"
        if not is_external and not place.is_direct:
            is_external = self._access.channel_sharing(place.channel) != "internal"
        is_open = not (place.is_direct or is_external)
        # What was asked openly in a thread, anybody there may follow up.
        talk = (place.channel, place.thread, None if is_open else place.user)
        earlier = self._last_asked.get(talk) or self._last_asked.get(
            (place.channel, None, place.user)
        )
        asked = Asked(text, is_open=is_open)
        if asks_for_more(text):
            if not earlier:
                raise UsageError("More of what? Ask me a question first.")
            asked = replace(earlier, offset=earlier.offset + _PAGE)
        elif earlier and may_follow_up(text):
            projects = self._projects(place, is_open)
            read = [self._precedent.understand(each, projects) for each in (earlier.question, text)]
            asked = replace(asked, question=narrowed(*read) or text)
        outcome, asked = self._answer(place, asked, can_share=False, openly=is_open)
        self._last_asked.put(talk, asked)
        return outcome

    def click(self, place: Place, action: str, value: str) -> str:
        if action == buttons.MORE:
            return self._answer(place, Asked.from_value(value), can_share=place.can_share)[0]
        if action == buttons.THREAD:
            answer, focus = self._thread(place, value)
            place.send(blocks.thread_message(answer, focus, can_share=place.can_share))
            return "thread"
        if refusal := _NOT_SHAREABLE.get(self._access.channel_sharing(place.channel)):
            raise UsageError(refusal)
        open_here = self._projects(place, is_open=True)
        if action == buttons.SHARE_REMARK:
            answer, focus = self._thread(place, value)
            message = blocks.remark_message(answer, focus, place.user)
        else:
            answer = self._as_seen(place, Asked.from_value(value), open_here)
            message = blocks.answer_message(answer, {}, shared_by=place.user)
        if not open_here.issuperset(answer.projects):
            raise UsageError(_RESTRICTED)
        place.send(message, openly=True)
        return "shared"

    def home(self, client: WebClient, user: str) -> None:
        if refusal := self._access.refusal(user):
            shown = blocks.plain_message(refusal.message).blocks
        else:
            self._precedent.check_file()
            projects = self._access.projects_for(user, self._precedent.restrictions())
            shown = blocks.home(self._holdings(projects), self._recurring(projects))
        client.views_publish(
            user_id=user, view={"type": "home", "blocks": spell_out_mail_links(shown)}
        )

    def _recurring(self, projects: set[str]) -> Answer:
        """Kept until the knowledge base changes: it takes seconds, and Home opens often."""
        key = (frozenset(projects), self._precedent.version())
        answer = self._home_advice.get(key) or self._search(
            "what do reviewers keep saying", _HOME_POINTS, projects=projects
        )
        self._home_advice.put(key, answer)
        return answer

    def _holdings(self, projects: set[str]) -> list[str]:
        held = self._precedent.holdings(projects)
        lines = []
        for project in held[:_HOME_PROJECTS]:
            facts = [
                wording.in_reviews(project.comments, "comment", project.reviews),
                wording.years(project.first, project.last),
                f"latest from {wording.month(project.last)}" if project.last else "",
                f"synced {wording.ago(project.synced_at)}"
                if project.synced_at
                else "read from files",
            ]
            lines.append(f"{project.name}: {', '.join(filter(None, facts))}")
        if len(held) > _HOME_PROJECTS:
            lines.append(f"and {len(held) - _HOME_PROJECTS} more projects")
        return lines or ["No reviews yet."]

    def _projects(self, place: Place, is_open: bool) -> set[str]:
        self._precedent.check_file()
        audiences = self._precedent.restrictions()
        theirs = self._access.projects_for(place.user, audiences)
        return theirs & projects_open_in({place.channel}, audiences) if is_open else theirs

    def _search(self, question: str, limit: int, **named: Any) -> Answer:
        return self._searcher.submit(self._precedent.ask, question, limit, **named).result()

    def _ask(self, place: Place, asked: Asked) -> Answer:
        projects = self._projects(place, asked.is_open)
        return self._search(
            asked.question, _PAGE, offset=asked.offset, projects=projects, as_of=asked.as_of or None
        )

    def _answer(
        self, place: Place, asked: Asked, *, can_share: bool, openly: bool = False
    ) -> tuple[str, Asked]:
        answer = self._ask(place, asked)
        asked = replace(asked, as_of=answer.as_of, shown=buttons.fingerprint(answer))
        row = {}
        if answer.more:
            row[buttons.MORE] = replace(asked, offset=asked.offset + _PAGE).value()
        if answer.excerpts and can_share:
            row[buttons.SHARE] = asked.value()
        if asked.offset and not answer.excerpts:
            place.send(blocks.plain_message("That is all I found."), openly=openly)
        else:
            place.send(blocks.answer_message(answer, row), openly=openly)
        return wording.counted(len(answer.excerpts), "excerpt"), asked

    def _as_seen(self, place: Place, asked: Asked, open_here: set[str]) -> Answer:
        answer = self._ask(place, asked)
        if buttons.fingerprint(answer) != asked.shown:
            raise UsageError("This answer has changed since you saw it. Ask again, then share.")
        if not open_here.issuperset(excerpt.project for excerpt in answer.excerpts):
            raise UsageError(_RESTRICTED)
        # The asker's heading, counts and notices may tell what this channel is not to see.
        shared = self._ask(place, replace(asked, is_open=True))
        if buttons.fingerprint(shared) != asked.shown:
            raise UsageError(_RESTRICTED)
        return shared

    def _thread(self, place: Place, value: str) -> tuple[Answer, Excerpt]:
        project, comment_id = buttons.comment_from(value)
        projects = self._projects(place, is_open=False) & {project}
        try:
            answer = self._precedent.thread(comment_id, project, projects=projects)
        except PrecedentError:
            raise UsageError("That comment is no longer available.") from None
        return answer, next(excerpt for excerpt in answer.excerpts if excerpt.id == answer.focus)
