"""Reads review mail. `containers` finds the messages, and a module for each sender reads them."""
