"""The Slack bot: who may ask, what they typed, and how an answer looks there."""
