"""Holds the modules that answer. Each loads on its first use, so storing never waits for them."""

from typing import TYPE_CHECKING

from bot.lazy import LazyModule

if TYPE_CHECKING:
    from bot.answers import answer as answering
    from bot.answers import context as contexts
    from bot.answers import examples
    from bot.answers.check import answer as checking
    from bot.answers.kinds import thread as threads
    from bot.answers.query import dates, follow_up, parse
else:
    answering = LazyModule("bot.answers.answer")
    checking = LazyModule("bot.answers.check.answer")
    contexts = LazyModule("bot.answers.context")
    dates = LazyModule("bot.answers.query.dates")
    examples = LazyModule("bot.answers.examples")
    follow_up = LazyModule("bot.answers.query.follow_up")
    parse = LazyModule("bot.answers.query.parse")
    threads = LazyModule("bot.answers.kinds.thread")

__all__ = [
    "answering",
    "checking",
    "contexts",
    "dates",
    "examples",
    "follow_up",
    "parse",
    "threads",
]
