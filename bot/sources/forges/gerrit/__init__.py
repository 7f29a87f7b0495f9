"""Reads Gerrit."""
