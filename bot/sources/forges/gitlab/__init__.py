"""Reads GitLab."""
