"""Trained networks as agents, and their weights files."""
