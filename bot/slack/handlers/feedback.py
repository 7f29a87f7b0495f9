"""Handles Helpful and Not helpful, and passing a question on."""

from bot.precedent import Precedent
from bot.slack import blocks, buttons
from bot.slack.delivery import ReplyTarget

_THANKS = "Thank you. I have counted that."
_OFFER = (
    f"{_THANKS} May I pass the question on to whoever runs me? "
    "They would see its words, but not who asked."
)


class Feedback:
    """Counts each person's last vote on an answer."""

    def __init__(self, precedent: Precedent) -> None:
        self._precedent = precedent

    def vote(self, is_helpful: bool, target: ReplyTarget, value: str) -> str:
        """Counts a vote. After Not helpful, offers to pass the question on."""
        ticket, question = buttons.vote_from(value)
        self._precedent.record_feedback(is_helpful, once=f"{ticket}|{target.user}")
        if question:
            target.send(blocks.plain_message(_OFFER, {buttons.PASS_ON: value}))
        else:
            target.send(blocks.plain_message(_THANKS))
        return "feedback"

    def pass_on(self, target: ReplyTarget, value: str) -> str:
        """Lists a question in `usage`."""
        ticket, question = buttons.vote_from(value)
        key = f"passed on|{ticket}"
        if not self._precedent.recall(key):  # A second click does not count twice.
            self._precedent.pass_on(question)
            self._precedent.remember(key, "yes")
        target.send(blocks.plain_message("Passed on, without your name."))
        return "feedback"
