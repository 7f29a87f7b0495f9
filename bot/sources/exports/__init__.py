"""Reads the JSON that forges and their tools write, with the models that a sync uses."""
