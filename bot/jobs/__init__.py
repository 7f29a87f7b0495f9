"""Runs the flows that join sources to the knowledge base."""
