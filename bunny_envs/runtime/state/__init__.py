"""A variant, the memory of its games, and what can be read from them."""
