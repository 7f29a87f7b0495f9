"""Decides what an answer shows, and in what order. The terminal and Slack only draw the result."""
