"""Serves the knowledge base to editors and coding agents, by the Model Context Protocol."""
