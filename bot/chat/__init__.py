"""Answers in any chat: a message and a viewer go in, and a page comes out.

`chat` tells what a message is. `people` and `follow_up` make a `Question` of it, `answering` makes
the page, and `conversation` keeps it for the next message. docs/chat.md shows a whole bot.
"""
