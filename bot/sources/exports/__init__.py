"""Reads the JSON that forges and their tools write, with the payloads that a sync uses."""
