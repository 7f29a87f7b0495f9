"""Connects a `Chat` to Slack.

A request arrives through `connect`. Its Bolt listener in `listeners` acknowledges it and hands it
to `dispatcher`, which queues it and checks `access`. Then `handlers` passes it to the chat with
its viewer, and `views` draws and delivers the page that comes back.
"""
