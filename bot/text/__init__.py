"""Reads review text: whose words it has, its sentences and terms, and how it is shown."""
