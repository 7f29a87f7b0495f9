"""Keeps the knowledge base in step with the forges. `job.py` makes one pass."""
