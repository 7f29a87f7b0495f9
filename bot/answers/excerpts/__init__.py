"""Chooses what to show of a remark: a passage, its code, its repeats and its replies."""
