"""Exports the types of a message for the modules that draw one."""

from bot.slack.delivery import Blocks, Message

__all__ = ["Blocks", "Message"]
