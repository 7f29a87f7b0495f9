"""What is followed, and how far each has been read."""
