"""The outside world, read into comments. No SQL here."""
