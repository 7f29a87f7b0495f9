"""Checks a change against earlier reviews: find candidates, score them, and apply a bar."""
