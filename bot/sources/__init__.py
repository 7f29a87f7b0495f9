"""Reads comments from files, mail, git and forges. Nothing here touches the database."""
