"""From a question to an Answer: reading it, ranking, folding, choosing what to show."""
