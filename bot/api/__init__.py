"""Lets a terminal or an editor ask the team's server over HTTP."""
