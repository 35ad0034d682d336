"""The compiled loops that step games: for each environment, and for the soak test."""
