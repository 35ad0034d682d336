"""Agents that search: `ismcts:N` and `lookahead:N`."""
