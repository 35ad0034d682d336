"""Listing chance: the rules compiled again, with a generator that reads its answers from a tape."""
