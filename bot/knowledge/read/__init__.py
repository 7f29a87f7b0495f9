"""Reads the knowledge base as one viewer may see it."""
