"""The knowledge base: one SQLite file, the indexes derived from it, and all the SQL."""
