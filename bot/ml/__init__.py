"""Loads and runs the learnt models. Nothing here knows of the knowledge base."""
