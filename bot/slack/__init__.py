"""Answers questions in Slack.

A request arrives over `socket_mode` or `http_mode`. Its Bolt listener in `listeners` acknowledges
it and hands it to `dispatcher`, which queues it and checks `access`. Then one of the `handlers`
asks the knowledge base, `blocks` draws the answer, and `delivery` sends it.
"""
