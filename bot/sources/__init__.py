"""Reads comments from files, mail and git. Nothing here touches the database."""
