"""Takes things out for good, and lets them in again."""
