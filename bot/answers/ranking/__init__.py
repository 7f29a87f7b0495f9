"""Finds and orders the remarks on a subject, one stage a module."""
