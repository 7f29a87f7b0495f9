"""Review mail. A module for each sender's format; `containers` finds the messages in a file."""
