"""The SQLite file: connections, tables and rows."""
