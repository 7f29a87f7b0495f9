"""Draws pages as Block Kit, and delivers them."""
