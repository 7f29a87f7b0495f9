"""Reads GitHub and GitHub Enterprise."""
