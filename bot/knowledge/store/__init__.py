"""Stores arriving records, each once and in its project."""
