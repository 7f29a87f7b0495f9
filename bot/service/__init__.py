"""Runs the bot as a service, with its background jobs, and checks an installation."""
