"""Signs in to Slack and receives its requests, over a socket or over HTTP."""
