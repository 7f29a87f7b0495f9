"""What the bot notes while it serves, in a second file beside the knowledge base."""
