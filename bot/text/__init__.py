"""Reading review text: whose words they are, their terms, and how they look."""
