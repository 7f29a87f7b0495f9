"""Everything that is derived from the stored comments, and can be rebuilt from them."""
